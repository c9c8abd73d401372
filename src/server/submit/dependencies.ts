/**
 * Finds what a submission's runs must wait for. A change that is not yet committed counts as not
 * having happened. That is safe: the commit that records it also settles the edges made here.
 */
import { LIMITS } from "../../api/limits.js";
import type { Selection, Submission } from "../../api/submission.js";
import { isMet, type Dependencies, type Until } from "../../core/scheduler/conditions.js";
import { OPEN_STATES, RUN_STATES, type RunState } from "../../core/states.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { Store } from "../../store/store.js";
import { queriesFor, refuseIfPrunedShort } from "../operations/select.js";
import { Refusal } from "../refusal.js";

export async function unmetDependencies(
  store: Store,
  { after, after_batches, conditions = [], commands }: Submission,
): Promise<Dependencies> {
  await refuseIfPrunedShort(store, after_batches, "a run after it could never start");
  const shared = new Map<number, Until>();
  const add = (id: number, until: Until): void => {
    refuseIfTwice(id, shared.get(id), until);
    shared.set(id, until);
  };
  const successes = { until: "success", runs: after, batches: after_batches } as const;
  for (const { until, ...selection } of [successes, ...conditions]) {
    for (const query of await queriesFor(store, selection)) {
      const unmet =
        until === "failure" && query.batch !== undefined
          ? await untilBatchFails(store, query.batch)
          : { until, ids: await idsOf(store, { ...query, states: unmetBy(until) }) };
      for (const id of unmet.ids) add(id, unmet.until);
    }
  }

  const unmet = await yetToSucceed(store, { runs: commands.flatMap((one) => one.after ?? []) });
  for (const id of unmet) refuseIfTwice(id, shared.get(id), "success");
  const isOwn = (id: number): boolean => unmet.has(id) && !shared.has(id);
  const own = unmet.size === 0 ? [] : commands.map((one) => [...new Set(one.after)].filter(isOwn));
  checkCount(shared.size * commands.length + own.flat().length);
  return { shared, own };
}

/** If every run has succeeded, an edge to one of them keeps the dependant waiting, and says why. */
async function untilBatchFails(
  store: Store,
  batch: number,
): Promise<{ until: Until; ids: number[] }> {
  const open = await idsOf(store, { batch, states: OPEN_STATES });
  const fallen = await store.states({ batch, states: ["failed", "cancelled"], limit: 1 });
  const { failed, cancelled } = await store.pruned.counts(batch);
  if (fallen.length + failed + cancelled > 0) return { until: "end", ids: open };
  if (open.length > 0) return { until: "batch_failure", ids: open };
  const [any] = await store.states({ batch, limit: 1 });
  if (any !== undefined) return { until: "batch_failure", ids: [any.id] };
  throw new Refusal(
    "refused",
    `batch b${batch} succeeded, so a run after its failure cannot start`,
  );
}

async function yetToSucceed(store: Store, selection: Selection): Promise<Set<number>> {
  const unmet = new Set<number>();
  for (const query of await queriesFor(store, selection)) {
    for (const id of await idsOf(store, { ...query, states: unmetBy("success") })) unmet.add(id);
  }
  return unmet;
}

function unmetBy(until: Until): RunState[] {
  return RUN_STATES.filter((state) => !isMet(until, state));
}

async function idsOf(store: Store, query: RunQuery): Promise<number[]> {
  const ids: number[] = [];
  for await (const page of store.pages(query)) {
    for (const { id } of await store.states(page)) ids.push(id);
  }
  return ids;
}

function refuseIfTwice(id: number, earlier: Until | undefined, until: Until): void {
  if (earlier === undefined || earlier === until) return;
  throw new Refusal("invalid", `run ${id} is in two kinds of dependency; keep the stricter one`);
}

function checkCount(edges: number): void {
  if (edges <= LIMITS.edgesPerSubmission) return;
  throw new Refusal(
    "invalid",
    `--after makes ${edges} dependencies, and the limit is ${LIMITS.edgesPerSubmission}; ` +
      "put one run such as `true` between the two groups",
  );
}
