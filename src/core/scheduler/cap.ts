/** The limit that `--max-running` or `-j` puts on the attempts that run at once. */
import type { Run } from "./run.js";
import type { State } from "./state.js";
import type { Running } from "./worker.js";

export interface Cap {
  /** Whose attempts count. */
  of: "job" | "batch";
  running: number;
  limit: number;
}

/**
 * The cap that a run is nearest to. Batches of one job that have a `-j` share the places of the
 * largest, and each keeps within its own. Otherwise `-j 1` would wait for all of an earlier `-j 2`.
 * Its ancestors do not count, or a job that calls itself could never finish.
 */
export function capOf(state: State, run: Run, ancestors: Running[] = []): Cap {
  const { job, batch } = run;
  const running = job.running - ancestors.filter((one) => one.run.job === job).length;
  const ofJob: Cap = { of: "job", running, limit: limitOf(run) };
  const ofBatch: Cap = { ...ofJob, of: "batch", running: batch?.turn?.running ?? 0 };
  if (run.spec.settings.atOnce === undefined || ofBatch.running === running) return ofJob;
  for (const one of state.running.values()) {
    if (one.run.job === job && !ancestors.includes(one))
      ofJob.limit = Math.max(ofJob.limit, limitOf(one.run));
  }
  return placesUnder(ofBatch) <= Math.max(0, placesUnder(ofJob)) ? ofBatch : ofJob;
}

function limitOf({ spec }: Run): number {
  return spec.settings.maxRunning ?? Infinity;
}

export function placesUnder({ limit, running }: Cap): number {
  return limit - running;
}

/** Whether the attempts of `other` count against this cap of `run`. */
export function countsAgainst({ of }: Cap, run: Run, other: Run): boolean {
  return run[of]?.id === other[of]?.id;
}
