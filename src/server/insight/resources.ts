/** What a job's Resources card shows. */
import type { ResourcesView, UsePoint } from "../../api/insight.js";
import type { JobRef } from "../../api/submission.js";
import { stateOf, type Job, type Run } from "../../core/scheduler/run.js";
import { LEARN_RUNS, MIN_RUNS } from "../../core/sizing/percentile.js";
import type { Sample } from "../../core/sizing/sample.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";
import { jobView } from "../views.js";
import { totalsView } from "./overview.js";

/** A run may have been retried a thousand times. */
const ATTEMPTS_PER_RUN = 4;

export async function resources(
  { store }: Pick<Context, "store">,
  ref: JobRef,
): Promise<ResourcesView> {
  const job = await store.catalog.jobNamed(ref.project, ref.name);
  if (!(await store.hasJob(job.id))) {
    const name = JSON.stringify(ref.name);
    throw new Refusal("not_found", `there is no job ${name}; \`snug jobs\` lists them`);
  }
  const totals = await store.totals.of(job.id);
  const runs = await store.runsById(totals.recentRuns);
  const view = jobView(job, job.rules);
  const leastRuns = job.rules.policy === "adaptive" ? 1 : MIN_RUNS;
  const { baseline } = totals;
  return {
    job: view,
    recent: [...earlierSamples(job, runs).map(samplePoint), ...runs.flatMap(attemptPoints)],
    by_input: byInput(job.history.samples),
    runs_needed: Math.max(0, leastRuns - view.learned.runs),
    raise: view.learned.raise,
    baseline: baseline && { memory_mib: baseline.mib, source: baseline.source },
    totals: totalsView(totals),
  };
}

/** Where fewer than 20 runs are stored, imported and pruned ones are known from the history. */
function earlierSamples({ history }: Job, runs: Run[]): Sample[] {
  const taught = runs.filter((run) => {
    const usage = run.attempts.at(-1)?.result?.usage;
    return stateOf(run) === "succeeded" && usage?.doubt === null && usage.peakMemoryBytes !== null;
  });
  const end = Math.max(0, history.samples.length - taught.length);
  return history.samples.slice(Math.max(0, end - (LEARN_RUNS - runs.length)), end);
}

function samplePoint(sample: Sample): UsePoint {
  return {
    run: null,
    attempt: null,
    outcome: "succeeded",
    peak_memory_bytes: sample.peakMemoryBytes,
    granted_memory_mib: sample.grantedMemoryMib,
    peak_cpus: sample.peakCpus,
    granted_cpus: null,
    cpu_share: null,
    input_bytes: sample.inputBytes,
  };
}

function attemptPoints(run: Run): UsePoint[] {
  return run.attempts.slice(-ATTEMPTS_PER_RUN).flatMap(({ id, grant, result }) => {
    if (result === null) return [];
    return {
      run: run.id,
      attempt: id.number,
      outcome: result.outcome,
      peak_memory_bytes: result.usage.peakMemoryBytes,
      granted_memory_mib: grant.memoryMib,
      peak_cpus: result.usage.peakCpus,
      granted_cpus: Math.ceil(grant.cpus),
      cpu_share: grant.cpus,
      input_bytes: run.inputBytes,
    };
  });
}

function byInput(samples: readonly Sample[]): ResourcesView["by_input"] {
  const points = samples.flatMap(({ inputBytes, peakMemoryBytes }) =>
    inputBytes === null ? [] : { input_bytes: inputBytes, peak_memory_bytes: peakMemoryBytes },
  );
  return points.sort((a, b) => a.input_bytes - b.input_bytes);
}
