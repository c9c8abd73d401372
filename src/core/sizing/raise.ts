import { LEARN_RUNS } from "./percentile.js";

/** What a grant is multiplied by after it proved too small. */
export const RAISE_FACTOR = 1.5;

/** A floor on a job's memory, left by an out-of-memory kill. */
export interface Raise {
  mib: number;
  /** The run that was killed last. Run ids grow with submission. */
  runId: number;
  /** How many runs submitted after it have succeeded since. */
  laterSuccesses: number;
}

/**
 * What a raise does for the job's other runs. There is none to be had `at_maximum`, the declared
 * one, or `at_ceiling`, its worker's. It is `unused` by runs that do not ask for what was learned,
 * `too_early` before anything is, and `covered` once that is as large.
 */
export const RAISE_EFFECTS = [
  "raised",
  "at_maximum",
  "at_ceiling",
  "unused",
  "too_early",
  "covered",
] as const;

/** The raise after run `runId` was killed. An earlier, larger one stays, and the count restarts. */
export function raiseAfterKill(
  earlier: Raise | null,
  runId: number,
  grantedMib: number,
  capMib = Infinity,
): Raise {
  const mib = Math.min(Math.ceil(grantedMib * RAISE_FACTOR), capMib);
  return { mib: Math.max(mib, earlier?.mib ?? 0), runId, laterSuccesses: 0 };
}

/** Counts newly succeeded runs against a raise. Null once `LEARN_RUNS` later ones have. */
export function expireRaised(
  raise: Raise | null,
  succeededRunIds: readonly number[],
): Raise | null {
  if (raise === null) return null;
  const later = succeededRunIds.filter((runId) => runId > raise.runId).length;
  const laterSuccesses = raise.laterSuccesses + later;
  return laterSuccesses >= LEARN_RUNS ? null : { ...raise, laterSuccesses };
}
