import { MIB } from "../../units.js";
import type { Sample } from "../sample.js";
import { largest } from "../statistics.js";
import { countedMs, levelOf, type Level, type Pricing } from "./headroom.js";

const RUNS_PER_OUTLIER = 8;
/** A run far above its grant holds about this many times its peak in attempts that fail. */
const RETRY_PEAKS = 2;

export interface Trimmed {
  level: Level;
  outliers: number;
}

/**
 * One figure that leaves out the few largest peaks, or null if it costs less to cover them. With
 * one peak of 30 GB among 49 of 10 GB, a kill in every 50 runs is cheaper than 30 GB for each.
 */
export function trimOutliers(
  samples: readonly Sample[],
  flat: Level,
  pricing: Pricing,
): Trimmed | null {
  const runs = samples.length;
  const most = Math.floor(runs / RUNS_PER_OUTLIER);
  const peaksMib = samples.map((sample) => sample.peakMemoryBytes / MIB);
  // For most jobs, not even the least that could be left would pay for one kill.
  const leastLeftMib = largest(peaksMib, most + 1).at(-1) ?? 0;
  if (leastLeftMib * (1 + (pricing.killCost + RETRY_PEAKS) / runs) >= flat.mib) return null;
  const totalMs = samples.reduce((sum, sample) => sum + countedMs(sample), 0);
  const kept = [...peaksMib];
  let trimmed: Trimmed | null = null;
  let leastMib = flat.mib;
  let retriesMib = 0;
  for (let outliers = 1; outliers <= most; outliers++) {
    const peakMib = Math.max(...kept);
    const outlier = samples[peaksMib.lastIndexOf(peakMib)];
    // The latest run may be the first of a new, larger kind.
    if (outlier === undefined || outlier === samples.at(-1)) break;
    kept.splice(kept.indexOf(peakMib), 1);
    retriesMib += RETRY_PEAKS * peakMib * Math.max(countedMs(outlier) / totalMs, 1 / runs);
    const level = levelOf(kept, 0, pricing);
    const costMib = level.mib * (1 + (pricing.killCost * outliers) / runs) + retriesMib;
    if (costMib >= leastMib) continue;
    leastMib = costMib;
    trimmed = { level, outliers };
  }
  return trimmed;
}
