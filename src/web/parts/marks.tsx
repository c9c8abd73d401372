/** Small things that stand in a line of text or a table's cell. */
import type { JSX } from "preact";
import type { LabelsView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { jobHref, runHref } from "../route.js";

const TONES: Partial<Record<string, "good" | "busy" | "warn" | "bad">> = {
  succeeded: "good",
  ready: "good",
  now: "good",
  applied: "good",
  running: "busy",
  waiting: "warn",
  draining: "warn",
  later: "warn",
  lost: "warn",
  failed: "bad",
  out_of_memory: "bad",
  timed_out: "bad",
  quarantined: "bad",
  never: "bad",
};

export function toneOf(state: string): string {
  return TONES[state] ?? "plain";
}

export function stateText(state: string): string {
  return state.replaceAll("_", " ");
}

export function Badge({ state }: { state: string }): JSX.Element {
  return <span class={`badge ${toneOf(state)}`}>{stateText(state)}</span>;
}

export function JobLink({ of }: { of: { job: string; project: string } }): JSX.Element {
  return (
    <a class="name" href={jobHref(of)} title={safeText(of.job)}>
      {safeText(of.job)}
    </a>
  );
}

export function RunLink({ id }: { id: number }): JSX.Element {
  return (
    <a href={runHref(id)} aria-label={`run ${id}`}>
      {id}
    </a>
  );
}

export function Labels(props: { labels: LabelsView; without?: string }): JSX.Element {
  const shown = Object.entries(props.labels).filter(([key]) => key !== props.without);
  return (
    <span class="chips">
      {shown.map(([key, values]) => (
        <code>{safeText(`${key}=${values.join("|")}`)}</code>
      ))}
    </span>
  );
}

/** What a colour stands for, by the name of its variable in the style sheet. */
export type Ink = "used" | "granted" | "outside" | "killed" | "learned" | "paused";

export function Legend({ items }: { items: [ink: Ink, meaning: string][] }): JSX.Element {
  return (
    <span class="legend">
      {items.map(([ink, meaning]) => (
        <span>
          <i class={`ink ${ink}`} /> {meaning}
        </span>
      ))}
    </span>
  );
}

/** Parts laid end to end within a whole. The figures stand beside it, so it has no text. */
export function Meter(props: { whole: number; parts: [ink: Ink, amount: number][] }): JSX.Element {
  const share = (amount: number): number => Math.max(0, amount) / (props.whole || 1);
  return (
    <span class="meter" aria-hidden="true">
      {props.parts.map(([ink, amount]) => (
        <i class={`ink ${ink}`} style={{ width: `${100 * share(amount)}%` }} />
      ))}
    </span>
  );
}

export function Sparkline({ values }: { values: number[] }): JSX.Element {
  const most = Math.max(1, ...values);
  return (
    <span class="sparkline" aria-hidden="true">
      {values.map((value) => (
        <i class="ink used" style={{ height: `${(100 * value) / most}%` }} />
      ))}
    </span>
  );
}
