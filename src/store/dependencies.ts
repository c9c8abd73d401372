/** The edges from runs to those that they come after. One run may have a million, either way. */
import { sql, type Kysely, type SelectQueryBuilder } from "kysely";
import { stateOf, type Run } from "../core/scheduler/run.js";
import type { RunState } from "../core/states.js";
import { chunks, evenChunks } from "./chunks.js";
import type { DependencyRow, Tables } from "./schema.js";

const EDGES_PER_STATEMENT = 2000;

/** With how things stand for the run `after_id`, which has yet to succeed. */
export type Edge = DependencyRow & { state: RunState; blocked: number };

/** The edges of one statement's worth of runs, a page at a time. */
export async function* edgesOf(db: Kysely<Tables>, ids: number[]): AsyncGenerator<Edge[]> {
  const page = (runs: number[], above: number): Promise<Edge[]> =>
    db
      .selectFrom("dependencies")
      .innerJoin("runs", "runs.id", "after_id")
      .select(["run_id", "after_id", "state", "blocked"])
      .where("run_id", "in", runs)
      .where("after_id", ">", above)
      .orderBy("run_id")
      .orderBy("after_id")
      .limit(EDGES_PER_STATEMENT)
      .execute();
  const endOfFull = (edges: Edge[]): Edge | undefined => edges[EDGES_PER_STATEMENT - 1];

  for (let left = ids; left.length > 0;) {
    let edges = await page(left, 0);
    yield edges;
    const cutRun = endOfFull(edges)?.run_id ?? Infinity;
    for (let last = endOfFull(edges); last !== undefined; last = endOfFull(edges)) {
      edges = await page([cutRun], last.after_id);
      yield edges;
    }
    left = left.filter((id) => id > cutRun);
  }
}

/** Deletes the edges that have one of these runs at the given end. Returns their dependants. */
export async function deleteEdges(
  db: Kysely<Tables>,
  end: keyof DependencyRow,
  ids: number[],
): Promise<Set<number>> {
  const dependants = new Set<number>();
  const some = db
    .selectFrom("dependencies")
    .select(["run_id", "after_id"])
    .where(end, "in", ids)
    .limit(EDGES_PER_STATEMENT);
  const deletion = db.deleteFrom("dependencies").where(sql<boolean>`(run_id, after_id) in ${some}`);
  for (;;) {
    const edges = await deletion.returning("run_id").execute();
    for (const edge of edges) dependants.add(edge.run_id);
    if (edges.length < EDGES_PER_STATEMENT) return dependants;
  }
}

/** Deletes the edges to those of these runs that have succeeded. Returns the runs that this frees. */
export async function release(db: Kysely<Tables>, runs: Run[]): Promise<number[]> {
  const succeeded = runs.filter((run) => stateOf(run) === "succeeded").map((run) => run.id);
  const released = new Set<number>();
  for (const ids of evenChunks(succeeded)) {
    for (const id of await deleteEdges(db, "after_id", ids)) released.add(id);
  }
  const unblocked: number[] = [];
  for (const ids of chunks(released)) {
    const free = await withoutDependencies(db).where("id", "in", ids).execute();
    unblocked.push(...free.map((row) => row.id));
  }
  return unblocked.sort((a, b) => a - b);
}

/** Runs that are marked as blocked, though nothing blocks them any more. */
export function withoutDependencies(
  db: Kysely<Tables>,
): SelectQueryBuilder<Tables, "runs", { id: number }> {
  return db
    .selectFrom("runs")
    .select("id")
    .where("blocked", "=", sql.lit(1))
    .where(sql<boolean>`not exists (select 1 from dependencies where run_id = runs.id)`);
}
