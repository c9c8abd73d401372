import { formatBytes, MIB } from "../../core/units.js";
import { SLURM_SAMPLE_SECONDS } from "../formats/sacct-steps.js";
import type { MeasuredRun, RecordedRun } from "../record.js";

/** Even `sleep` has more than this in memory. */
const LEAST_PEAK_BYTES = MIB / 4;
/** Hardly any machine has more. */
const MOST_PEAK_BYTES = 8 * 1024 ** 4;
/** Sampling lets a run pass an enforced limit, but not by this factor. */
const MOST_TIMES_REQUEST = 2;

const TOO_LOW = `a run's peak is under ${formatBytes(LEAST_PEAK_BYTES)}, less than any process has, so its need is unknown; check the unit and how memory was measured`;
const TOO_HIGH = `a run's peak is over ${formatBytes(MOST_PEAK_BYTES)}, more than a node has, so the advice may be far too high; check the unit`;
const OVER_REQUEST =
  "a run succeeded with over twice its request; if requests are enforced, that reading is wrong and the advice too high";

/** Why a run's peak cannot be true; or null. */
export function doubtAbout(run: MeasuredRun): string | null {
  const { peakMemoryBytes: peak, requestedMemoryBytes: request } = run;
  if (peak < LEAST_PEAK_BYTES) return isBrief(run.runtimeSeconds) ? null : TOO_LOW;
  if (peak > MOST_PEAK_BYTES) return TOO_HIGH;
  return request !== null && peak > request * MOST_TIMES_REQUEST ? OVER_REQUEST : null;
}

export function hasSoundPeak({ peakMemoryBytes }: RecordedRun): boolean {
  return (peakMemoryBytes ?? 0) >= LEAST_PEAK_BYTES;
}

/** Whether a run may have ended before its memory was first sampled. */
export function isBrief(runtimeSeconds: number | null): boolean {
  return runtimeSeconds !== null && runtimeSeconds <= SLURM_SAMPLE_SECONDS;
}
