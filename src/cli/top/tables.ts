/** The columns of each list. A wider terminal gets more of them. */
import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import type { AttemptView, BatchView, RunView, WorkerView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { formatBytes, formatDuration, formatMib, MIB } from "../../core/units.js";
import { STATE_STYLES } from "../../shell/output/run-text.js";
import { firstSpare, listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";
import type { Style } from "../../shell/output/terminal.js";
import { batchProgress, timeLeftText } from "../../wording/batch.js";
import * as words from "../../wording/run.js";
import { workerCpusText, workerFreeText, workerMemoryText } from "../../wording/worker.js";
import { clip } from "./lines.js";
import { keyOf, runOf, type Kind, type Row, type RowOf, type WorkRow } from "./rows.js";

export interface Setting {
  width: number;
  nowMs: number;
  chosenKey: string | null;
  hasManyWorkers: boolean;
}

/** The widths at which more columns begin to fit. */
const MEDIUM = 78;
const WIDE = 108;
const WIDEST = 138;
const BAR_WIDTH = 10;
/** Of a longer command, a table needs only the two ends. */
const COMMAND_END_LENGTH = 500;

type Columns<Of extends Kind> = (ColumnOf<RowOf<Of>> | false)[];

const COLUMNS: { [Of in Kind]: (rows: RowOf<Of>[], setting: Setting) => Columns<Of> } = {
  worker: workerColumns,
  running: runningColumns,
  batch: batchColumns,
  waiting: waitingColumns,
};

/** A line of titles, and one for each row. Spare columns give way until the titles fit `titlesWidth`. */
export function listOf<Of extends Kind>(
  kind: Of,
  rows: RowOf<Of>[],
  setting: Setting,
  titlesWidth: number,
): string[] {
  let columns = COLUMNS[kind](rows, setting).filter((column) => column !== false);
  for (;;) {
    const lines = listLines(columns, rows, setting.width);
    const spare = columns[firstSpare(columns)];
    const titles = stripVTControlCharacters(lines[0] ?? "").trimEnd();
    if (spare === undefined || titles.length <= titlesWidth) return lines;
    columns = columns.filter((column) => column !== spare);
  }
}

function workerColumns(rows: RowOf<"worker">[], setting: Setting): Columns<"worker"> {
  const { width } = setting;
  const column = (
    title: string,
    cell: (worker: WorkerView) => Cell,
  ): ColumnOf<RowOf<"worker">> => ({
    title,
    cell: ({ worker }) => cell(worker),
  });
  const [isNarrow, isWide] = [width < MEDIUM, width >= WIDE];
  const hasStates = rows.some(({ worker }) => worker.state !== "ready");
  return [
    { ...leading("WORKER", setting, ({ worker }) => worker.name), shrinks: true },
    hasStates &&
      column("STATE", ({ state }) => styled(state, state === "ready" ? undefined : "yellow")),
    (isWide || !hasStates) && {
      ...column("RUNS", ({ running }) => running),
      align: "right",
      spare: 1,
    },
    isWide && column("CPUS", (worker) => bar(worker.granted_cpu_share / worker.cpus)),
    isNarrow
      ? { ...column("FREE CPUS", (worker) => workerFreeText(worker, "cpus")), spare: 2 }
      : column(isWide ? "" : "CPUS", (worker) => workerCpusText(worker).padEnd(17)),
    isWide && column("MEMORY", (worker) => bar(worker.used_memory_mib / worker.memory_mib)),
    isNarrow
      ? column("FREE MEMORY", (worker) => workerFreeText(worker, "memory"))
      : column(isWide ? "" : "MEMORY", workerMemoryText),
    isWide &&
      rows.some(({ worker }) => worker.gpus > 0) &&
      column("FREE GPUS", (worker) => workerFreeText(worker, "gpus")),
  ];
}

/** The figures are padded to what they may come to, so that columns stand still as they change. */
function runningColumns(rows: RowOf<"running">[], setting: Setting): Columns<"running"> {
  const { width, nowMs } = setting;
  const column = (
    title: string,
    cell: (attempt: AttemptView, run: RunView) => Cell,
    align?: "right",
  ): ColumnOf<RowOf<"running">> => ({
    title,
    align,
    cell: ({ run }) => {
      const attempt = run.attempts.at(-1);
      return attempt === undefined ? null : cell(attempt, run);
    },
  });
  const time = (attempt: AttemptView, run: RunView): Cell => {
    const state = words.shownState(run);
    // The time of such a run stands still, so its state can have the place.
    if (state !== "running" && width < WIDEST) return styled(state, STATE_STYLES[state]);
    return ageText(words.elapsedMs(attempt, nowMs));
  };
  const isWide = width >= WIDE;
  return [
    leading("RUNNING", setting, ({ run }) => String(run.id)),
    isWide && hasBatches(rows) && { title: "BATCH", spare: 1, cell: ({ run }) => run.batch },
    width >= WIDEST && { title: "STATE", cell: ({ run }) => stateCell(run) },
    column("  TIME", time, "right"),
    width >= MEDIUM && {
      ...column(isWide ? "MEMORY" : "", (attempt) => bar(memoryShare(attempt))),
      spare: isWide ? undefined : 2,
    },
    isWide && column("", (attempt, run) => words.memoryText(attempt, run).padEnd(17)),
    !isWide && { ...column(" MEMORY", usedMemoryCell, "right"), spare: 5 },
    !isWide && {
      ...column("GRANT", (attempt) => formatMib(attempt.granted_memory_mib), "right"),
      spare: 4,
    },
    width >= WIDEST &&
      column("CPUS", (attempt) => bar((words.usedCpus(attempt) ?? 0) / attempt.cpu_share)),
    {
      ...column(width >= WIDEST ? "" : "CPUS", (attempt) => words.cpusText(attempt).padEnd(9)),
      spare: 3,
    },
    isWide &&
      setting.hasManyWorkers && {
        ...column("WORKER", ({ worker }) => worker),
        shrinks: true,
        spare: 2,
      },
    width >= WIDEST && { ...JOB, spare: 0 },
    COMMAND,
  ];
}

function batchColumns(rows: RowOf<"batch">[], setting: Setting): Columns<"batch"> {
  const { width } = setting;
  const counted = (state: keyof BatchView["counts"], style?: Style): ColumnOf<RowOf<"batch">> => ({
    title: state.toUpperCase(),
    align: "right",
    cell: ({ batch }) => (batch.counts[state] === 0 ? null : styled(batch.counts[state], style)),
  });
  const hasFailures = rows.some(({ batch }) => batch.counts.failed > 0);
  return [
    leading("BATCH", setting, ({ batch }) => batch.id),
    width >= MEDIUM && { title: "PROGRESS", cell: ({ batch }) => progressBar(batch) },
    { title: "ENDED", cell: ({ batch }) => progressText(batch) },
    (hasFailures || width >= WIDE) && { ...counted("failed", "red"), spare: 2 },
    width >= WIDE && counted("running"),
    { title: "TIME", spare: 1, cell: ({ batch }) => timeLeftCell(batch) },
    JOB,
    width >= WIDEST && COMMAND,
  ];
}

function waitingColumns(rows: RowOf<"waiting">[], setting: Setting): Columns<"waiting"> {
  const { width, nowMs } = setting;
  const others: Columns<"waiting"> = [
    leading("WAITING", setting, ({ run }) => run.batch ?? String(run.id)),
    hasBatches(rows) && { title: "RUNS", spare: 2, align: "right", cell: ({ count }) => count },
    width >= MEDIUM && {
      title: "WAITED",
      spare: 1,
      align: "right",
      cell: ({ run }) => ageText(nowMs - Date.parse(run.submitted_at)),
    },
    width >= MEDIUM &&
      rows.some(({ run }) => run.priority !== 0) && {
        title: width >= WIDE ? "PRIORITY" : "PRI",
        align: "right",
        cell: ({ run }) => run.priority,
      },
    width >= WIDEST && { ...JOB, spare: 0 },
    COMMAND,
  ];
  // A sentence is cut at its end, and not in its middle as a command is.
  const shown = others.filter((column) => column !== false);
  const leftBeside = (available: number): number =>
    width - Math.max(...listLines(shown, rows, available).map((line) => stringWidth(line))) - 2;
  const whyWidth = Math.max(
    leftBeside(Infinity),
    Math.min(Math.floor(width / 2) - 2, leftBeside(0)),
  );
  const why = (row: RowOf<"waiting">): Cell => {
    const state = words.shownState(row.run);
    const text = clip(safeText(whyText(row)), whyWidth);
    return styled(text, state === "waiting" ? undefined : STATE_STYLES[state]);
  };
  return [...others, { title: "WHY", cell: why }];
}

export function whyText({ run, why }: RowOf<"waiting">): string {
  return why?.text.replace(/^waiting: /, "") ?? words.stateText(run);
}

const JOB: ColumnOf<WorkRow> = {
  title: "JOB",
  shrinks: true,
  cell: (row) => runOf(row)?.job ?? null,
};

const COMMAND: ColumnOf<WorkRow> = {
  title: "COMMAND",
  shrinks: true,
  cell: (row) => {
    const run = runOf(row);
    const text = run && words.commandOf(run);
    if (text === null || text.length <= 2 * COMMAND_END_LENGTH) return text;
    return `${text.slice(0, COMMAND_END_LENGTH)}…${text.slice(-COMMAND_END_LENGTH)}`;
  },
};

/** A list's first column, whose title names the list, and which marks the chosen row. */
function leading<Item extends Row>(
  title: string,
  { chosenKey }: Setting,
  name: (row: Item) => string,
): ColumnOf<Item> {
  return {
    title: title.padEnd("RUNNING".length),
    cell: (row) => `${keyOf(row) === chosenKey ? "›" : " "} ${name(row)}`,
  };
}

function hasBatches(rows: { run: RunView }[]): boolean {
  return rows.some(({ run }) => run.batch !== null);
}

function stateCell(run: RunView): Cell {
  const state = words.shownState(run);
  return styled(words.stateText(run), state === "running" ? undefined : STATE_STYLES[state]);
}

function memoryShare(attempt: AttemptView): number {
  return (words.usedBytes(attempt) ?? 0) / (attempt.granted_memory_mib * MIB);
}

function usedMemoryCell(attempt: AttemptView): Cell {
  const bytes = words.usedBytes(attempt);
  if (bytes === null) return null;
  return styled(formatBytes(bytes), memoryShare(attempt) > 1 ? "yellow" : undefined);
}

function progressBar(batch: BatchView): Cell {
  const { ended, total } = batchProgress(batch);
  return bar(ended / total, "green");
}

function progressText(batch: BatchView): string {
  const { ended, total } = batchProgress(batch);
  return `${ended} of ${total}`.padStart(`${total} of ${total}`.length);
}

function timeLeftCell(batch: BatchView): Cell {
  const { ended, total } = batchProgress(batch);
  if (ended === total) return styled("ended", "dim");
  const text = timeLeftText(batch);
  return text && styled(text, batch.paused_by_hand ? "yellow" : undefined);
}

/** In whole seconds, as tenths would never stand still. */
function ageText(ms: number | null): string | null {
  if (ms === null) return null;
  return ms < 1000 ? "0s" : formatDuration(Math.floor(ms / 1000) * 1000);
}

/** It can be read without colour. Use past the whole is yellow. */
function bar(share: number, style: Style = "cyan"): Cell {
  const marks = Math.min(BAR_WIDTH, Math.round((share || 0) * BAR_WIDTH));
  const text = "■".repeat(marks).padEnd(BAR_WIDTH, "·");
  return styled(text, share > 1.05 ? "yellow" : style);
}

function styled(text: string | number, style: Style | undefined): Cell {
  return { text: String(text), style };
}
