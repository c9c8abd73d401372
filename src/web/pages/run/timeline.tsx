/** A run's attempts, each with its place in the time since the run was submitted. */
import type { JSX } from "preact";
import type { AttemptView, RunView } from "../../../api/views.js";
import { pausesText } from "../../../core/pause-text.js";
import { safeText } from "../../../core/safe-text.js";
import { formatDuration } from "../../../core/units.js";
import { attemptTimeText, numberText, peakText, sentence } from "../../format.js";
import { Badge, toneOf } from "../../parts/marks.js";
import { Table, type Column } from "../../parts/table.js";
import { href } from "../../route.js";

export function Timeline(props: { run: RunView; listed: number; chosen: number }): JSX.Element {
  const { run, chosen } = props;
  const attempts = run.attempts.slice(-props.listed);
  const beginMs = Date.parse(run.submitted_at);
  const spanMs = Math.max(1, timeOrNow(run.ended_at) - beginMs);
  const link = ({ number }: AttemptView): JSX.Element => (
    <a href={href(`runs/${run.id}`, { attempt: number })} aria-current={number === chosen}>
      Attempt {number}
    </a>
  );
  const columns: Column<AttemptView>[] = [
    { title: "Attempt", cell: link },
    { title: "Outcome", cell: ({ outcome }) => <Badge state={outcome ?? "running"} /> },
    {
      title: `The ${formatDuration(spanMs)} since submission`,
      kind: "long",
      cell: (attempt) => <Span attempt={attempt} beginMs={beginMs} spanMs={spanMs} />,
    },
    { title: "Time", kind: "number", cell: attemptTimeText },
    {
      title: "Peak memory",
      kind: "number",
      cell: peakText,
    },
    {
      title: "Peak cores",
      kind: "number",
      cell: ({ peak_cpus: peak, cpu_share: granted }) =>
        peak === null ? `${granted} granted` : `${numberText(peak)} of ${granted}`,
    },
    { title: "Worker", cell: (attempt) => attempt.worker },
  ];
  return (
    <>
      <Table label="Attempts" columns={columns} rows={attempts} keyOf={({ number }) => number} />
      <ul class="remarks">
        {attempts.flatMap(({ number, message, notices, pauses }) =>
          [message ?? [], notices, pauses ? pausesText(pauses) : []]
            .flat()
            .map((text) => <li>{sentence(`attempt ${number}: ${safeText(text)}`)}</li>),
        )}
      </ul>
    </>
  );
}

function Span(props: { attempt: AttemptView; beginMs: number; spanMs: number }): JSX.Element {
  const { started_at, ended_at, outcome } = props.attempt;
  const percent = (ms: number): string => `${(100 * Math.max(0, ms)) / props.spanMs}%`;
  const startMs = Date.parse(started_at);
  const place = {
    marginLeft: percent(startMs - props.beginMs),
    width: percent(timeOrNow(ended_at) - startMs),
  };
  return (
    <span class="meter span" aria-hidden="true">
      <i class={toneOf(outcome ?? "running")} style={place} />
    </span>
  );
}

function timeOrNow(time: string | null): number {
  return time === null ? Date.now() : Date.parse(time);
}
