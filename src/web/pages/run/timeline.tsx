/** A run's attempts, each with its place in the time since the run was submitted. */
import type { JSX } from "preact";
import type { AttemptView, RunView } from "../../../api/views.js";
import { formatDuration } from "../../../core/units.js";
import {
  attemptNotes,
  cpusText,
  elapsedText,
  memoryText,
  outcomeText,
} from "../../../wording/run.js";
import { sentence, UNKNOWN } from "../../format.js";
import { Said } from "../../parts/layout.js";
import { toneOf } from "../../parts/marks.js";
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
    { title: "Outcome", cell: outcomeCell },
    {
      title: `The ${formatDuration(spanMs)} since submission`,
      kind: "long",
      cell: (attempt) => <Span attempt={attempt} beginMs={beginMs} spanMs={spanMs} />,
    },
    { title: "Time", kind: "number", cell: (attempt) => elapsedText(attempt) ?? UNKNOWN },
    { title: "Memory", kind: "number", cell: (attempt) => memoryText(attempt, run) },
    { title: "CPUs", kind: "number", cell: cpusText },
    { title: "Worker", cell: (attempt) => attempt.worker },
  ];
  return (
    <>
      <Table label="Attempts" columns={columns} rows={attempts} keyOf={({ number }) => number} />
      <ul class="remarks">
        {attempts.flatMap((attempt) =>
          attemptNotes(attempt, run).map((note) => (
            <li>
              <Said text={sentence(`attempt ${attempt.number}: ${note}`)} />
            </li>
          )),
        )}
      </ul>
    </>
  );
}

function outcomeCell(attempt: AttemptView): JSX.Element {
  return <span class={`badge ${toneOfAttempt(attempt)}`}>{outcomeText(attempt)}</span>;
}

function toneOfAttempt(attempt: AttemptView): string {
  return toneOf(attempt.outcome ?? outcomeText(attempt));
}

function Span(props: { attempt: AttemptView; beginMs: number; spanMs: number }): JSX.Element {
  const { started_at, ended_at } = props.attempt;
  const percent = (ms: number): string => `${(100 * Math.max(0, ms)) / props.spanMs}%`;
  const startMs = Date.parse(started_at);
  const place = {
    // A bar is at least 3px wide, and a short last attempt must not lie past the end.
    marginLeft: `min(${percent(startMs - props.beginMs)}, 100% - 3px)`,
    width: percent(timeOrNow(ended_at) - startMs),
  };
  return (
    <span class="meter span" aria-hidden="true">
      <i class={toneOfAttempt(props.attempt)} style={place} />
    </span>
  );
}

function timeOrNow(time: string | null): number {
  return time === null ? Date.now() : Date.parse(time);
}
