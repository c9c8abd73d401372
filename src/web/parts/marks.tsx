/** Small things that stand in a line of text or a table's cell. */
import type { JSX } from "preact";
import type { LabelsView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { labelList } from "../../wording/labels.js";
import { jobHref, runHref } from "../route.js";

const TONES: Partial<Record<string, "good" | "busy" | "warn" | "bad">> = {
  succeeded: "good",
  ready: "good",
  now: "good",
  applied: "good",
  running: "busy",
  waiting: "warn",
  held: "warn",
  paused: "warn",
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

/** One like `RNASEQ:ALIGN:SORT` breaks after a colon where it can. */
export function Name({ text }: { text: string }): JSX.Element {
  const parts = safeText(text).split(/(?<=:)/);
  return <>{parts.map((part, index) => (index === 0 ? part : [<wbr />, part]))}</>;
}

/** Its project follows the link, if `projects` has a name for that. */
export function JobLink(props: {
  of: { job: string; project: string };
  projects?: Map<string, string>;
}): JSX.Element {
  const { of, projects } = props;
  const project = projects?.get(of.project);
  return (
    <>
      <a href={jobHref(of)}>
        <Name text={of.job} />
      </a>
      {project && <span class="muted"> in {safeText(project)}</span>}
    </>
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
  return (
    <span class="chips">
      {labelList(props.labels, props.without).map((label) => (
        <code>{safeText(label)}</code>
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
