/** How long a run may take at worst, and so how long a worker that will leave must stay for it. */
import { valuesOf, type Labels } from "../queues/labels.js";
import { expectedRuntimeMs } from "../sizing/runtime.js";
import type { Run } from "./run.js";

/** A worker with this label leaves at that Unix time, in milliseconds. */
export const LEAVES_AT_LABEL = "leaves_at";

/** A learned limit is this many times the longest recent runtime, or the one that timed out. */
export const TIME_FACTOR = 2;

/** The time that a worker must have left to take a run. It is 0 while nothing is known. */
export function stayMs(run: Run): number {
  const { timeoutMs } = run.spec.settings;
  const learnedMs = longestRuntimeMs(run);
  if (learnedMs === null) return timeoutMs ?? 0;
  return Math.min(Math.ceil(TIME_FACTOR * learnedMs), timeoutMs ?? Infinity);
}

/** Null for a worker that stays. */
export function leavesAt(labels: Labels): number | null {
  return Number(valuesOf(labels, LEAVES_AT_LABEL)[0]) || null;
}

export function longestRuntimeMs({ job, inputBytes }: Run): number | null {
  const expectedMs = expectedRuntimeMs(job.history, inputBytes);
  if (expectedMs === null) return null;
  return Math.max(expectedMs, ...job.history.timings.map(({ runtimeMs }) => runtimeMs));
}
