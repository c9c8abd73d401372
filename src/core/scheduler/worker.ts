/** What the scheduler knows of one worker. */
import type { Labels } from "../queues/labels.js";
import type { MeasuredBy, Room } from "./attempt.js";
import { ceilingMib } from "./resources.js";
import type { Attempt, Run } from "./run.js";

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
  /** Those of all such workers together. */
  totalCpus: number;
}

export function takesWork(worker: WorkerState): boolean {
  const { awaySince, draining, trial } = worker;
  return awaySince === null && !draining && (trial === null || trial.stage.kind === "open");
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
