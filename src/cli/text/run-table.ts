import type { LabelsView, RunView } from "../../api/views.js";
import { briefPausesText } from "../../core/pause-text.js";
import { rerunText } from "../../core/reruns.js";
import { typedCommand } from "../../core/tool-commands.js";
import { formatBytes, formatDuration, formatMib } from "../../core/units.js";
import { elapsedMs, STATE_STYLES } from "../../shell/output/run-text.js";
import { listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";

const COLUMNS: ColumnOf<RunView>[] = [
  { title: "ID", align: "right", cell: (run) => run.id },
  { title: "BATCH", cell: (run) => run.batch },
  { title: "STATE", cell: (run) => ({ text: stateText(run), style: STATE_STYLES[run.state] }) },
  { title: "TIME", align: "right", cell: timeCell },
  {
    title: "PEAK",
    align: "right",
    cell: (run) => bytesCell(run.attempts.at(-1)?.peak_memory_bytes),
  },
  { title: "GRANT", align: "right", cell: grantCell },
  { title: "JOB", shrinks: true, cell: (run) => run.job },
  { title: "COMMAND", shrinks: true, cell: (run) => typedCommand(run.command) },
];

export function runTableLines(runs: RunView[]): string[] {
  const hasBatches = runs.some((run) => run.batch !== null);
  const columns = COLUMNS.filter(({ title }) => title !== "BATCH" || hasBatches);
  return listLines(columns, runs);
}

export function bytesCell(bytes: number | null | undefined): Cell {
  return bytes === null || bytes === undefined ? null : formatBytes(bytes);
}

/** The state, for a failure its cause in a word, and whether it was rerun or paused. */
export function stateText(run: RunView): string {
  const parts = [stateWord(run), rerunText(run, { isBrief: true }), briefPausesText(run)];
  return parts.filter((part) => part !== null).join(", ");
}

function stateWord(run: RunView): string {
  if (run.state !== "failed") return run.state;
  const outcome = run.attempts.at(-1)?.outcome;
  if (outcome === "out_of_memory") return "failed (memory)";
  if (outcome === "timed_out") return "failed (timeout)";
  if (outcome === "lost") return "failed (lost)";
  return run.exit_code === null ? "failed" : `failed (${run.exit_code})`;
}

function timeCell(run: RunView): Cell {
  const last = run.attempts.at(-1);
  const ms = last === undefined ? null : elapsedMs(last);
  return ms === null ? null : formatDuration(ms);
}

function grantCell(run: RunView): Cell {
  const last = run.attempts.at(-1);
  return last === undefined ? null : formatMib(last.granted_memory_mib);
}

/** Labels as they would be typed, leaving out the given keys. */
export function labelsText(labels: LabelsView, without: string[] = []): string {
  const shown = Object.entries(labels).filter(([key]) => !without.includes(key));
  return shown.flatMap(([key, values]) => values.map((value) => `${key}=${value}`)).join(" ");
}
