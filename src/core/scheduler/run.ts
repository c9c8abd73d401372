import type { Labels } from "../queues/labels.js";
import type { JobHistory } from "../sizing/history.js";
import type { SizingRules } from "../sizing/size-run.js";
import type { ScratchUse } from "../inodes/scratch.js";
import { isEnd, type Outcome, type RunState } from "../states.js";
import type { AttemptId, Leftover, Resources, Usage } from "./attempt.js";
import { OWN_JOB, type Settings } from "./settings.js";

export type RequestSource = "declared" | "learned" | "default";

export interface Job {
  readonly id: string;
  readonly project: string;
  readonly name: string;
  history: JobHistory;
  /** Those of its latest submission. */
  rules: SizingRules;
  running: number;
}

/** The absolute paths that belong to one run alone. */
export interface RunFiles {
  stdout?: string;
  stderr?: string;
  creates?: string[];
}

export interface Environment {
  readonly id: string;
  readonly variables: Readonly<Record<string, string>>;
}

export interface Spec {
  readonly id: string;
  readonly settings: Readonly<Settings>;
  readonly environment: Environment;
}

export interface Batch {
  readonly id: number;
  readonly maxFailures: number | null;
  /** Counted only under a limit. */
  failures: number;
}

/** What a run has used of each budget for starting again. */
export interface Spent {
  failures: number;
  memoryKills: number;
  /** Kills to make room for others, and launches that a worker failed at. */
  displaced: number;
  lost: number;
  /** Time limits that snug itself had chosen. */
  timeouts: number;
}

export const NOTHING_SPENT: Readonly<Spent> = {
  failures: 0,
  memoryKills: 0,
  displaced: 0,
  lost: 0,
  timeouts: 0,
};

export interface Run {
  readonly id: number;
  readonly job: Job;
  readonly batch: Batch | null;
  readonly argv: string[];
  readonly inputBytes: number | null;
  readonly files?: RunFiles;
  readonly submittedAt: number;
  spec: Spec;
  state: RunState;
  /** Which of its choices of labels it requires now. */
  choice: number;
  /** Set while no worker at hand could take its latest fallback: when to look again. */
  chooseAgainAt?: number;
  /** It waits for other runs to succeed. */
  blocked: boolean;
  /** A cancel was accepted, and its attempt is being stopped. */
  cancelling: boolean;
  /** The least memory for its next attempt, after a kill. */
  floorMib: number;
  spent: Readonly<Spent>;
  attempts: Attempt[];
  exitCode: number | null;
  message: string | null;
  endedAt: number | null;
}

/** What is decided when an attempt starts. */
export interface Assignment {
  worker: string;
  grant: Resources;
  gpuDevices: string[];
  source: RequestSource;
  /** How many runs a learned request is from. */
  learnedRuns: number;
  /** The CPUs that its threads may count on, where a batch leaves some spare. It is not stored. */
  threads?: number;
  /** Names the inodes that its worker has reserved for it. It is not stored. */
  scratchTicket?: number;
}

export interface Attempt extends Assignment {
  readonly id: AttemptId;
  startedAt: number;
  /** The Slurm job that it ran as, and that job's node. */
  slurmJob?: { id: string; node: string };
  result: AttemptResult | null;
}

export interface AttemptResult {
  outcome: Outcome;
  exitCode: number | null;
  signal: number | null;
  message: string | null;
  endedAt: number;
  usage: Usage;
  grownToMib: number | null;
  stdoutBytes: number;
  stderrBytes: number;
  outputLost: boolean;
  notices?: string[];
  leftovers?: Leftover[];
  scratch?: ScratchUse;
}

export type NewRun = Pick<
  Run,
  | "id"
  | "job"
  | "batch"
  | "argv"
  | "inputBytes"
  | "files"
  | "submittedAt"
  | "spec"
  | "choice"
  | "blocked"
>;

export function newRun(given: NewRun): Run {
  return {
    id: given.id,
    job: given.job,
    batch: given.batch,
    argv: given.argv,
    inputBytes: given.inputBytes,
    files: given.files,
    submittedAt: given.submittedAt,
    spec: given.spec,
    state: "waiting",
    choice: given.choice,
    blocked: given.blocked,
    cancelling: false,
    floorMib: 0,
    spent: NOTHING_SPENT,
    attempts: [],
    exitCode: null,
    message: null,
    endedAt: null,
  };
}

export function labelsOf(run: Pick<Run, "spec" | "choice">): Labels {
  const { choices } = run.spec.settings;
  return (choices[run.choice] ?? choices[0]).labels;
}

export function hasEnded(run: Pick<Run, "state">): boolean {
  return isEnd(run.state);
}

/** Whether it has ended without success, so that it may be retried and holds up its dependants. */
export function hasFallenShort({ state }: Pick<Run, "state">): boolean {
  return state === "failed" || state === "cancelled";
}

/** Whether it waits for nothing but room. */
export function isReady(run: Run): boolean {
  return run.state === "waiting" && !run.blocked && queuedAttempt(run) === undefined;
}

/** The attempt of a waiting run that is with Slurm, and has yet to begin there. */
export function queuedAttempt(run: Run): Attempt | undefined {
  const latest = run.attempts.at(-1);
  return run.state === "waiting" && latest?.result === null ? latest : undefined;
}

export function hasOwnSlurmJob(run: Run): boolean {
  return run.spec.settings.slurm !== undefined && run.choice === OWN_JOB;
}

/** Whether its memory grant is only a guess, which it may outgrow. */
export function mayGrow(run: Run): boolean {
  const { rules, strict } = run.spec.settings;
  return rules.memory.kind === "auto" && !strict && !hasOwnSlurmJob(run);
}

export function isHalted(batch: Batch): boolean {
  return batch.maxFailures !== null && batch.failures >= batch.maxFailures;
}
