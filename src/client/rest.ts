const REST_FACTOR = 4;
const LONGEST_REST_MS = 10_000;
const TIMED_LOADS = 3;

/**
 * Takes how long each load of a live view took, and gives the rest after it, so that the view never
 * keeps a server busy. The quickest of the last few counts, as one stall says nothing of the next.
 */
export function restAfterLoads(): (tookMs: number) => number {
  let latestMs = [0];
  return (tookMs) => {
    latestMs = [...latestMs, tookMs].slice(-TIMED_LOADS);
    return Math.min(LONGEST_REST_MS, Math.min(...latestMs) * REST_FACTOR);
  };
}
