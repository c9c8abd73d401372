import { AmbientQueues, type Queue } from "../queues/ambient.js";
import type { Labels } from "../queues/labels.js";
import type { AttemptId, MeasuredBy, Room } from "./attempt.js";
import { Lanes } from "./lanes.js";
import type { Largest } from "./largest.js";
import type { Trial } from "./quarantine.js";
import type { Attempt, Batch, Job, Run, Spec } from "./run.js";
import type { ScratchAsks, ScratchOrder } from "./scratch.js";
import { Wakeups } from "./wakeups.js";

/** An attempt that has not ended. It holds its place from when it is assigned. */
export interface Running {
  readonly run: Run;
  readonly attempt: Attempt;
  readonly worker: WorkerState;
  expectedEndAt: number | null;
  /** Its latest sample. */
  usedMib: number;
  /** It may have submitted tied children, which end with it. */
  hasChildren: boolean;
  /** How many calls inside it are waiting for other runs. */
  waits: number;
}

/** What a worker says of itself when it joins. */
export interface WorkerFacts {
  readonly name: string;
  labels: Labels;
  room: Room;
  measuredBy: MeasuredBy;
  launcher: "keeper" | "node";
  /** It runs inside a server. */
  embedded: boolean;
  /** What the server needs to know this very worker again. The scheduler only keeps it. */
  identity: Record<string, string | null>;
}

/** What is stored of a worker. */
export interface WorkerRecord extends WorkerFacts {
  /** It takes no new attempts, by a user's wish. */
  draining: boolean;
  /** Why it takes no new attempts but trials, after failing at several. */
  quarantine: string | null;
  /** When its connection ended; null while it has one. */
  awaySince: number | null;
}

export interface WorkerState extends WorkerRecord {
  /** By run id. */
  readonly running: Map<number, Running>;
  /** The run that has reserved it. */
  heldFor: number | null;
  /** How many of its latest attempts in a row it failed to launch. */
  faults: number;
  /** Set while it is quarantined. */
  trial: Trial | null;
}

export type WorkQueue = Queue<WorkerState>;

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
  /** These two also report a removal: what the state no longer holds is deleted. */
  queueChanged(id: string): void;
  workerChanged(name: string): void;
  start(run: Run, attempt: Attempt): void;
  stop(attempt: Attempt, graceMs: number): void;
  /** The attempt's result is recorded, so its worker can forget it. */
  settled(worker: string, id: AttemptId): void;
  /** These two change nothing that is stored, so they need not wait for a commit. */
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
  /** The worker that each reserving run holds, by run id. */
  readonly holds: Map<number, WorkerState>;
  readonly wakeups: Wakeups<WorkerState>;
  /** Remembered answers of `largestFor`, dropped when the fleet changes. */
  readonly largest: Map<string, Largest | null>;
  readonly scratch: ScratchAsks;
  readonly out: Outbox;
}

export function newState(out: Outbox): State {
  const wakeups = new Wakeups<WorkerState>();
  return {
    workers: new Map(),
    queues: new AmbientQueues(),
    lanes: new Lanes(wakeups),
    running: new Map(),
    holds: new Map(),
    wakeups,
    largest: new Map(),
    scratch: { lastTicket: 0, byLane: new Map() },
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

export function takesWork(worker: WorkerState): boolean {
  const { awaySince, draining, trial } = worker;
  return awaySince === null && !draining && (trial === null || trial.stage.kind === "open");
}

/** Ends a run's reservation, if it has one, so that its worker is offered to others. */
export function releaseHold(state: State, runId: number): void {
  const worker = state.holds.get(runId);
  if (worker === undefined) return;
  state.holds.delete(runId);
  worker.heldFor = null;
  state.wakeups.workerChanged(worker);
}
