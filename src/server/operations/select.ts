import type { Selection } from "../../api/submission.js";
import { sumOf } from "../../core/states.js";
import { count } from "../../core/units.js";
import { chunks } from "../../store/chunks.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { Store } from "../../store/store.js";
import { noSuchBatch, noSuchRun, Refusal } from "../refusal.js";

/** The queries that make up a selection. It refuses an unknown id before anything is done. */
export async function queriesFor(store: Store, selection: Selection): Promise<RunQuery[]> {
  const queries: RunQuery[] = [];
  for (const ids of chunks(new Set(selection.runs))) {
    const found = new Set((await store.states({ ids })).map((run) => run.id));
    const missing = ids.find((id) => !found.has(id));
    if (missing !== undefined) throw await noSuchRun(store, missing);
    queries.push({ ids });
  }
  for (const batch of new Set(selection.batches)) {
    const isGone = (await store.states({ batch, limit: 1 })).length === 0;
    if (isGone && sumOf(await store.pruned.counts(batch)) === 0)
      throw await noSuchBatch(store, batch);
    queries.push({ batch });
  }
  return queries;
}

/** Refuses if one of these batches had runs that did not succeed and are pruned. */
export async function refuseIfPrunedShort(
  store: Store,
  batches: number[] | undefined,
  consequence: string,
): Promise<void> {
  for (const batch of new Set(batches)) {
    const { failed, cancelled } = await store.pruned.counts(batch);
    if (failed + cancelled === 0) continue;
    const runs = count(failed + cancelled, "run");
    const cause = `batch b${batch} had ${runs} that did not succeed, and pruning has removed them`;
    throw new Refusal("refused", `${cause}, so ${consequence}`);
  }
}

export async function refuseUnknownJob(store: Store, name: string): Promise<void> {
  if (await store.catalog.hasJobNamed(name)) return;
  throw new Refusal(
    "not_found",
    `there is no job ${JSON.stringify(name)}; \`snug jobs\` lists them`,
  );
}
