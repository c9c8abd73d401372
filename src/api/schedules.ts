/** Runs that the server submits by the clock. */
import type { JobRef, RunOptions, Submission } from "./submission.js";

export const OVERLAP_RULES = ["skip", "queue", "allow"] as const;
/** What a period does while the run of an earlier one has not ended. */
export type Overlap = (typeof OVERLAP_RULES)[number];

export const SCHEDULE_LIMITS = {
  schedules: 1000,
  patternLength: 200,
  zoneLength: 100,
  catchUp: 100,
  /** A schedule skips periods while this many of its runs have not ended. */
  openRuns: 100,
  periodsPerFill: 10_000,
} as const;

/** What is submitted for each period. */
export type PeriodRun = Pick<
  Submission,
  "job" | "commands" | "options" | "cwd" | "env" | "extra_env" | "umask" | "surroundings" | "stdin"
>;

export interface Timing {
  /** A cron pattern. */
  schedule: string;
  timezone: string;
  overlap: Overlap;
  /** How many of the periods that passed without a server are run, the newest ones. */
  catch_up: number;
}

export interface Schedule extends Timing {
  run: PeriodRun;
  /** The caller's name for this version, by which it can tell later that its own has changed. */
  revision: string;
}

/** A project's schedules become exactly these. */
export interface ApplyRequest {
  project: string;
  schedules: Schedule[];
}

export interface ScheduleView extends Timing {
  job: string;
  project: string;
  command: string[];
  revision: string;
  next_at: string | null;
  /** The latest period that came due, with its run or the reason that it has none. */
  last: { period: string; run: number | null; skipped: string | null } | null;
}

export interface Applied {
  schedules: ScheduleView[];
  /** The jobs that no longer have one. */
  removed: JobRef[];
}

export interface FillRequest {
  run: PeriodRun;
  timezone: string;
  /** RFC 3339 times, oldest first. */
  periods: string[];
  /** Also runs the periods that already have a run. */
  again?: boolean;
}

export interface Filled {
  /** Like `b7`; null if nothing was submitted. */
  batch: string | null;
  submitted: number;
  /** The periods that already had a run. */
  existing: { period: string; run: number }[];
}

/** Unless they may overlap, a job's periods run one at a time. Its own cap comes first. */
export function withOverlap(options: RunOptions | undefined, overlap: Overlap): RunOptions {
  return { ...options, max_running: options?.max_running ?? (overlap === "allow" ? undefined : 1) };
}
