/** What the scheduler knows of one worker. */
import type { MemoryTrace } from "../memory-trace.js";
import type { Labels } from "../queues/labels.js";
import type { MeasuredBy, MemorySample, Pauses, Room } from "./attempt.js";
import { ceilingMib } from "./resources.js";
import type { Assignment, Attempt, Run } from "./run.js";
import type { Settings } from "./settings.js";

/** An attempt that has not ended. It holds its place from when it is assigned. */
export interface Running {
  readonly run: Run;
  readonly attempt: Attempt;
  readonly worker: WorkerState;
  expectedEndAt: number | null;
  /** The latest, with the time at which it came. Absent until there is one. */
  sample?: MemorySample & { at: number };
  /** Its memory use at that sample. */
  usedMib: number;
  /** As of that sample. Absent until it has been paused. */
  pauses?: Pauses;
  /** It has yet to show what it uses. */
  isUnsettled: boolean;
  /** Its memory over the time for which it was not paused. Absent until it has been sampled. */
  course?: MemoryTrace;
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

/** A quarantined worker's next chance. It is not stored: a new server gives the chance at once. */
export interface Trial {
  stage: { kind: "pause"; endsAt: number } | { kind: "open" } | { kind: "running"; run: number };
  /** The length of the latest pause. */
  pauseMs: number;
  /** The fault may show only with some jobs, so the others have the first go. */
  failedJobs: Set<string>;
}

/** Of the workers that could take a run, the one with most memory and the one with most CPUs. */
export interface Largest {
  memory: WorkerState;
  cpus: WorkerState;
  /** The CPUs of all such workers together. */
  totalCpus: number;
}

/**
 * All that differs between a machine and a worker that stands for a cluster. `kindOf` gives a
 * worker's kind, and `kindFor` the kind that a run was submitted to.
 */
export interface WorkerKind {
  /**
   * Set where the worker has a scheduler of its own, which the server reaches through its executor.
   * snug does not share out such a worker's room, and a run is assigned until it begins there.
   */
  readonly ownQueue: OwnQueue | null;
  /** An attempt can use no more memory and CPUs than it was granted. */
  readonly holdsToGrant: boolean;
  /** A waiting run takes its later choices of labels as time passes. */
  readonly fallsBack: boolean;
  /** What messages call the largest machine that there is. */
  readonly largestName: string;
  /** The choice that a new run begins with, given the first that has a worker. */
  startingChoice(settings: Settings, served: number): number;
  /** The choice for a run that may have been cut short by where it ran. */
  safestChoice(choice: number): number;
  /** The room as far as such a run can have it. */
  roomFor(room: Room, settings: Settings): Room;
  /** Whether snug chose this time limit, and can choose a longer one. */
  mayRaiseTimeLimit(settings: Settings, limitMs: number, room: Room): boolean;
  /** The memory that a run gets while nothing is learned, in words. */
  describeDefault(settings: Settings): string;
}

/** A grant, and where its figures are from. */
export type Sized = Pick<Assignment, "grant" | "source" | "learnedRuns">;

export interface OwnQueue {
  /** What to ask for. Null if the run could never fit. */
  requestOf(run: Run, room: Room): Sized | null;
  /** Such a run is assigned only while the worker has fewer attempts than this. */
  mostAttempts(settings: Settings): number;
}

export function takesWork(worker: WorkerState): boolean {
  const { awaySince, draining, trial } = worker;
  return awaySince === null && !draining && (trial === null || trial.stage.kind === "open");
}

export function isParent({ hasChildren, waits }: Running): boolean {
  return hasChildren || waits > 0;
}

/** It is paused by hand, or soon will be. A cancel ends that, and a keeper may refuse. */
export function isFrozen({ run, worker, sample }: Running): boolean {
  const isWanted = run.spec.settings.held !== undefined && run.stage.kind === "running";
  return isWanted && worker.room.canFreeze === true && sample?.freeze !== "refused";
}

export function isPausedForRoom({ pauses }: Running): boolean {
  return pauses?.isPaused === true && !pauses.latest.at(-1)?.byHand;
}

/** A freeze has gone on since the latest sample, even if its worker is away. */
export function pausesAt({ pauses, sample }: Running, now: number): Pauses | undefined {
  const last = pauses?.latest.at(-1);
  if (!pauses?.isPaused || !last?.byHand) return pauses;
  const sinceMs = Math.max(0, now - (sample?.at ?? now));
  const latest = pauses.latest.with(-1, { ...last, durationMs: last.durationMs + sinceMs });
  return { ...pauses, totalMs: pauses.totalMs + sinceMs, latest };
}

export function unpausedMs({ attempt, pauses }: Running, now: number): number {
  return now - attempt.startedAt - (pauses?.totalMs ?? 0);
}

export function largestAlone(worker: WorkerState): Largest {
  return { memory: worker, cpus: worker, totalCpus: worker.room.capacity.cpus };
}

export function largestOf(workers: WorkerState[]): Largest | null {
  const [first] = workers;
  if (first === undefined) return null;
  const largest = { ...largestAlone(first), totalCpus: 0 };
  for (const worker of workers) {
    largest.totalCpus += worker.room.capacity.cpus;
    if (ceilingMib(worker.room) > ceilingMib(largest.memory.room)) largest.memory = worker;
    if (worker.room.capacity.cpus > largest.cpus.room.capacity.cpus) largest.cpus = worker;
  }
  return largest;
}
