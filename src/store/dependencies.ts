/** The edges from runs to those that they come after. One run may have a million, either way. */
import { CompiledQuery, sql, type Kysely, type SelectQueryBuilder } from "kysely";
import { isMet, UNTILS, type Until } from "../core/scheduler/conditions.js";
import { stateOf, type Run } from "../core/scheduler/run.js";
import { fellShort, OPEN_STATES, type RunState } from "../core/states.js";
import { chunks, evenChunks } from "./chunks.js";
import { matching } from "./find-runs.js";
import type { DependencyRow, Tables } from "./schema.js";

const EDGES_PER_STATEMENT = 2000;
const ANY_EDGE = CompiledQuery.raw("select 1 from dependencies limit 1");

/** With how things stand for the run `after_id`, which has yet to meet it. */
export type Edge = DependencyRow & { state: RunState; blocked: number };

/** The edges that have one of these runs, at most one statement's worth, at the given end. */
export interface EdgeEnds {
  end: "run_id" | "after_id";
  ids: number[];
}

export function edgeRow(run: Run, afterId: number, until: Until): DependencyRow {
  const cancels = run.spec.settings.cancelIfStuck ? 1 : null;
  const isPlain = until === "success" && cancels === null;
  return { run_id: run.id, after_id: afterId, until: isPlain ? null : until, cancels };
}

/** The edges of one statement's worth of runs, a page at a time. */
export async function* edgesOf(db: Kysely<Tables>, ids: number[]): AsyncGenerator<Edge[]> {
  const page = (runs: number[], above: number): Promise<Edge[]> =>
    db
      .selectFrom("dependencies")
      .innerJoin("runs", "runs.id", "after_id")
      .select(["run_id", "after_id", "until", "cancels", "state", "blocked"])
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

/** Deletes these edges, or only those of them with this `until`. Returns their dependants. */
export async function deleteEdges(
  db: Kysely<Tables>,
  { end, ids }: EdgeEnds,
  until?: Until | null,
): Promise<Set<number>> {
  const dependants = new Set<number>();
  const some = db
    .selectFrom("dependencies")
    .select(["run_id", "after_id"])
    .where(end, "in", ids)
    .$if(until !== undefined, (edges) => edges.where("until", until ? "=" : "is", until ?? null))
    .limit(EDGES_PER_STATEMENT);
  const deletion = db.deleteFrom("dependencies").where(sql<boolean>`(run_id, after_id) in ${some}`);
  for (;;) {
    const edges = await deletion.returning("run_id").execute();
    for (const edge of edges) dependants.add(edge.run_id);
    if (edges.length < EDGES_PER_STATEMENT) return dependants;
  }
}

/** Deletes the edges that these runs have met. Returns the runs that this frees. */
export async function release(db: Kysely<Tables>, runs: Run[]): Promise<number[]> {
  if ((await db.executeQuery(ANY_EDGE)).rows.length === 0) return [];
  const released = new Set<number>();
  const drop = async (met: Run[], until: Until | null): Promise<void> => {
    for (const ids of evenChunks(met.map((run) => run.id))) {
      for (const id of await deleteEdges(db, { end: "after_id", ids }, until)) released.add(id);
    }
  };
  const meeting = (some: Run[], until: Until): Run[] =>
    some.filter((run) => isMet(until, stateOf(run)));
  await drop(meeting(runs, "success"), null);

  const awaited = await withConditions(db, meeting(runs, "start"));
  for (const batch of new Set(awaited.flatMap((run) => run.batch?.id ?? []))) {
    const members = awaited.filter((run) => run.batch?.id === batch);
    if (members.some((run) => fellShort(stateOf(run)))) await awaitEndOf(db, batch);
    // The edges to a batch's last successes stay, to show that it will never fail.
    else if (await isOpen(db, batch)) await drop(meeting(members, "success"), "batch_failure");
  }
  for (const until of UNTILS) await drop(meeting(awaited, until), until);

  const unblocked: number[] = [];
  for (const ids of chunks(released)) {
    const free = await withoutDependencies(db).where("id", "in", ids).execute();
    unblocked.push(...free.map((row) => row.id));
  }
  return unblocked.sort((a, b) => a - b);
}

/** Those of the runs to which there are edges that are not plain. */
async function withConditions(db: Kysely<Tables>, runs: Run[]): Promise<Run[]> {
  const awaited = new Set<number>();
  for (const ids of evenChunks(runs.map((run) => run.id))) {
    const edges = conditions(db).select("after_id").distinct().where("after_id", "in", ids);
    for (const edge of await edges.execute()) awaited.add(edge.after_id);
  }
  return runs.filter((run) => awaited.has(run.id));
}

async function awaitEndOf(db: Kysely<Tables>, batch: number): Promise<void> {
  await db
    .updateTable("dependencies")
    .set({ until: "end" })
    .where("until", "=", "batch_failure")
    .where("after_id", "in", matching(db, { batch }).select("id"))
    .execute();
}

async function isOpen(db: Kysely<Tables>, batch: number): Promise<boolean> {
  const open = matching(db, { batch, states: OPEN_STATES }).select("id").limit(1);
  return (await open.executeTakeFirst()) !== undefined;
}

export function conditions(db: Kysely<Tables>): SelectQueryBuilder<Tables, "dependencies", object> {
  return db.selectFrom("dependencies").where("until", "is not", null);
}

/**
 * The waiting runs that have an edge, other than a plain one, to a run that has ended, with one such
 * run each. An edge goes once it is met, so these wait in vain.
 */
export function stuckRuns(db: Kysely<Tables>, among: EdgeEnds | null): Promise<DependencyRow[]> {
  return conditions(db)
    .innerJoin("runs as other", "other.id", "after_id")
    .innerJoin("runs as own", "own.id", "run_id")
    .select((edge) => ["run_id", "cancels", edge.fn.min<number>("after_id").as("after_id")])
    .where("other.state", "not in", OPEN_STATES)
    .where("own.state", "=", "waiting")
    .$call((edges) => (among ? edges.where(among.end, "in", among.ids) : edges))
    .groupBy(["run_id", "cancels"])
    .execute();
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
