/** A job's running totals, from which waste and savings are read without looking at any run. */
import { MIB } from "../units.js";
import { LEARN_RUNS } from "./percentile.js";
import type { ResourceRequest } from "./request.js";
import { appendBounded } from "./sample.js";

/** What a job would ask for without snug: its latest declared or imported request. */
export interface Baseline {
  mib: number;
  source: "declared" | "imported";
}

export interface Sums {
  attempts: number;
  memoryKills: number;
  /** These two cover the attempts whose peak was measured. */
  grantedMibMs: number;
  unusedMibMs: number;
  /** Null until an attempt that snug sized had a baseline to compare with. It may be negative. */
  savedMibMs: number | null;
}

export interface JobTotals extends Sums {
  baseline: Baseline | null;
  /** The last runs to have had an attempt end, oldest first. */
  recentRuns: number[];
}

export interface EndedAttempt {
  runId: number;
  request: ResourceRequest;
  /** Another tool's figure, which is what the run would get without snug. */
  guessMib?: number;
  grantedMib: number;
  peakBytes: number | null;
  durationMs: number;
  killedForMemory: boolean;
}

export const NO_TOTALS: Readonly<JobTotals> = {
  attempts: 0,
  memoryKills: 0,
  grantedMibMs: 0,
  unusedMibMs: 0,
  savedMibMs: null,
  baseline: null,
  recentRuns: [],
};

export function addAttempt(totals: JobTotals, attempt: EndedAttempt): JobTotals {
  const { request, grantedMib, durationMs, runId } = attempt;
  const peakMib = attempt.peakBytes === null ? null : attempt.peakBytes / MIB;
  const measuredMs = peakMib === null ? 0 : durationMs;
  const declaredMib = request.kind === "range" ? request.min : attempt.guessMib;
  const baseline: Baseline | null =
    declaredMib === undefined ? totals.baseline : { mib: declaredMib, source: "declared" };
  const saved = savedMibMs(baseline, attempt);
  const otherRuns = totals.recentRuns.filter((id) => id !== runId);
  return {
    attempts: totals.attempts + 1,
    memoryKills: totals.memoryKills + Number(attempt.killedForMemory),
    grantedMibMs: totals.grantedMibMs + grantedMib * measuredMs,
    unusedMibMs: totals.unusedMibMs + Math.max(0, grantedMib - (peakMib ?? 0)) * measuredMs,
    savedMibMs: saved === null ? totals.savedMibMs : (totals.savedMibMs ?? 0) + saved,
    baseline,
    recentRuns: appendBounded(otherRuns, runId, LEARN_RUNS),
  };
}

/**
 * With a baseline of 8 GB, an attempt that held 3 GB saves 5 GB for its duration. If it was killed
 * for memory, it saves nothing and its 3 GB count as a loss.
 */
function savedMibMs(baseline: Baseline | null, attempt: EndedAttempt): number | null {
  if (baseline === null || attempt.request.kind !== "auto") return null;
  const heldMib = Math.max(attempt.grantedMib, (attempt.peakBytes ?? 0) / MIB);
  const insteadMib = attempt.killedForMemory ? 0 : baseline.mib;
  return (insteadMib - heldMib) * attempt.durationMs;
}
