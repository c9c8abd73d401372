/** The handlers for what people do to a run: pause, resume, update, cancel and retry. */
import { fellShort } from "../states.js";
import { endRun, requeue, withdraw } from "./lifecycle.js";
import {
  BLOCKED,
  hasEnded,
  isAssigned,
  NOTHING_SPENT,
  READY,
  stateOf,
  type Run,
  type Spec,
} from "./run.js";
import type { State } from "./state.js";
import type { Running } from "./worker.js";

/** Keeps a run that no worker has from starting, or freezes one. `spec` is its own, marked as held. */
export function holdRun(state: State, run: Run, spec: Spec): void {
  const running = state.running.get(run.id);
  if (running !== undefined) return markRunning(state, running, spec);
  state.lanes.refresh(run.id);
  withdraw(state, run);
  run.spec = spec;
  state.out.specAdded(spec);
  requeue(state, run, BLOCKED);
}

/** `spec` is its own, without the mark. */
export function releaseRun(
  state: State,
  run: Run,
  spec: Spec,
  { comesAfterOthers }: { comesAfterOthers: boolean },
): void {
  const running = state.running.get(run.id);
  if (running !== undefined) return markRunning(state, running, spec);
  run.spec = spec;
  state.out.specAdded(spec);
  requeue(state, run, comesAfterOthers ? BLOCKED : READY);
}

function markRunning(state: State, { run, attempt, worker }: Running, spec: Spec): void {
  run.spec = spec;
  state.out.specAdded(spec);
  state.out.runChanged(run);
  state.out.freeze(attempt, spec.settings.held !== undefined);
  state.wakeups.workerChanged(worker);
}

/** Gives other settings to a waiting run that no worker has. It keeps its id and its age. */
export function updateRun(state: State, run: Run, spec: Spec): void {
  state.lanes.refresh(run.id);
  withdraw(state, run);
  changeSpec(state, run, spec);
  requeue(state, run, run.stage);
}

/** For a run that is in no lane. */
export function changeSpec(state: State, run: Run, spec: Spec): void {
  run.floorMib = Math.min(run.floorMib, spec.settings.rules.memory.max ?? Infinity);
  run.spec = spec;
  state.out.specAdded(spec);
  state.out.runChanged(run);
}

export interface Cancel {
  message: string | null;
  /** Null for the run's own grace period. */
  graceMs: number | null;
}

/** Returns false for a run that has already ended. */
export function cancelRun(state: State, run: Run, cancel: Cancel, now: number): boolean {
  if (hasEnded(run)) return false;
  const running = state.running.get(run.id);
  if (running === undefined) {
    endRun(state, run, { state: "cancelled", exitCode: null, message: cancel.message }, now);
    return true;
  }
  run.stage = { kind: "cancelling", from: isAssigned(run) ? "assigned" : "running" };
  run.message = cancel.message;
  state.out.runChanged(run);
  state.out.stop(running.attempt, cancel.graceMs ?? run.spec.settings.graceMs);
  return true;
}

/** Queues a failed or cancelled run again, with its id, its age and fresh budgets. */
export function retryRun(
  state: State,
  run: Run,
  spec: Spec,
  { comesAfterOthers }: { comesAfterOthers: boolean },
): boolean {
  if (!fellShort(stateOf(run))) return false;
  changeSpec(state, run, spec);
  run.spent = NOTHING_SPENT;
  run.message = null;
  if (run.batch !== null && run.batch.failures > 0) {
    run.batch.failures = 0;
    state.out.batchChanged(run.batch);
  }
  requeue(state, run, comesAfterOthers ? BLOCKED : READY);
  return true;
}
