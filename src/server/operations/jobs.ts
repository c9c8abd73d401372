/** What jobs have learned: looking at it, forgetting it, and adding other tools' history. */
import type {
  ImportedRun,
  ImportRequest,
  ImportResult,
  JobRef,
  RunOptions,
  SizeRequest,
} from "../../api/submission.js";
import type { JobView } from "../../api/views.js";
import { setHistory } from "../../core/scheduler/lifecycle.js";
import { factsOf } from "../../core/scheduler/run-facts.js";
import { newRun, READY, type Job } from "../../core/scheduler/run.js";
import { describeLearned } from "../../core/sizing/describe.js";
import {
  learnedRuns,
  recordDeclared,
  recordSuccess,
  type Success,
} from "../../core/sizing/history.js";
import type { Baseline } from "../../core/sizing/totals.js";
import { MIB } from "../../core/units.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";
import { rulesWith, settingsOf } from "../submit/settings.js";
import { jobView } from "../views.js";

type Parts = Pick<Context, "engine" | "store" | "disk">;

const STORED_BYTES_PER_IMPORT = 500;

/** A job that has never run is shown as one with nothing learned. */
export async function showJob(
  parts: Parts,
  ref: JobRef,
  options: RunOptions & { input_bytes?: number },
): Promise<JobView> {
  const job = await jobUnder(parts, ref, options);
  const view = jobView(job, job.rules, options.input_bytes);
  const latest = job.history.samples.at(-1);
  if (latest === undefined || options.input_bytes !== undefined) return view;
  const { memoryMib, source } = describeLearned(job.history, job.rules, latest);
  if (memoryMib !== null && memoryMib !== view.learned.memory_mb) {
    view.learned.like_latest = { memory_mb: memoryMib, source };
  }
  return view;
}

/** The job's figures for a run that is made only to be looked at. */
export async function sizeCommand(parts: Parts, request: SizeRequest): Promise<JobView> {
  const { command, cwd, extra_env } = request;
  const job = await jobUnder(parts, request, request);
  const submitted = settingsOf({ job: request, commands: [command], cwd, extra_env });
  const settings = { ...submitted, rules: job.rules };
  const spec = { id: "", settings, environment: { id: "", variables: {} } };
  const run = newRun({
    id: 0,
    job,
    spec,
    batch: null,
    submittedAt: 0,
    choice: 0,
    stage: READY,
    argv: command.argv,
    inputBytes: command.input_bytes ?? null,
    foundBytes: command.found_bytes,
    files: command,
  });
  return jobView(job, job.rules, factsOf(run));
}

/** A copy of the job, as a submission with these options would leave it. */
async function jobUnder({ store }: Parts, ref: JobRef, options: RunOptions): Promise<Job> {
  const job = await store.catalog.jobNamed(ref.project, ref.name);
  const rules = rulesWith(job.rules, options);
  // A submission that declares other memory would drop the raises.
  return { ...job, rules, history: recordDeclared(job.history, rules.memory) };
}

export function forget({ engine, store }: Parts, ref: JobRef): Promise<{ runs_forgotten: number }> {
  return engine.command(async () => {
    const job = await store.catalog.jobNamed(ref.project, ref.name);
    if (!(await store.hasJob(job.id))) {
      const name = JSON.stringify(ref.name);
      throw new Refusal("not_found", `this project has no job ${name}; \`snug jobs\` lists them`);
    }
    const forgotten = learnedRuns(job.history);
    engine.forgetJob(job);
    engine.state.wakeups.needsChanged();
    return { runs_forgotten: forgotten };
  });
}

export function importRuns(parts: Parts, request: ImportRequest): Promise<ImportResult> {
  const { engine, disk } = parts;
  const byJob = new Map<string, ImportedRun[]>();
  for (const run of request.runs) {
    if (!byJob.has(run.job)) byJob.set(run.job, []);
    byJob.get(run.job)?.push(run);
  }
  return engine.command(async () => {
    disk.admit(request.runs.length * STORED_BYTES_PER_IMPORT);
    await noteBaselines(parts, request.project, byJob);
    let added = 0;
    for (const [name, runs] of byJob) {
      added += await importJob(parts, { project: request.project, name }, runs);
    }
    engine.state.wakeups.needsChanged();
    return { added, repeated: request.runs.length - added };
  });
}

/** Savings are counted against the latest request that a job's records hold. */
async function noteBaselines(
  { store, disk }: Parts,
  project: string,
  byJob: Map<string, ImportedRun[]>,
): Promise<void> {
  const baselines = new Map<string, Baseline>();
  for (const [name, runs] of byJob) {
    const bytes = runs.findLast((run) => run.requested_memory_bytes)?.requested_memory_bytes;
    if (!bytes) continue;
    const job = await store.catalog.jobNamed(project, name);
    baselines.set(job.id, { mib: Math.ceil(bytes / MIB), source: "imported" });
  }
  if (baselines.size > 0) await disk.guard(() => store.totals.setBaselines(baselines));
}

async function importJob(
  { engine, store }: Parts,
  ref: JobRef,
  runs: ImportedRun[],
): Promise<number> {
  const job = await store.catalog.jobNamed(ref.project, ref.name);
  const added = await engine.noteImports(job, runs);
  for (const run of added)
    setHistory(engine.state, job, recordSuccess(job.history, successOf(run)));
  engine.saveJob(job);
  return added.length;
}

function successOf(run: ImportedRun): Success {
  return {
    runId: null,
    peakMemoryBytes: run.peak_memory_bytes,
    peakCpus: run.mean_cpus,
    meanCpus: run.mean_cpus,
    runtimeMs: run.runtime_ms,
    inputBytes: run.input_bytes,
    amounts: run.amounts,
    grantedMemoryMib: null,
    grantedCpus: null,
    doubtful: false,
  };
}
