/** The rows of `snug top`, and what each stands for. */
import type { Steering } from "../../api/submission.js";
import type { BatchView, RunView, WaitingView, WorkerView } from "../../api/views.js";
import { count } from "../../core/units.js";
import { parseTarget } from "../../shell/selection.js";

/** The lists, from the top down. */
export const KINDS = ["worker", "running", "batch", "waiting"] as const;
export type Kind = (typeof KINDS)[number];

export type Row =
  | { kind: "worker"; worker: WorkerView }
  | { kind: "running"; run: RunView }
  | { kind: "batch"; batch: BatchView }
  | ({ kind: "waiting" } & WaitingView);

export type RowOf<Of extends Kind> = Extract<Row, { kind: Of }>;
/** A row that stands for runs, which keys can act on. */
export type WorkRow = Exclude<Row, { kind: "worker" }>;

/** It is the same wherever the row moves, and for a run that starts. */
export function keyOf(row: Row): string {
  if (row.kind === "worker") return `worker ${row.worker.name}`;
  const batch = batchOf(row);
  return batch === null ? `run ${idOf(row)}` : `${row.kind} b${batch}`;
}

/** `run 57`, `batch b7`, `56 waiting runs of b7`. */
export function nameOf(row: Row): string {
  if (row.kind !== "waiting" || row.run.batch === null) return keyOf(row);
  return `${count(row.count, "waiting run")} of ${row.run.batch}`;
}

/** What its list is ordered by. */
export function idOf(row: WorkRow): number {
  return row.kind === "batch" ? parseTarget(row.batch.id).id : row.run.id;
}

/** The batch that it stands for, in whole or in part. Null for one run. */
export function batchOf(row: WorkRow): number | null {
  if (row.kind === "batch") return idOf(row);
  return row.kind === "waiting" && row.run.batch !== null ? parseTarget(row.run.batch).id : null;
}

/** Its run, or the one that stands for the rest. */
export function runOf(row: WorkRow): RunView | null {
  return row.kind === "batch" ? row.batch.run : row.run;
}

export function selectionOf(row: WorkRow): Steering {
  const batch = batchOf(row);
  if (batch === null) return { runs: [idOf(row)] };
  return row.kind === "batch" ? { batches: [batch] } : { batches: [batch], states: ["waiting"] };
}

/** The rows with the chosen one among them. It keeps its place after its work has ended. */
export function including(rows: Row[], chosen: Row | null): Row[] {
  if (chosen === null || chosen.kind === "worker") return rows;
  const key = keyOf(chosen);
  if (rows.some((row) => keyOf(row) === key)) return rows;
  const isAbove = (row: Row): boolean =>
    row.kind === chosen.kind
      ? idOf(row) < idOf(chosen)
      : KINDS.indexOf(row.kind) < KINDS.indexOf(chosen.kind);
  return [...rows.filter(isAbove), chosen, ...rows.filter((row) => !isAbove(row))];
}
