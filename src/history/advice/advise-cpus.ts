import { clamp } from "../../core/clamp.js";
import { CPU_PERCENTILE } from "../../core/sizing/percentile.js";
import { MAX_CPUS } from "../../core/sizing/request.js";
import { advisedSeconds } from "./advise-time.js";
import { isBrief } from "./doubtful-peak.js";
import type { JobUsage } from "./job-usage.js";

/** Fewer CPUs make runs longer, so there is a figure only where a time limit can allow for that. */
export function advisedCpus(usage: JobUsage): number | null {
  const { longestSeconds, longestLoadedSeconds } = usage;
  const isLongestUnknown = longestSeconds > longestLoadedSeconds && !isBrief(longestSeconds);
  const cpus = usage.parallel || isLongestUnknown ? null : cpusFor(usage.cpuNeeds.entries());
  if (cpus === null) return null;
  const seconds = advisedSeconds(usage, cpus);
  return seconds !== null && usage.mostUnseenCpuSeconds / cpus <= seconds ? cpus : null;
}

/** A run short of CPUs is only slower, so the advice need not cover the busiest. */
function cpusFor(runsByNeed: [cpus: number, runs: number][]): number | null {
  const runs = runsByNeed.reduce((sum, [, some]) => sum + some, 0);
  let covered = 0;
  for (const [cpus, some] of runsByNeed.toSorted(([a], [b]) => a - b)) {
    covered += some;
    if (covered / runs >= CPU_PERCENTILE) return clamp(cpus, 1, MAX_CPUS);
  }
  return null;
}
