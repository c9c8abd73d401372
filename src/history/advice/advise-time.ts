import { TIME_FACTOR } from "../../core/scheduler/time-limit.js";
import type { JobUsage } from "./job-usage.js";

const MINUTE = 60;
const HOUR = 3600;
/** A limit also has to hold what a runtime leaves out, such as staging files and pulling an image. */
const LEAST_SPARE_SECONDS = 10 * MINUTE;
/** Cutting a limit below this gains little in a queue, and one slow disk would then kill a run. */
const LEAST_CUT_SECONDS = HOUR;
/** A limit that left this much above the slowest run is enough. */
const LEAST_FACTOR = 1.25;

/** A limit for a job on `cpus`. Null if none of its runs succeeded, or one took an unknown time. */
export function advisedSeconds(usage: JobUsage, cpus: number | null): number | null {
  const { failures } = usage;
  const hasUntimedOut = failures.timeOuts > 0 && failures.timedOutAtSeconds === null;
  if (usage.longestSuccessSeconds === null || usage.hasUntimedRun || hasUntimedOut) return null;
  const longest = Math.max(usage.longestSeconds, failures.timedOutAtSeconds ?? 0);
  // On fewer CPUs a run takes at worst its old time, plus its CPU time shared among them.
  const slowest =
    cpus !== null && cpus < usage.mostCpus ? longest + usage.mostCpuSeconds / cpus : longest;
  const requested = usage.timeRequests.commonest();
  const least = Math.min(requested ?? Infinity, LEAST_CUT_SECONDS);
  const advised = roundUp(
    Math.max(longest * TIME_FACTOR, slowest * LEAST_FACTOR, longest + LEAST_SPARE_SECONDS, least),
  );
  // A longer limit than is needed may be more than the partition allows.
  const isProven = requested !== null && requested >= slowest * LEAST_FACTOR;
  return isProven ? Math.min(advised, Math.ceil(requested / MINUTE) * MINUTE) : advised;
}

function roundUp(seconds: number): number {
  const step = seconds <= HOUR ? 5 * MINUTE : seconds <= 4 * HOUR ? 30 * MINUTE : HOUR;
  return Math.ceil(seconds / step) * step;
}
