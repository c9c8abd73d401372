import { clamp } from "../../clamp.js";
import { MIB } from "../../units.js";
import type { Sample } from "../sample.js";
import { largest, percentile } from "../statistics.js";
import type { AdaptiveTuning } from "./tuning.js";

const MIB_MS_PER_GIB_HOUR = 1024 * 3_600_000;
const KILL_COST_EXPONENT = 0.4;
const MAX_KILL_COST = 600;
/** Shorter runs all count as this long, so that jitter in their timing moves no grant. */
const MIN_RUNTIME_MS = 10_000;
const UNKNOWN_RUNTIME_MS = 600_000;

/** A job's scale is its peak plus this, because small jobs vary more for their size. */
export const SCALE_OFFSET_MIB = 128;
/** The assumed spread of peaks after one run, as a share of the scale. After n runs it is 1/n². */
const PRIOR_SPREAD = 0.05;
const MIN_MARGIN = 1.002;
/** Headroom is at most this share of the scale. */
const MAX_HEADROOM = 0.5;

const MIN_PAD_MIB = 12;
const MAX_PAD_MIB = 48;
const PAD_MIB_PER_KILL_COST = 0.1;

/** What it takes to weigh headroom against kills for one job. */
export interface Pricing {
  killCost: number;
  tuning: AdaptiveTuning;
}

/** What some peaks come to. */
export interface Level {
  /** The largest of them plus headroom. */
  mib: number;
  peakMib: number;
  /** From their median to the largest. It is seldom needed, and the dearest part to work out. */
  spreadMib: () => number;
}

export type Cover = (peaksMib: number[]) => Level;

export function scaled({ mib, peakMib, spreadMib }: Level, factor: number): Level {
  return { mib: mib * factor, peakMib: peakMib * factor, spreadMib: () => spreadMib() * factor };
}

/** For how long a run counts as having held its memory. */
export function countedMs({ runtimeMs }: Sample): number {
  return Math.max(runtimeMs ?? UNKNOWN_RUNTIME_MS, MIN_RUNTIME_MS);
}

/**
 * The cost of one kill: 16 means that it is as bad as wasting the memory-time of 16 runs. A kill is
 * a nuisance for a job of any size, while headroom costs in proportion to the size. So light jobs
 * get ample headroom, and heavy ones, where nearly all the waste is, get little.
 */
export function killCostOf(samples: readonly Sample[], tuning: AdaptiveTuning): number {
  const totalMibMs = samples.reduce(
    (sum, sample) => sum + (sample.peakMemoryBytes / MIB) * countedMs(sample),
    0,
  );
  const gibHours = totalMibMs / samples.length / MIB_MS_PER_GIB_HOUR;
  return Math.min(tuning.killCost / gibHours ** KILL_COST_EXPONENT, MAX_KILL_COST);
}

/** Added to every figure, for the noise in measuring and in starting a program. */
export function padMib(killCost: number): number {
  return Math.min(MIN_PAD_MIB + killCost * PAD_MIB_PER_KILL_COST, MAX_PAD_MIB);
}

/**
 * The largest of these peaks plus headroom. Twenty peaks of 1000 MiB get almost no headroom, and
 * peaks from 400 to 1000 MiB get much. The headroom ends where one more MiB would waste as much as
 * it saves in kills.
 *
 * The chance of a kill comes from the largest few peaks. Their excess over the next peak is
 * modelled as exponential, and averaging over the unknown rate gives a Lomax distribution.
 *
 * `fitted` is how many of the peaks were used up in fitting a slope, and so say nothing about
 * spread.
 */
export function levelOf(
  peaksMib: readonly number[],
  fitted: number,
  { killCost, tuning }: Pricing,
): Level {
  const runs = peaksMib.length;
  const tailRuns = Math.min(runs - 1, Math.ceil(tuning.tailWidth * Math.cbrt(runs)));
  const tail = largest(peaksMib, tailRuns + 1);
  const top = tail[0] ?? 0;
  const threshold = tail.at(-1) ?? 0;
  const scale = top + SCALE_OFFSET_MIB;

  const priorExcess = (scale * PRIOR_SPREAD) / Math.max(1, runs - fitted) ** 2;
  const excess = tail.reduce((sum, peak) => sum + peak - threshold, priorExcess);
  const shape = tailRuns + tuning.priorRuns;
  const chanceOfTail = (tailRuns + 1) / (runs + 1);
  const savingAtThreshold = (killCost * scale * chanceOfTail * shape) / excess;
  const breakEven = threshold + excess * (savingAtThreshold ** (1 / (shape + 1)) - 1);

  return {
    mib: clamp(breakEven, top * MIN_MARGIN, top + MAX_HEADROOM * scale),
    peakMib: top,
    spreadMib: () => top - (percentile(peaksMib, 0.5) ?? top),
  };
}
