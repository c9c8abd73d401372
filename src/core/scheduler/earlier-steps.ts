/** Carries what a workflow's step used on a sample over to that sample's next steps. */
import { sampleName } from "../generated-names.js";
import type { JobHistory } from "../sizing/history.js";
import { readBatchJob } from "../tool-commands.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";

/** For a run as it is submitted. A workflow tool submits a step once those before it have ended. */
export function recallSteps(state: State, run: Run): void {
  const sample = sampleOf(run);
  if (sample !== null) run.earlierSteps = state.steps.amountsFor(sample, run.job.name);
}

/** For a run whose attempt has ended, before its job takes on the `history` that includes it. */
export function recordStep(state: State, run: Run, history: JobHistory): void {
  const learned = history.samples.at(-1);
  if (learned === undefined || learned === run.job.history.samples.at(-1)) return;
  const sample = sampleOf(run);
  if (sample === null) return;
  const { peakMemoryBytes: peakBytes, runtimeMs } = learned;
  state.steps.record(sample, { job: run.job.name, peakBytes, runtimeMs });
}

/** Only a batch job's name or comment tells its sample. Projects do not share samples. */
function sampleOf({ argv, job }: Run): string | null {
  const label = readBatchJob(argv)?.label;
  const sample = label === undefined ? null : sampleName(label.name, label.comment ?? "");
  return sample === null ? null : `${job.project}\0${sample}`;
}
