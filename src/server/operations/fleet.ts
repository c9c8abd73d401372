/** Looking at queues and workers, steering workers, and pausing them all. */
import type { PauseView, QueueView, WorkerView } from "../../api/views.js";
import { hashLabels } from "../../core/queues/hash.js";
import { rootOf } from "../../core/queues/match.js";
import { drainWorker, resumeWorker } from "../../core/scheduler/fleet.js";
import { queueIdOf, queueIdOfLane } from "../../core/scheduler/lane-key.js";
import { stateOf } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import type { RunState } from "../../core/states.js";
import { didYouMean } from "../../system/suggest.js";
import type { Context } from "../context.js";
import { loseWorker } from "../engine/unreported.js";
import { Refusal } from "../refusal.js";
import { labelsView, timeText, workerView } from "../views.js";

type Parts = Pick<Context, "engine" | "store">;

const NAMED_WORKERS = 20;

export function listWorkers(state: State): WorkerView[] {
  const workers = [...state.workers.values()].map(workerView);
  return workers.sort(
    (a, b) => Number(b.embedded) - Number(a.embedded) || (a.name < b.name ? -1 : 1),
  );
}

/** The busiest first. */
export async function listQueues({ engine, store }: Parts): Promise<QueueView[]> {
  const { state } = engine;
  const lanes = await store.laneSizes();
  const waiting = sumBy(lanes.map(({ lane, runs }) => [queueIdOfLane(lane), runs]));
  const attempted = [...state.running.values()].map(({ run }) => run);
  const countIn = (which: RunState): Map<string, number> =>
    sumBy(attempted.filter((run) => stateOf(run) === which).map((run) => [queueIdOf(run), 1]));
  const [running, assigned] = [countIn("running"), countIn("waiting")];

  const views = [...state.queues.all()].map((queue): QueueView => {
    const present = [...queue.workers].filter((worker) => worker.awaySince === null);
    const submitted = [...state.lanes.heads([queue])].map((run) => run.submittedAt);
    const oldest = submitted.reduce((a, b) => Math.min(a, b), Infinity);
    return {
      hash: hashLabels(queue.labels),
      root: rootOf(queue.labels),
      labels: labelsView(queue.labels),
      waiting: (waiting.get(queue.id) ?? 0) + (assigned.get(queue.id) ?? 0),
      running: running.get(queue.id) ?? 0,
      oldest_wait_ms: oldest === Infinity ? null : Math.max(0, Date.now() - oldest),
      workers: present.length,
      worker_names: present.slice(0, NAMED_WORKERS).map((worker) => worker.name),
      valid_until: timeText(queue.validUntil),
    };
  });
  return views.sort((a, b) => b.waiting - a.waiting || b.running - a.running || a.hash - b.hash);
}

export function steerWorker(
  { home, engine }: Pick<Context, "home" | "engine">,
  action: "drain" | "resume" | "remove",
  name: string,
): Promise<WorkerView> {
  return engine.command(() => {
    const worker = workerNamed(engine.state, name);
    if (action === "drain") drainWorker(engine.state, worker);
    if (action === "resume") resumeWorker(engine.state, worker);
    if (action === "remove") {
      if (worker.awaySince === null) {
        throw new Refusal("refused", `${name} is connected; stop it first, or drain it instead`);
      }
      loseWorker({ home, engine }, worker);
    }
    return workerView(worker);
  });
}

/** Stops or restarts the starting of attempts, and resolves once that is durable. */
export function setPaused(
  { engine, log }: Pick<Context, "engine" | "log">,
  paused: boolean,
): Promise<PauseView> {
  return engine.command(() => {
    const changed = engine.meta.paused !== paused;
    if (changed) log.info(paused ? "paused" : "resumed");
    engine.setMeta({ paused });
    return { paused, changed, running: engine.countRunning() };
  });
}

function workerNamed(state: State, name: string): WorkerState {
  const worker = state.workers.get(name);
  if (worker !== undefined) return worker;
  const remedy = didYouMean(name, state.workers.keys(), "`snug workers` lists them");
  throw new Refusal("not_found", `there is no worker ${JSON.stringify(name)}; ${remedy}`);
}

function sumBy(amounts: [key: string, amount: number][]): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [key, amount] of amounts) sums.set(key, (sums.get(key) ?? 0) + amount);
  return sums;
}
