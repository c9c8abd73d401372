import type { Labels } from "../queues/labels.js";
import type { JobHistory } from "../sizing/history.js";
import type { SizingRules } from "../sizing/size-run.js";
import type { ScratchSettings, ScratchUse } from "../inodes/scratch.js";
import type { Surroundings } from "../surroundings.js";
import type { AttemptId, Leftover, Outcome, Resources, Usage } from "./attempt.js";

export type RunState = "waiting" | "running" | "succeeded" | "failed" | "cancelled";
export type EndState = Exclude<RunState, "waiting" | "running">;
export type EndCounts = Record<EndState, number>;
export type RequestSource = "declared" | "learned" | "default";

/** How a submitter reads a run's output, which decides how much is kept and whether it may retry. */
export type OutputMode =
  /** Nobody reads along; logs are kept up to their cap. */
  | "kept"
  /** Read live and whole by a client that can cope with a retry: a terminal or a regular file. */
  | "live"
  /** Read live and whole into a pipe, so the first byte of stdout ends retries. */
  | "piped"
  /** Spooled whole, and read after the last attempt. */
  | "held";

export interface Job {
  readonly id: string;
  readonly project: string;
  readonly name: string;
  history: JobHistory;
  /** Those of its latest submission. */
  rules: SizingRules;
  running: number;
}

/** Labels that a run requires once it has waited this long. The first choice is after 0. */
export interface Choice {
  labels: Labels;
  afterMs: number;
}

/** What a run asks of Slurm, besides its size. */
export interface SlurmRequest {
  /** Null for the cluster's default. */
  partition: string | null;
  account: string | null;
  qos: string | null;
  flags: string[];
  memPerCpu: boolean;
  maxInFlight: number;
  /** The most pilots that such runs share; 0 for none. */
  pilots: number;
  learnTimeout: boolean;
}

/** The choices of a run on Slurm: its partition, and then its pilots if it has any. */
export const OWN_JOB = 0;
export const IN_PILOTS = 1;

/** Where a waiting client serves a run's input, and the size of the terminal if it has one. */
export interface Relay {
  socket: string;
  terminal?: { rows: number; columns: number };
}

/** The process that reads a run's output. Within one boot, a pid and a start name it. */
export interface Reader {
  boot: string;
  pid: number;
  start: string;
}

/** The absolute paths that belong to one run alone. */
export interface RunFiles {
  stdout?: string;
  stderr?: string;
  creates?: string[];
}

/** What a submission settles for its runs. It is plain data, stored once for all that share it. */
export interface Settings {
  rules: SizingRules;
  gpus: number;
  choices: [Choice, ...Choice[]];
  /** Absent for a run on snug's own workers. */
  slurm?: SlurmRequest;
  /** It fails unless it starts within this time. */
  expireMs: number | null;
  cancelOnDisconnect: boolean;
  /** It starts in an empty directory of its own, not in `cwd`. */
  inScratch: boolean;
  /** Absent for a run without `--scratch`. */
  scratch?: ScratchSettings;
  /** It came without an environment, so even on the server's machine it gets its worker's. */
  workerEnv: boolean;
  /** The variables given by name, which it gets whichever environment it runs in. */
  extraEnv: Record<string, string>;
  strict: boolean;
  memoryMargin: number;
  priority: number;
  timeoutMs: number | null;
  graceMs: number;
  retries: number;
  rerun: boolean;
  maxRunning: number | null;
  /** This many are to run at once, sharing the CPUs if there are fewer. */
  atOnce?: number;
  oomExitCodes: number[];
  oomPatterns: string[];
  output: OutputMode;
  reader?: Reader;
  cwd: string;
  umask: number;
  /** Absent if the submitter sent none, so that its worker's hold. */
  surroundings?: Surroundings;
  stdinPath: string | null;
  relay?: Relay;
  after: number[];
  /** A tied child is waited for by its parent, and ends with it. */
  parent: { run: number; tied: boolean } | null;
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

export function isEnd(state: RunState): state is EndState {
  return state !== "waiting" && state !== "running";
}

/** Whether it has ended without success, so that it may be retried and holds up its dependants. */
export function hasFallenShort({ state }: Pick<Run, "state">): boolean {
  return state === "failed" || state === "cancelled";
}

export function sumOf({ succeeded, failed, cancelled }: EndCounts): number {
  return succeeded + failed + cancelled;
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
