import type { JSX } from "preact";
import type { RunView } from "../../api/views.js";
import { briefPausesText } from "../../core/pause-text.js";
import { rerunText } from "../../core/reruns.js";
import { safeText } from "../../core/safe-text.js";
import { typedCommand } from "../../core/tool-commands.js";
import { MIB } from "../../core/units.js";
import { attemptTimeText, peakText, timeText, UNKNOWN } from "../format.js";
import { Badge, JobLink, Meter, RunLink } from "./marks.js";
import { Table, type Column } from "./table.js";

const COMMAND_LENGTH = 300;

const COLUMNS: Column<RunView>[] = [
  { title: "Run", cell: (run) => <RunLink id={run.id} /> },
  { title: "State", cell: stateCell },
  { title: "Job", cell: (run) => <JobLink of={run} /> },
  {
    title: "Command",
    kind: "long",
    cell: (run) => (
      <code class="bare">{safeText(typedCommand(run.command).slice(0, COMMAND_LENGTH))}</code>
    ),
  },
  { title: "Peak of grant", kind: "number", cell: peakCell },
  { title: "Time", kind: "number", cell: (run) => attemptTimeText(run.attempts.at(-1)) },
  { title: "Submitted", kind: "number", cell: (run) => timeText(run.submitted_at) },
];

function stateCell(run: RunView): JSX.Element {
  const remarks = [rerunText(run, { isBrief: true }), briefPausesText(run)];
  return (
    <>
      <Badge state={run.state} /> {remarks.filter((remark) => remark !== null).join(", ")}
    </>
  );
}

export function RunTable({ runs }: { runs: RunView[] }): JSX.Element {
  return <Table label="Runs" columns={COLUMNS} rows={runs} keyOf={(run) => run.id} />;
}

function peakCell({ attempts }: RunView): JSX.Element | string {
  const last = attempts.at(-1);
  if (last === undefined) return UNKNOWN;
  const ink = last.outcome === "out_of_memory" ? "killed" : "used";
  return (
    <span class="metered">
      {peakText(last)}
      <Meter whole={last.granted_memory_mib * MIB} parts={[[ink, last.peak_memory_bytes ?? 0]]} />
    </span>
  );
}
