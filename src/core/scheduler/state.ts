import type { ScratchAnswer, ScratchNeed } from "../inodes/scratch.js";
import { AmbientQueues, type Queue } from "../queues/ambient.js";
import { SampleSteps } from "../sizing/sample-steps.js";
import type { AttemptId, ScratchOrder } from "./attempt.js";
import { queueIdOf } from "./lane-key.js";
import { Lanes } from "./lanes.js";
import { Turns } from "./order.js";
import { covers, declaredNeed } from "./resources.js";
import {
  labelsOf,
  type Assignment,
  type Attempt,
  type Batch,
  type Job,
  type Run,
  type Spec,
} from "./run.js";
import { Wakeups } from "./wakeups.js";
import { largestOf, type Largest, type Running, type WorkerState } from "./worker.js";

const REMEMBERED_LARGEST = 100_000;

export type WorkQueue = Queue<WorkerState>;

/** One lane's request to one worker for a scratch ticket. */
export interface Ask extends ScratchNeed {
  /** The head of its lane when that was last offered to the worker. */
  run: Run;
  ticket: number;
  answer: ScratchAnswer | null;
}

export interface ScratchAsks {
  lastTicket: number;
  readonly byLane: Map<string, Map<WorkerState, Ask>>;
}

/** A ready run that waits in a worker, behind an attempt whose room it will take. */
export interface LinedUp {
  run: Run;
  assignment: Assignment;
}

/**
 * Where the scheduler's handlers put what follows from an event. Changes are committed before any
 * of the effects is carried out.
 */
export interface Outbox {
  runChanged(run: Run): void;
  attemptChanged(attempt: Attempt): void;
  jobChanged(job: Job): void;
  specAdded(spec: Spec): void;
  batchChanged(batch: Batch): void;
  /** A queue or a worker that the state no longer holds is deleted from the store. */
  queueChanged(id: string): void;
  workerChanged(name: string): void;
  start(run: Run, attempt: Attempt, linedUp?: LinedUp[]): void;
  /** Whether that worker could begin this run in a streak, with no commit first. */
  mayLineUp?(run: Run, worker: string): boolean;
  stop(attempt: Attempt, graceMs: number): void;
  /** Has the attempt stand still, or go on. */
  freeze(attempt: Attempt, isFrozen: boolean): void;
  /** The attempt's result is recorded, so its worker can forget it. */
  settled(worker: string, id: AttemptId): void;
  /** Asks for scratch are not stored, so they need not wait for a commit. */
  askScratch(worker: string, order: ScratchOrder): void;
  withdrawScratch(worker: string, ticket: number): void;
  /** Runs that may be only in the store must be cancelled. */
  cancelAll(which: { tiedTo: number } | { waitingIn: Batch }): void;
}

/** All that the scheduler holds in memory. */
export interface State {
  readonly workers: Map<string, WorkerState>;
  readonly queues: AmbientQueues<WorkerState>;
  readonly lanes: Lanes;
  /** By run id. */
  readonly running: Map<number, Running>;
  readonly linedUp: Map<number, LinedUp>;
  /** The worker that each reserving run holds, by run id. */
  readonly holds: Map<number, WorkerState>;
  readonly wakeups: Wakeups<WorkerState>;
  /** Remembered answers of `largestFor`, dropped when the fleet changes. */
  readonly largest: Map<string, Largest | null>;
  readonly scratch: ScratchAsks;
  /** It is not stored, so a new server sizes a sample's next step without it. */
  readonly steps: SampleSteps;
  readonly out: Outbox;
}

export function newState(out: Outbox): State {
  const wakeups = new Wakeups<WorkerState>();
  const holds = new Map<number, WorkerState>();
  return {
    workers: new Map(),
    queues: new AmbientQueues(),
    lanes: new Lanes(wakeups, new Turns(holds)),
    running: new Map(),
    linedUp: new Map(),
    holds,
    wakeups,
    largest: new Map(),
    scratch: { lastTicket: 0, byLane: new Map() },
    steps: new SampleSteps(),
    out,
  };
}

/** The scheduler's own copy of a run, if it holds one. It is newer than the store's. */
export function heldRun(state: State, id: number): Run | undefined {
  return state.running.get(id)?.run ?? state.lanes.find(id);
}

export function* heldRuns(state: State): Generator<Run> {
  for (const { run } of state.running.values()) yield run;
  yield* state.lanes.runs();
}

/** Ends a run's reservation, if it has one, so that its worker is offered to others. */
export function releaseHold(state: State, runId: number): void {
  const worker = state.holds.get(runId);
  if (worker === undefined) return;
  state.holds.delete(runId);
  worker.heldFor = null;
  state.wakeups.workerChanged(worker);
}

/** Null if no worker could take it. Workers that are away count only if there are no others. */
export function largestFor(state: State, run: Pick<Run, "spec" | "choice">): Largest | null {
  const need = declaredNeed(run.spec.settings);
  const key = `${queueIdOf(run)},${need.cpus},${need.memoryMib},${need.gpus}`;
  let largest = state.largest.get(key);
  if (largest === undefined) {
    const workers = [...state.queues.workersWith(labelsOf(run))];
    const able = workers.filter((worker) => covers(worker.room.capacity, need));
    largest = largestOf(able.filter((worker) => worker.awaySince === null)) ?? largestOf(able);
    if (state.largest.size >= REMEMBERED_LARGEST) state.largest.clear();
    state.largest.set(key, largest);
  }
  return largest;
}
