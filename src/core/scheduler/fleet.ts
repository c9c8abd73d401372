/** The handlers for workers that come, change and go. */
import { assert } from "../errors.js";
import { labelsId } from "../queues/hash.js";
import type { Labels } from "../queues/labels.js";
import type { Room } from "./attempt.js";
import { covers } from "./resources.js";
import { withdrawAsksOf } from "./scratch.js";
import { releaseHold, type State } from "./state.js";
import type { WorkerFacts, WorkerRecord, WorkerState } from "./worker.js";

const REMEMBER_AWAY_MS = 24 * 3600 * 1000;

/** Takes in a worker as it was stored. */
export function restoreWorker(state: State, record: WorkerRecord): WorkerState {
  const worker: WorkerState = {
    ...record,
    running: new Map(),
    heldFor: null,
    faults: 0,
    trial: null,
  };
  if (record.quarantine !== null) {
    worker.trial = { stage: { kind: "open" }, pauseMs: 0, failedJobs: new Set() };
  }
  state.workers.set(worker.name, worker);
  state.queues.assertWorker(worker, worker.labels);
  state.largest.clear();
  return worker;
}

/** A worker has connected, for the first time or again. A drain and a quarantine outlast that. */
export function workerJoined(state: State, facts: WorkerFacts): WorkerState {
  const fresh = { ...facts, draining: false, quarantine: null, awaySince: null };
  const worker = state.workers.get(facts.name) ?? restoreWorker(state, fresh);
  relabel(state, worker, facts.labels);
  Object.assign(worker, facts, { awaySince: null });
  changed(state, worker);
  return worker;
}

export function relabel(state: State, worker: WorkerState, labels: Labels): void {
  if (labelsId(labels) === labelsId(worker.labels)) return;
  worker.labels = labels;
  state.queues.assertWorker(worker, labels);
  changed(state, worker);
}

export function roomChanged(state: State, worker: WorkerState, room: Room): void {
  const before = worker.room.capacity;
  worker.room = room;
  state.wakeups.workerChanged(worker);
  if (!covers(before, room.capacity) || !covers(room.capacity, before)) changed(state, worker);
}

/** Its connection has ended. It gets no more work, and keeps its attempts while its lease lasts. */
export function workerAway(state: State, worker: WorkerState, now: number): void {
  if (worker.awaySince !== null) return;
  worker.awaySince = now;
  changed(state, worker);
}

export function drainWorker(state: State, worker: WorkerState): void {
  worker.draining = true;
  changed(state, worker);
}

/** Ends a drain or a quarantine. */
export function resumeWorker(state: State, worker: WorkerState): void {
  worker.draining = false;
  endQuarantine(state, worker);
}

/** After a trial that went well, or a restart of the worker, which is how most faults are mended. */
export function endQuarantine(state: State, worker: WorkerState): void {
  worker.quarantine = null;
  worker.trial = null;
  worker.faults = 0;
  changed(state, worker);
}

export function removeWorker(state: State, worker: WorkerState, now: number): void {
  assert(worker.running.size === 0, `${worker.name} has no attempts`);
  workerAway(state, worker, now);
  changed(state, worker);
  state.workers.delete(worker.name);
  state.queues.removeWorker(worker);
}

/** Deletes expired queues that have no waiting run, and forgets workers that are long gone. */
export function tidyFleet(state: State, now: number): void {
  for (const worker of [...state.workers.values()]) {
    const gone = now - (worker.awaySince ?? now) > REMEMBER_AWAY_MS;
    if (gone && worker.running.size === 0) removeWorker(state, worker, now);
  }
  for (const queue of state.queues.tidyStale(now, ({ id }) => state.lanes.hasLanes(id))) {
    state.out.queueChanged(queue.id);
  }
}

function changed(state: State, worker: WorkerState): void {
  state.largest.clear();
  state.wakeups.workerChanged(worker);
  withdrawAsksOf(state, worker);
  state.out.workerChanged(worker.name);
  if (worker.heldFor === null) return;
  // The run that held it may now be better off holding another.
  state.lanes.refresh(worker.heldFor);
  releaseHold(state, worker.heldFor);
}
