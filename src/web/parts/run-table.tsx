import type { JSX } from "preact";
import type { RunView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { MIB } from "../../core/units.js";
import { projectNamesIfMixed } from "../../wording/job.js";
import {
  commandOf,
  elapsedText,
  memoryText,
  shownState,
  stateRemark,
  usedBytes,
} from "../../wording/run.js";
import { shortenAll } from "../../wording/shorten.js";
import { timeText, UNKNOWN } from "../format.js";
import { BatchLink } from "./batches.js";
import { Badge, JobLink, Meter, RunLink } from "./marks.js";
import { Table, type Column } from "./table.js";

/** About what its column holds in a wide window. In a narrower one it wraps. */
const COMMAND_LENGTH = 56;
/** The commands of a short list share this length. It has too few rows to show where they differ. */
const LIST_LENGTH = 600;

/** What the page is `about` is left out of each row. All the runs of a batch are of one job. */
export function RunTable(props: { runs: RunView[]; about?: "job" | "batch" }): JSX.Element {
  const { runs, about } = props;
  const projects = projectNamesIfMixed(runs);
  const commands = shortenAll(
    runs.map((run) => safeText(commandOf(run))),
    Math.max(COMMAND_LENGTH, Math.floor(LIST_LENGTH / runs.length)),
  );
  const columns: Column<RunView>[] = [
    { title: "Run", cell: (run) => <RunLink id={run.id} /> },
    { title: "Batch", cell: ({ batch }) => batch && <BatchLink batch={batch} /> },
    { title: "State", cell: stateCell },
    {
      title: about ? "Command" : "Job and command",
      kind: "long",
      cell: (run) => (
        <>
          {!about && <JobLink of={run} projects={projects} />}
          <code class="bare command">{commands[runs.indexOf(run)]}</code>
        </>
      ),
    },
    { title: "Memory", kind: "number", cell: memoryCell },
    { title: "Time", kind: "number", cell: (run) => elapsedText(run.attempts.at(-1)) ?? UNKNOWN },
    { title: "Submitted", kind: "number", cell: (run) => timeText(run.submitted_at) },
  ];
  const hasBatches = about !== "batch" && runs.some((run) => run.batch !== null);
  const shown = columns.filter(({ title }) => title !== "Batch" || hasBatches);
  return <Table label="Runs" columns={shown} rows={runs} keyOf={(run) => run.id} />;
}

function stateCell(run: RunView): JSX.Element {
  return (
    <span class="state">
      <Badge state={shownState(run)} /> {stateRemark(run)}
    </span>
  );
}

function memoryCell(run: RunView): JSX.Element | string {
  const last = run.attempts.at(-1);
  if (last === undefined) return UNKNOWN;
  const ink = last.outcome === "out_of_memory" ? "killed" : "used";
  return (
    <span class="metered stacked">
      {memoryText(last, run)}
      <Meter whole={last.granted_memory_mib * MIB} parts={[[ink, usedBytes(last) ?? 0]]} />
    </span>
  );
}
