import { clamp } from "../clamp.js";
import { MIB } from "../units.js";
import { AUTO, type ResourceRequest } from "./request.js";
import { known, percentile } from "./statistics.js";

export { percentile };

/** How many of the latest measured runs count, and how many later successes end a raise. */
export const LEARN_RUNS = 20;
/** With fewer runs there is no recommendation. */
export const MIN_RUNS = 3;
export const MEMORY_PERCENTILE = 0.95;
export const MEMORY_MARGIN = 1.15;
export const MEMORY_STEP_MB = 256;
/** Lower than memory's, because a run short of CPUs is only slower. */
export const CPU_PERCENTILE = 0.9;
/** What sampling may add to a reading: 2.05 cores asks for 2 CPUs. */
export const CPU_SLACK = 0.1;

/** One successful run's peaks; null where not measured. */
export interface RunPeaks {
  peakMemoryBytes: number | null;
  peakCpus: number | null;
}

/** What a job asks for. A resource left out has no request. */
export interface DeclaredRequest {
  cpus?: ResourceRequest;
  memory?: ResourceRequest;
}

/** The end of the declared range that moved a figure, if one did. */
export type ClampedEnd = "min" | "max" | null;

/** What runs suggest, before any declared range is applied. Null where they suggest nothing. */
export interface Suggestion {
  /** The runs with a memory peak that it rests on. */
  runs: number;
  /** Those of them with a CPU reading. */
  cpuRuns: number;
  memoryMib: number | null;
  cpus: number | null;
  /** Whether the memory comes from a raise after a kill, which exceeded what the peaks suggest. */
  raised: boolean;
}

/** A suggestion kept within the declared request. */
export interface Recommendation extends Suggestion {
  clamped: { memory: ClampedEnd; cpus: ClampedEnd };
}

/** The percentile rule: the request that `peaks`, latest first, suggest within `declared`. */
export function recommend(
  peaks: readonly RunPeaks[],
  raisedMib: number | null = null,
  declared: DeclaredRequest = {},
): Recommendation {
  return clampToDeclared(suggestByPercentile(peaks, raisedMib), declared);
}

export function suggestByPercentile(
  peaks: readonly RunPeaks[],
  raisedMib: number | null,
): Suggestion {
  const measured = peaks.filter((run) => run.peakMemoryBytes !== null).slice(0, LEARN_RUNS);
  const cores = known(measured.map((run) => run.peakCpus));
  const runs = measured.length;
  const cpuRuns = cores.length;
  const bytes = percentile(known(measured.map((run) => run.peakMemoryBytes)), MEMORY_PERCENTILE);
  if (bytes === null || runs < MIN_RUNS) {
    return { runs, cpuRuns, memoryMib: null, cpus: null, raised: false };
  }
  const steps = Math.max(1, Math.ceil(((bytes / MIB) * MEMORY_MARGIN) / MEMORY_STEP_MB));
  const fromPeaksMib = steps * MEMORY_STEP_MB;
  const memoryMib = Math.max(fromPeaksMib, raisedMib ?? 0);
  const cpus = cpuRuns < MIN_RUNS ? null : cpusFor(cores);
  return { runs, cpuRuns, memoryMib, cpus, raised: memoryMib > fromPeaksMib };
}

/** The whole CPUs that cover most of these readings. */
export function cpusFor(cores: readonly number[]): number | null {
  const busy = percentile(cores, CPU_PERCENTILE);
  return busy === null ? null : Math.max(1, Math.ceil(busy - CPU_SLACK));
}

export function clampToDeclared(suggestion: Suggestion, declared: DeclaredRequest): Recommendation {
  const memory = clampAmount(suggestion.memoryMib, declared.memory ?? AUTO);
  const cpus = clampAmount(suggestion.cpus, declared.cpus ?? AUTO);
  return {
    runs: suggestion.runs,
    cpuRuns: suggestion.cpuRuns,
    memoryMib: memory.amount,
    cpus: cpus.amount,
    raised: suggestion.raised,
    clamped: { memory: memory.end, cpus: cpus.end },
  };
}

/** MiB as GB, rounded half up to a hundredth: `3.25`, `3.5`, `4`. */
export function memoryGbText(mib: number): string {
  return String(Math.round((mib * 100) / 1024) / 100);
}

function clampAmount(
  wanted: number | null,
  request: ResourceRequest,
): { amount: number | null; end: ClampedEnd } {
  if (wanted === null) return { amount: null, end: null };
  const amount = clamp(wanted, request.kind === "range" ? request.min : 0, request.max ?? Infinity);
  if (amount === wanted) return { amount, end: null };
  return { amount, end: amount > wanted ? "min" : "max" };
}
