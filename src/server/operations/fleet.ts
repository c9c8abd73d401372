/** Looking at queues and workers, steering workers, and pausing them all. */
import type { PauseView, QueueView, WorkerView } from "../../api/views.js";
import { hashLabels } from "../../core/queues/hash.js";
import { rootOf } from "../../core/queues/match.js";
import { drainWorker, resumeWorker } from "../../core/scheduler/fleet.js";
import { queueIdOf } from "../../core/scheduler/lane-key.js";
import { sizeOf } from "../../core/scheduler/lanes.js";
import { stateOf, type Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import { SetIndex } from "../../core/set-index.js";
import { didYouMean } from "../../system/suggest.js";
import type { Context } from "../context.js";
import { loseWorker } from "../engine/unreported.js";
import { Refusal } from "../refusal.js";
import { labelsView, timeText, workerState, workerView } from "../views.js";

const NAMED_WORKERS = 20;

export function listWorkers(state: State): WorkerView[] {
  const workers = [...state.workers.values()].map(workerView);
  return workers.sort(
    (a, b) => Number(b.embedded) - Number(a.embedded) || (a.name < b.name ? -1 : 1),
  );
}

/** The busiest first. */
export function listQueues(state: State): QueueView[] {
  const attempted = new SetIndex<Run>();
  for (const { run } of state.running.values()) attempted.add(queueIdOf(run), run);

  const views = [...state.queues.all()].map((queue): QueueView => {
    const placed = [...attempted.get(queue.id)];
    // A run that is pending in Slurm has left its lane, and still waits.
    const assigned = placed.filter((run) => stateOf(run) === "waiting");
    const oldest = [...state.lanes.heads([queue]), ...assigned].reduce(
      (earliest, run) => Math.min(earliest, run.submittedAt),
      Infinity,
    );
    return {
      hash: hashLabels(queue.labels),
      root: rootOf(queue.labels),
      labels: labelsView(queue.labels),
      waiting: [...state.lanes.inQueue(queue.id)].reduce(
        (sum, lane) => sum + sizeOf(lane),
        assigned.length,
      ),
      running: placed.length - assigned.length,
      oldest_wait_ms: oldest === Infinity ? null : Math.max(0, Date.now() - oldest),
      ...queueWorkers([...queue.workers]),
      valid_until: timeText(queue.validUntil),
    };
  });
  return views.sort((a, b) => b.waiting - a.waiting || b.running - a.running || a.hash - b.hash);
}

function queueWorkers(
  known: WorkerState[],
): Pick<QueueView, keyof QueueView & `${string}worker${string}`> {
  const those = (state: WorkerView["state"]): WorkerState[] =>
    known.filter((worker) => workerState(worker) === state);
  const named = (workers: WorkerState[]): string[] =>
    workers.slice(0, NAMED_WORKERS).map(({ name }) => name);
  const connected = known.filter((worker) => worker.awaySince === null);
  const serving = those("ready");
  return {
    workers: connected.length,
    worker_names: named(connected),
    serving_workers: serving.length,
    serving_worker_names: named(serving),
    unavailable_workers: {
      draining: those("draining").length,
      quarantined: those("quarantined").length,
      away: known.length - connected.length,
    },
  };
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
