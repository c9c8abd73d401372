/** The constants of the adaptive policy that are chosen by `bench/sizing/tune.ts`. */
export interface AdaptiveTuning {
  /** What a kill costs, in runs' worth of memory-time, for a job that uses 1 GiB-hour a run. */
  killCost: number;
  /** How many runs the assumed spread of peaks counts for. A larger figure gives less headroom. */
  priorRuns: number;
  /** The tail is fitted to this many times ∛n of the largest of n peaks. */
  tailWidth: number;
  /** An amount, such as an input's size, is followed only if one figure for all runs is this many times as large. */
  inputAdvantage: number;
}

export const ADAPTIVE_TUNING: AdaptiveTuning = Object.freeze({
  killCost: 12,
  priorRuns: 1.5,
  tailWidth: 1.25,
  inputAdvantage: 1.2,
});
