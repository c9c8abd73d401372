import { MIB } from "../units.js";
import { learnCpus } from "./adaptive/cpus.js";
import {
  estimateMemory,
  fitMemory,
  type MemoryEstimate,
  type MemoryModel,
} from "./adaptive/memory-model.js";
import { bearingKill, type OpenKill } from "./adaptive/open-kills.js";
import { ADAPTIVE_TUNING, type AdaptiveTuning } from "./adaptive/tuning.js";
import type { RunFacts } from "./facts.js";
import { measuredRuns, type JobHistory } from "./history.js";
import { LEARN_RUNS, MEMORY_MARGIN, suggestByPercentile, type Suggestion } from "./percentile.js";
import type { SizingPolicy } from "./request.js";

/** What decided the memory figure. */
export type Basis =
  | { kind: "nothing" | "percentile" | "raise" | "held" | "doubtful" }
  | { kind: "model"; model: MemoryModel; estimate: MemoryEstimate };

/** The grant and its explanation are both made from this value, so they cannot disagree. */
export interface ReasonedSuggestion extends Suggestion {
  basis: Basis;
  /** Under the adaptive policy, the open kill that bears on the run, whether or not it decides. */
  kill?: OpenKill | null;
}

interface AdaptiveFit {
  tuning: AdaptiveTuning;
  model: MemoryModel | null;
  cpus: number | null;
  cpuRuns: number;
}

// A history is immutable, so a result can be cached under the history object itself.
const percentileCache = new WeakMap<JobHistory, ReasonedSuggestion>();
const adaptiveCache = new WeakMap<JobHistory, AdaptiveFit>();
const covering = new WeakMap<JobHistory, JobHistory>();

/** The history that a run is sized from. With `coversMapped`, its peaks include mapped files. */
export function historyFor(history: JobHistory, rules: { coversMapped?: boolean }): JobHistory {
  if (!rules.coversMapped) return history;
  let covered = covering.get(history);
  if (covered === undefined) {
    const samples = history.samples.map((sample) => ({
      ...sample,
      peakMemoryBytes: sample.peakMemoryBytes + (sample.peakMappedBytes ?? 0),
    }));
    covering.set(history, (covered = { ...history, samples }));
  }
  return covered;
}

/** What a policy suggests for a run that starts beside so many others, before any declared range. */
export function suggest(
  history: JobHistory,
  { policy, tuning = ADAPTIVE_TUNING }: { policy: SizingPolicy; tuning?: AdaptiveTuning },
  facts: RunFacts,
  beside = 0,
): ReasonedSuggestion {
  const suggestion =
    policy === "adaptive" ? byAdaptive(history, tuning, facts, beside) : byPercentile(history);
  const doubtfulMib = Math.ceil(((history.doubts[0]?.peakBytes ?? 0) / MIB) * MEMORY_MARGIN);
  const { memoryMib, basis } = suggestion;
  const exceeded = memoryMib !== null && basis.kind !== "held" && doubtfulMib > memoryMib;
  if (!exceeded) return suggestion;
  return { ...suggestion, memoryMib: doubtfulMib, raised: false, basis: { kind: "doubtful" } };
}

/** The adaptive policy's model of a job's memory. Null if no run has been measured. */
export function memoryModelOf(history: JobHistory): MemoryModel | null {
  return adaptiveFit(history, ADAPTIVE_TUNING).model;
}

function byPercentile(history: JobHistory): ReasonedSuggestion {
  const cached = percentileCache.get(history);
  if (cached !== undefined) return cached;
  const peaks = history.samples.slice(-LEARN_RUNS).reverse();
  const reasoned = withPercentileBasis(suggestByPercentile(peaks, history.raise?.mib ?? null));
  percentileCache.set(history, reasoned);
  return reasoned;
}

export function withPercentileBasis(suggestion: Suggestion): ReasonedSuggestion {
  const kind = suggestion.raised ? "raise" : "percentile";
  return { ...suggestion, basis: { kind: suggestion.memoryMib === null ? "nothing" : kind } };
}

function byAdaptive(
  history: JobHistory,
  tuning: AdaptiveTuning,
  facts: RunFacts,
  beside: number,
): ReasonedSuggestion {
  const { model, cpus, cpuRuns } = adaptiveFit(history, tuning);
  const runs = model?.samples.length ?? 0;
  const { memoryMib, basis } = memoryFromRuns(history, model, facts, beside);
  const fact = basis.kind === "model" ? basis.estimate.fact : null;
  const follows = fact?.kind === "amount" ? fact.trend.name : undefined;
  const kill = bearingKill(history.openKills, facts, follows);
  if (kill !== null && kill.mib > (memoryMib ?? 0)) {
    return {
      runs,
      cpuRuns,
      memoryMib: kill.mib,
      cpus,
      raised: true,
      basis: { kind: "raise" },
      kill,
    };
  }
  return { runs, cpuRuns, memoryMib, cpus, raised: false, basis, kill };
}

function memoryFromRuns(
  history: JobHistory,
  model: MemoryModel | null,
  facts: RunFacts,
  beside: number,
): { memoryMib: number | null; basis: Basis } {
  if (model === null) return { memoryMib: null, basis: { kind: "nothing" } };
  if (history.followedGrant !== null) {
    return { memoryMib: history.followedGrant.grantedMib, basis: { kind: "held" } };
  }
  const estimate = estimateMemory(model, facts, beside / (beside + measuredRuns(history)));
  return { memoryMib: Math.ceil(estimate.mib), basis: { kind: "model", model, estimate } };
}

function adaptiveFit(history: JobHistory, tuning: AdaptiveTuning): AdaptiveFit {
  const cached = adaptiveCache.get(history);
  if (cached?.tuning === tuning) return cached;
  const { cpus, cpuRuns } = learnCpus(history.samples);
  const fit = { tuning, model: fitMemory(history.samples, tuning), cpus, cpuRuns };
  adaptiveCache.set(history, fit);
  return fit;
}
