import { sql, type Kysely, type SelectQueryBuilder } from "kysely";
import { assert } from "../core/errors.js";
import type { Run } from "../core/scheduler/run.js";
import type { RunState } from "../core/states.js";
import type { Catalog } from "./catalog.js";
import { evenChunks } from "./chunks.js";
import { addAttempt, runOf } from "./rows.js";
import type { RunRow, Tables } from "./schema.js";

/** Every condition given must hold. */
export interface RunQuery {
  /** At most one statement's worth: see `chunks`. */
  ids?: number[];
  states?: readonly RunState[];
  jobName?: string;
  jobId?: string;
  batch?: number;
  /** It waits, and is in this batch or in none. An index gives these alone. */
  waitingIn?: number | null;
  tiedTo?: number;
  lane?: string;
  /** It has an attempt with no result. */
  attemptOpen?: true;
  /** It ended at this time or later, and no client waited for it when it was submitted. */
  detachedEndSince?: number;
  /** Bounds on the id, not included. */
  above?: number;
  below?: number;
  newestFirst?: boolean;
  /** Only ended runs, the last to end first. An index gives these alone, and not in pages. */
  byEnd?: true;
  limit?: number;
}

export function matching(
  db: Kysely<Tables>,
  query: RunQuery,
): SelectQueryBuilder<Tables, "runs", object> {
  let runs = db.selectFrom("runs");
  // PostgreSQL has no empty list, and no run has the id 0.
  if (query.ids) runs = runs.where("id", "in", query.ids.length > 0 ? query.ids : [0]);
  if (query.states) runs = runs.where("state", "in", query.states);
  if (query.batch !== undefined) runs = runs.where("batch_id", "=", query.batch);
  if (query.waitingIn !== undefined) {
    runs = runs.where("state", "=", sql.lit("waiting" as const));
    runs = runs.where("batch_id", query.waitingIn === null ? "is" : "=", query.waitingIn);
  }
  if (query.jobId !== undefined) runs = runs.where("job_id", "=", query.jobId);
  if (query.tiedTo !== undefined) runs = runs.where("tied_to", "=", query.tiedTo);
  if (query.lane !== undefined) runs = runs.where("lane", "=", query.lane);
  if (query.above !== undefined) runs = runs.where("id", ">", query.above);
  if (query.below !== undefined) runs = runs.where("id", "<", query.below);
  if (query.attemptOpen) {
    const open = db.selectFrom("attempts").select("run_id").where("outcome", "is", null);
    runs = runs.where("id", "in", open);
  }
  if (query.detachedEndSince !== undefined) {
    runs = runs.where("ended_at", ">=", query.detachedEndSince);
    runs = runs.where(sql<boolean>`(select attached from specs where id = spec_id) = 0`);
  }
  if (query.jobName !== undefined) {
    const jobs = db.selectFrom("jobs").select("id").where("name", "=", query.jobName);
    runs = runs.where("job_id", "in", jobs);
  }
  return runs;
}

export function inOrder(
  db: Kysely<Tables>,
  query: RunQuery,
): SelectQueryBuilder<Tables, "runs", object> {
  let runs = matching(db, query);
  if (query.byEnd) runs = runs.where("ended_at", "is not", null).orderBy("ended_at", "desc");
  runs = runs.orderBy("id", query.newestFirst || query.byEnd ? "desc" : "asc");
  return query.limit === undefined ? runs : runs.limit(query.limit);
}

export async function findRuns(
  db: Kysely<Tables>,
  catalog: Catalog,
  query: RunQuery,
): Promise<Run[]> {
  const runs = new Map<number, Run>();
  let previous: Run | undefined;
  for (const row of await inOrder(db, query).selectAll().execute()) {
    previous = runOf(row, sharesWith(previous, row) ?? (await sharedParts(catalog, row)));
    runs.set(row.id, previous);
  }
  for (const ids of evenChunks([...runs.keys()])) {
    const attempts = db.selectFrom("attempts").selectAll().where("run_id", "in", ids);
    for (const row of await attempts.orderBy("run_id").orderBy("number").execute()) {
      addAttempt(runs.get(row.run_id) as Run, row);
    }
  }
  return [...runs.values()];
}

function sharesWith(run: Run | undefined, row: RunRow): Run | undefined {
  const same = run?.spec.id === row.spec_id && run.job.id === row.job_id;
  return same && (run.batch?.id ?? null) === row.batch_id ? run : undefined;
}

async function sharedParts(
  catalog: Catalog,
  row: RunRow,
): Promise<Pick<Run, "job" | "spec" | "batch">> {
  const job = await catalog.job(row.job_id);
  const batch = row.batch_id === null ? null : await catalog.batch(row.batch_id);
  assert(job && batch !== undefined, `the job and batch of run ${row.id} are stored`);
  return { job, batch, spec: await catalog.spec(row.spec_id) };
}
