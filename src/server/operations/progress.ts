/** How far batches have come, and what waits. No call here costs more for a longer queue. */
import type { BatchView, WaitingView } from "../../api/views.js";
import { batchLeftMs } from "../../core/scheduler/outlook.js";
import { isBlocked, type Run } from "../../core/scheduler/run.js";
import { END_STATES, sumOf } from "../../core/states.js";
import type { Store } from "../../store/store.js";
import type { Context } from "../context.js";
import { noSuchBatch } from "../refusal.js";
import { runView } from "../views.js";
import { why } from "./why.js";

type Parts = Pick<Context, "engine" | "store" | "executor">;

interface WaitingQuery {
  job?: string;
  batch?: number;
  newest: boolean;
  why: boolean;
  limit: number;
}

type Group = Pick<WaitingView, "count" | "first_id" | "last_id"> & { run: Run };

/** In a step, so that no commit or pruning comes between its reads. */
export function showBatch(parts: Parts, batch: number): Promise<BatchView> {
  const { engine, store } = parts;
  return engine.step(async () => {
    const pruned = await store.pruned.counts(batch);
    const counts = await store.counts.ofBatch(batch);
    for (const state of END_STATES) counts[state] += pruned[state];
    if (sumOf(counts) + counts.running + counts.waiting === 0)
      throw await noSuchBatch(store, batch);

    const running = [...engine.state.running.values()].filter(({ run }) => run.batch?.id === batch);
    const { oldest, next } = await waitingIn(parts, batch);
    const run =
      next ?? running.at(-1)?.run ?? (await store.runs({ batch, newestFirst: true, limit: 1 }))[0];
    const isHeldUp = oldest !== undefined && (engine.meta.paused || isBlocked(oldest));
    const open = [...running.map((one) => one.run), ...(next ? [next] : [])];
    return {
      id: `b${batch}`,
      counts,
      pruned,
      run: run ? runView(run, engine.state) : null,
      at_once: run?.spec.settings.atOnce ?? null,
      paused_by_hand: open.length > 0 && open.every(({ spec }) => spec.settings.held),
      remaining_ms: isHeldUp ? null : batchLeftMs(engine.state, batch, Date.now()),
    };
  });
}

/** A batch's oldest waiting run, and the one that stands for it: the next to start, if any is ready. */
async function waitingIn(
  { engine, store }: Parts,
  batch: number,
): Promise<{ oldest?: Run; next?: Run }> {
  const [oldest] = await store.runs({ waitingIn: batch, limit: 1 });
  return { oldest, next: engine.state.lanes.readyIn(batch).next ?? oldest };
}

export async function listBatches(parts: Parts, limit: number): Promise<BatchView[]> {
  const views: BatchView[] = [];
  for (const id of await parts.store.counts.batches({ limit }))
    views.push(await showBatch(parts, id));
  return views;
}

export async function listWaiting(parts: Parts, query: WaitingQuery): Promise<WaitingView[]> {
  const { engine, store } = parts;
  const groups = [...(await waitingBatches(parts, query)), ...(await waitingAlone(store, query))];
  groups.sort((a, b) => a.run.id - b.run.id);
  const views: WaitingView[] = [];
  for (const group of query.newest ? groups.slice(-query.limit) : groups.slice(0, query.limit)) {
    const reason = query.why ? await why(parts, group.run.id) : null;
    views.push({ ...group, run: runView(group.run, engine.state), why: reason });
  }
  return views;
}

async function waitingBatches(parts: Parts, query: WaitingQuery): Promise<Group[]> {
  const { store } = parts;
  const { job, batch, newest: newestFirst, limit } = query;
  const ids = batch ? [batch] : await store.counts.batches({ states: ["waiting"], newestFirst });
  const groups: Group[] = [];
  for (const id of ids) {
    const { next: run, oldest = run } = await waitingIn(parts, id);
    if (!run || !oldest || (job ?? run.job.name) !== run.job.name) continue;
    const [last = run] = await store.states({ waitingIn: id, newestFirst: true, limit: 1 });
    const { waiting: count } = await store.counts.ofBatch(id);
    groups.push({ run, count, first_id: oldest.id, last_id: last.id });
    if (groups.length === limit) break;
  }
  return groups;
}

async function waitingAlone(store: Store, query: WaitingQuery): Promise<Group[]> {
  const { job: jobName, batch, newest: newestFirst, limit } = query;
  const runs: Run[] = [];
  for await (const page of batch ? [] : store.pages({ waitingIn: null, jobName, newestFirst })) {
    runs.push(...(await store.runs({ ...page, limit: limit - runs.length })));
    if (runs.length === limit) break;
  }
  return runs.map((run) => ({ run, count: 1, first_id: run.id, last_id: run.id }));
}
