/** The reads that may be of any size. Each holds a page at a time. */
import type { JobRef } from "../../api/submission.js";
import type { JobView, PrunedView, RunView } from "../../api/views.js";
import { chunks } from "../../store/chunks.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { Context } from "../context.js";
import { jobView, runView } from "../views.js";

type Parts = Pick<Context, "engine" | "store">;

const RUNS_PER_PAGE = 128;

/** The newest `limit` runs, or with `above` the oldest past that id. Both come oldest first. */
export async function* listRuns(
  { engine, store }: Parts,
  { limit, ...query }: RunQuery & { limit: number },
): AsyncGenerator<RunView[]> {
  const ids: number[] = [];
  for await (const page of store.pages({ ...query, newestFirst: query.above === undefined })) {
    for (const { id } of await store.states({ ...page, limit: limit - ids.length })) ids.push(id);
    if (ids.length === limit) break;
  }
  ids.sort((a, b) => a - b);
  for (const page of chunks(ids, RUNS_PER_PAGE)) {
    const runs = await store.runs({ ids: page, states: query.states });
    yield runs.map((run) => runView(run, engine.state));
  }
}

export async function listEnded({ engine, store }: Parts, limit: number): Promise<RunView[]> {
  return (await store.runs({ byEnd: true, limit })).map((run) => runView(run, engine.state));
}

export async function* listJobs({ store }: Parts): AsyncGenerator<JobView[]> {
  for await (const jobs of store.catalog.allJobs())
    yield jobs.map((job) => jobView(job, job.rules));
}

export async function* listPruned(
  { store }: Parts,
  { project, name, cwd }: JobRef & { cwd: string },
): AsyncGenerator<PrunedView[]> {
  const job = await store.catalog.jobNamed(project, name);
  for await (const rows of store.pruned.ofJob(job.id, cwd)) {
    yield rows.map(({ last_id, state, digests }) => ({
      last_id,
      state,
      commands: digests.split(","),
    }));
  }
}
