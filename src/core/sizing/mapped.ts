import type { JobHistory } from "./history.js";

const covering = new WeakMap<JobHistory, JobHistory>();

/** The history that a run is sized from. With `coversMapped`, its peaks include mapped files. */
export function historyFor(history: JobHistory, rules: { coversMapped?: boolean }): JobHistory {
  if (!rules.coversMapped) return history;
  let covered = covering.get(history);
  if (covered === undefined) {
    const samples = history.samples.map((sample) => ({
      ...sample,
      peakMemoryBytes: sample.peakMemoryBytes + (sample.peakMappedBytes ?? 0),
    }));
    covering.set(history, (covered = { ...history, samples }));
  }
  return covered;
}
