import { CPU_SLACK, LEARN_RUNS } from "../percentile.js";
import type { Sample } from "../sample.js";
import { known, percentile } from "../statistics.js";

const SUSTAINED_PERCENTILE = 0.75;
/** A helper thread or a garbage collector adds about this much, and deserves no CPU of its own. */
const SUSTAINED_SLACK = 0.3;
const BUSY_SHARE = 0.6;

/**
 * The cores that a run kept busy. A run that is granted 4, peaks at 4 and averages 2.5 counts as 4.
 * Its threads may be set from its grant, so learning the mean would shrink the grant run after run.
 */
export function sustainedCpus(run: {
  meanCpus: number | null;
  peakCpus: number | null;
  grantedCpus: number | null;
}): number | null {
  const { meanCpus, peakCpus, grantedCpus } = run;
  if (meanCpus === null) return peakCpus;
  if (peakCpus === null || grantedCpus === null) return meanCpus;
  const filled = peakCpus >= grantedCpus * (1 - CPU_SLACK) && meanCpus >= grantedCpus * BUSY_SHARE;
  return filled ? Math.max(meanCpus, grantedCpus) : meanCpus;
}

export function learnCpus(samples: readonly Sample[]): { cpus: number | null; cpuRuns: number } {
  const readings = known(samples.slice(-LEARN_RUNS).map((sample) => sample.sustainedCpus));
  const busy = percentile(readings, SUSTAINED_PERCENTILE);
  const cpus = busy === null ? null : Math.max(1, Math.ceil(busy - SUSTAINED_SLACK));
  return { cpus, cpuRuns: readings.length };
}
