/** Runs that the server submits by the clock. */
import type { z } from "zod";
import type * as schemas from "./schemas/schedules.js";
import type { RunOptions, Submission } from "./submission.js";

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

export type Timing = z.infer<typeof schemas.timing>;
export type Schedule = z.infer<typeof schemas.schedule>;
/** A project's schedules become exactly these. */
export type ApplyRequest = z.infer<typeof schemas.applyRequest>;
export type ScheduleView = z.infer<typeof schemas.view>;
export type Applied = z.infer<typeof schemas.applied>;
export type FillRequest = z.infer<typeof schemas.fillRequest>;
export type Filled = z.infer<typeof schemas.filled>;

/** Unless they may overlap, a job's periods run one at a time. Its own cap comes first. */
export function withOverlap(options: RunOptions | undefined, overlap: Overlap): RunOptions {
  return { ...options, max_running: options?.max_running ?? (overlap === "allow" ? undefined : 1) };
}
