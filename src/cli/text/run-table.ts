import type { AttemptView, RunView } from "../../api/views.js";
import { formatBytes } from "../../core/units.js";
import { STATE_STYLES } from "../../shell/output/run-text.js";
import { listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";
import * as words from "../../wording/run.js";

export interface RunRow {
  run: RunView;
  /** The row stands for this many waiting runs of a batch, of which `run` is the next. */
  folded?: { count: number; firstId: number; lastId: number };
}

const COLUMNS: ColumnOf<RunRow>[] = [
  { title: "ID", align: "right", cell: idCell },
  { title: "BATCH", cell: ({ run }) => run.batch },
  { title: "STATE", cell: stateCell },
  {
    title: "TIME",
    align: "right",
    spare: 4,
    cell: ofAttempt((attempt) => words.elapsedText(attempt)),
  },
  { title: "MEMORY", align: "right", spare: 5, cell: ofAttempt(words.memoryText) },
  { title: "CPUS", align: "right", spare: 1, cell: ofAttempt(cpusNow) },
  { title: "PID", align: "right", spare: 3, cell: ofAttempt((attempt) => attempt.pid) },
  { title: "JOB", shrinks: true, spare: 2, cell: ({ run }) => run.job },
  { title: "COMMAND", shrinks: true, cell: ({ run }) => words.commandOf(run) },
];

/** These are left out where no row has anything in them. */
const OCCASIONAL = ["BATCH", "CPUS", "PID"];

export function runTableLines(rows: RunRow[]): string[] {
  const isShown = (column: ColumnOf<RunRow>): boolean =>
    !OCCASIONAL.includes(column.title) || rows.some((row) => column.cell(row) !== null);
  return listLines(COLUMNS.filter(isShown), rows);
}

export function bytesCell(bytes: number | null | undefined): Cell {
  return bytes === null || bytes === undefined ? null : formatBytes(bytes);
}

/** A range may be pasted into `snug cancel`, so it is given only if it holds no other run. */
function idCell({ run: { id }, folded }: RunRow): Cell {
  if (folded === undefined) return id;
  const { count, firstId, lastId } = folded;
  return lastId - firstId + 1 === count ? `${firstId}-${lastId}` : `${id}…`;
}

/** Only the first of the folded runs is known, so the row says no more than that they wait. */
function stateCell({ run, folded }: RunRow): Cell {
  const state = words.shownState(run);
  const waiting = `${folded?.count} waiting${state === "held" ? ", next held" : ""}`;
  return { text: folded ? waiting : words.stateText(run), style: STATE_STYLES[state] };
}

function ofAttempt(cell: (attempt: AttemptView, run: RunView) => Cell): (row: RunRow) => Cell {
  return ({ run, folded }) => {
    const last = run.attempts.at(-1);
    return last === undefined || folded ? null : cell(last, run);
  };
}

function cpusNow(attempt: AttemptView): Cell {
  return attempt.used_cpus === null ? null : words.cpusText(attempt);
}
