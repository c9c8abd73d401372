import type { RunFacts } from "./facts.js";

/** What is kept of a successful run whose peak memory can be trusted. Null is not measured. */
export interface Sample extends RunFacts {
  peakMemoryBytes: number;
  /** Pages of mapped files, which are no part of that peak. Absent if there were few. */
  peakMappedBytes?: number;
  peakCpus: number | null;
  /** The cores that it kept busy, as opposed to touching in a burst. */
  sustainedCpus: number | null;
  runtimeMs: number | null;
  grantedMemoryMib: number | null;
}

/** How many samples a job keeps, all of which the adaptive policy learns from. */
export const ADAPTIVE_RUNS = 50;

/** The latest `most` of a list, with one more at its end. */
export function appendBounded<T>(list: readonly T[], item: T, most: number): T[] {
  const kept = list.slice(Math.max(0, list.length + 1 - most));
  kept.push(item);
  return kept;
}
