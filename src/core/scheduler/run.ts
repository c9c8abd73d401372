import type { ScratchUse } from "../inodes/scratch.js";
import type { Labels } from "../queues/labels.js";
import type { Amounts } from "../sizing/facts.js";
import type { JobHistory } from "../sizing/history.js";
import type { SizingRules } from "../sizing/size-run.js";
import type { EndState, Outcome, RunState } from "../states.js";
import type { AttemptId, Leftover, Pauses, Resources, Usage } from "./attempt.js";
import type { Settings } from "./settings.js";

export type RequestSource = "declared" | "learned" | "default";

export interface Job {
  readonly id: string;
  readonly project: string;
  readonly name: string;
  history: JobHistory;
  /** The rules of its latest submission. */
  rules: SizingRules;
  running: number;
  /** Those of them that are in no batch. */
  runningSingly?: number;
  /** The most that an attempt has used since none was running. It is not stored. */
  shownMib?: number;
  /** How many attempts have exited within their grant. It is not stored. */
  endedInGrant?: number;
}

/** The absolute paths that belong to one run alone. */
export interface RunFiles {
  /** These two replace those of its settings, so that a batch still shares one spec. */
  cwd?: string;
  stdin?: string;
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

/** Where a party stands among the others. */
export interface Turn {
  /** Fewest go first, so that a batch of short runs keeps its share beside one of long runs. */
  running: number;
  /** Rises each time that a party arrives, or an attempt begins or ends. The lowest goes first. */
  stamp: number;
}

export interface Batch {
  readonly id: number;
  readonly maxFailures: number | null;
  /** Counted only when `maxFailures` is set. */
  failures: number;
  /** It is not stored. */
  turn?: Turn;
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

/** Where a run truly stands. Users and the store see the coarser state that `stateOf` gives. */
export type RunStage =
  /** It waits for other runs, or is held. */
  | { readonly kind: "blocked" }
  /** It waits for nothing but room. */
  | { readonly kind: "ready" }
  /** A worker has its attempt, and has yet to begin it. */
  | { readonly kind: "assigned" }
  | { readonly kind: "running" }
  /** A cancel was accepted, and its attempt is being stopped. */
  | { readonly kind: "cancelling"; readonly from: "assigned" | "running" }
  | Readonly<RunEnd>;

export interface RunEnd {
  kind: "ended";
  state: EndState;
  exitCode: number | null;
  at: number;
  /** It was blocked, and a retry would be too. */
  stillBlocked: boolean;
}

/** A million waiting runs share these. */
export const BLOCKED: RunStage = { kind: "blocked" };
export const READY: RunStage = { kind: "ready" };

/**
 * Where a command takes its slot: an index in `argv`, and the offset of a `{%}` in that argument.
 * Any other `{%}` came with a value, and stays text.
 */
export type SlotPlace = [argument: number, offset: number];

export interface Run {
  readonly id: number;
  readonly job: Job;
  readonly batch: Batch | null;
  readonly argv: string[];
  readonly slotPlaces?: SlotPlace[];
  readonly inputBytes: number | null;
  /** The sizes of the files that its command named when it was submitted. */
  readonly foundBytes?: Amounts;
  /** What other jobs had used on its sample when it was submitted. It is not stored. */
  earlierSteps?: Amounts;
  readonly files?: RunFiles;
  readonly submittedAt: number;
  spec: Spec;
  stage: RunStage;
  /** Which of its choices of labels it requires now. */
  choice: number;
  /** Set while no worker at hand could take its latest fallback: when to look again. */
  chooseAgainAt?: number;
  /** The least memory for its next attempt, after a kill. */
  floorMib: number;
  spent: Readonly<Spent>;
  attempts: Attempt[];
  /** Why it has ended as it did, or is being cancelled. */
  message: string | null;
}

/** What is decided when an attempt starts. */
export interface Assignment {
  worker: string;
  grant: Resources;
  gpuDevices: string[];
  /** Given only where its command takes one. */
  slot?: number;
  source: RequestSource;
  /** How many runs a learned request is from. */
  learnedRuns: number;
  /** The CPUs that its threads may count on, where a batch leaves some spare. It is not stored. */
  threads?: number;
  /** Not all needs fit beside it, so it counts on the others' present use. It is not stored. */
  overlaps?: boolean;
  /** Names the inodes that its worker has reserved for it. It is not stored. */
  scratchTicket?: number;
}

export interface Attempt extends Assignment {
  readonly id: AttemptId;
  startedAt: number;
  /** The job that it ran as in its worker's own queue, and that job's node. */
  queueJob?: { id: string; node: string };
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
  pauses?: Pauses;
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
  | "slotPlaces"
  | "inputBytes"
  | "foundBytes"
  | "files"
  | "submittedAt"
  | "spec"
  | "choice"
  | "stage"
>;

export function newRun(given: NewRun): Run {
  return {
    id: given.id,
    job: given.job,
    batch: given.batch,
    argv: given.argv,
    slotPlaces: given.slotPlaces,
    inputBytes: given.inputBytes,
    foundBytes: given.foundBytes,
    files: given.files,
    submittedAt: given.submittedAt,
    spec: given.spec,
    stage: given.stage,
    choice: given.choice,
    floorMib: 0,
    spent: NOTHING_SPENT,
    attempts: [],
    message: null,
  };
}

export function labelsOf(run: Pick<Run, "spec" | "choice">): Labels {
  const { choices } = run.spec.settings;
  return (choices[run.choice] ?? choices[0]).labels;
}

export function cwdOf({ files, spec }: Run): string {
  return files?.cwd ?? spec.settings.cwd;
}

export function stdinOf({ files, spec }: Run): string | null {
  return files?.stdin ?? spec.settings.stdinPath;
}

export function stateOf({ stage }: Run): RunState {
  switch (stage.kind) {
    case "blocked":
    case "ready":
    case "assigned":
      return "waiting";
    case "running":
      return "running";
    case "cancelling":
      return stage.from === "assigned" ? "waiting" : "running";
    case "ended":
      return stage.state;
  }
}

export function endOf({ stage }: Run): RunEnd | null {
  return stage.kind === "ended" ? stage : null;
}

export function hasEnded(run: Run): boolean {
  return run.stage.kind === "ended";
}

/** Whether it waits for other runs or is held, even if it has been cancelled meanwhile. */
export function isBlocked({ stage }: Run): boolean {
  return stage.kind === "ended" ? stage.stillBlocked : stage.kind === "blocked";
}

/** Whether a worker has its latest attempt and has not begun it, even if that is being cancelled. */
export function isAssigned({ stage }: Run): boolean {
  return (stage.kind === "cancelling" ? stage.from : stage.kind) === "assigned";
}

export function awaitsFirstAttempt(run: Run): boolean {
  return run.attempts.length === 0 && !hasEnded(run);
}

export function isHalted(batch: Batch): boolean {
  return batch.maxFailures !== null && batch.failures >= batch.maxFailures;
}

/** How long an attempt has run by `endedAt`. The time for which it was paused does not count. */
export function runtimeMsOf(
  { startedAt }: Attempt,
  { endedAt, pauses }: Pick<AttemptResult, "endedAt" | "pauses">,
): number {
  return Math.max(0, endedAt - startedAt - (pauses?.totalMs ?? 0));
}
