import type { Tally } from "../tally.js";
import type { Advice, Hours } from "./advise.js";

/** What `snug advise --json` prints. */
export function adviceJson({ jobs, total, tally }: Advice): object {
  return {
    jobs: jobs.map((job) => ({
      job: job.job,
      runs: job.runs,
      max_peak_memory_bytes: job.maxPeakBytes,
      median_peak_memory_bytes: job.medianPeakBytes,
      memory_mb: job.memoryMib,
      cpus: job.cpus,
      requested_memory_bytes: job.requestedBytes === null ? null : Math.round(job.requestedBytes),
      requested_cpus: job.requestedCpus,
      max_runtime_seconds: job.maxRuntimeSeconds,
      time_seconds: job.timeSeconds,
      requested_time_seconds: job.requestedSeconds,
      retried_runs: job.retriedRuns,
      out_of_memory_runs: job.kills,
      ...hoursJson(job),
      warnings: job.warnings,
    })),
    total: { runs: tally.runs, ...hoursJson(total) },
    ...tallyJson(tally),
  };
}

export function tallyJson({ skipped, notes }: Tally): object {
  return { skipped, notes };
}

function hoursJson(hours: Hours): object {
  // The last digits of a sum depend on the order of the rows.
  const rounded = (value: number | null): number | null =>
    value === null ? null : Number(value.toPrecision(9));
  return {
    requested_gib_hours: rounded(hours.requestedGibHours),
    used_gib_hours: rounded(hours.usedGibHours),
    wasted_gib_hours: rounded(hours.wastedGibHours),
    saved_gib_hours: rounded(hours.savedGibHours),
    retry_gib_hours: rounded(hours.retryGibHours),
    retry_saved_gib_hours: rounded(hours.retrySavedGibHours),
  };
}
