import type { WatchRequest } from "../../api/submission.js";
import type { State } from "../../core/scheduler/state.js";
import { END_STATES, OPEN_STATES, sumOf, type EndCounts } from "../../core/states.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { Meta } from "../../store/schema.js";
import type { Context } from "../context.js";
import { queriesFor, refuseIfPrunedShort } from "../operations/select.js";
import { Refusal } from "../refusal.js";
import { Watch } from "./watches.js";

type Parts = Pick<Context, "engine" | "store" | "watches">;

/**
 * Begins a watch, and reads each page of its runs between two commits, so that each end is either
 * in its backlog or still to come.
 */
export async function openWatch(
  parts: Parts,
  request: WatchRequest,
): Promise<{ watch: Watch; total: number }> {
  const { engine, store, watches } = parts;
  const callers = callersOf(engine.state, request.from_run);
  const named = new Set(request.runs);
  const own = [...callers].find((id) => named.has(id));
  if (own !== undefined) throw new Refusal("invalid", `run ${own} cannot wait for itself`);

  const seen = new Set<number>();
  const takeIn = async (watch: Watch, page: RunQuery): Promise<void> => {
    for (const run of await store.states(page)) {
      if (seen.has(run.id) || callers.has(run.id)) continue;
      seen.add(run.id);
      watch.add(run);
    }
  };
  const { watch, broad, pruned } = await engine.step(async () => {
    const queries = await queriesFor(store, request);
    const firstNew = engine.incomingRuns()[0]?.id ?? engine.meta.lastRunId + 1;
    const batches = new Set(request.batches);
    const watch = new Watch({
      named,
      batches,
      all: request.all === true,
      starts: request.starts,
      retries: request.retries,
      firstNew,
    });
    for (const counts of await prunedCounts(parts, request)) {
      for (const state of END_STATES) watch.counts[state] += counts[state];
    }
    const pruned = sumOf(watch.counts);
    for (const query of queries) if (query.ids) await takeIn(watch, query);
    const broad = [
      ...queries.filter(({ ids }) => !ids),
      ...(request.all ? ofAll(engine.meta) : []),
    ];
    watches.all.add(watch);
    return { watch, broad: broad.map((query) => ({ ...query, below: firstNew })), pruned };
  });
  try {
    for (const query of broad) await engine.eachPage(query, "step", (page) => takeIn(watch, page));
  } catch (error) {
    watches.all.delete(watch);
    throw error;
  }
  return { watch, total: seen.size + pruned };
}

function ofAll({ waitedThrough, retried }: Meta): RunQuery[] {
  const queries = [{ states: OPEN_STATES }, { above: waitedThrough, detachedEndSince: 0 }];
  if (retried) queries.push({ above: retried.fromId - 1, detachedEndSince: retried.since });
  return queries;
}

async function prunedCounts({ engine, store }: Parts, request: WatchRequest): Promise<EndCounts[]> {
  if (!request.count_pruned) {
    await refuseIfPrunedShort(store, request.batches, "only a watch with count_pruned can tell");
    return [];
  }
  const counts = request.all ? [engine.meta.prunedUnwaited] : [];
  for (const batch of new Set(request.batches)) counts.push(await store.pruned.counts(batch));
  return counts;
}

/** The run that a call comes from, and the runs that wait for that one. */
function callersOf(state: State, from: number | undefined): Set<number> {
  const callers = new Set<number>();
  let running = from === undefined ? undefined : state.running.get(from);
  while (running !== undefined) {
    callers.add(running.run.id);
    const { parent } = running.run.spec.settings;
    running = parent === null ? undefined : state.running.get(parent.run);
  }
  return callers;
}
