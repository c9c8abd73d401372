import { hasUuid, workName } from "../../core/generated-names.js";
import { NO_FAILURES, type RecordedRun, type Source } from "../record.js";
import { positive } from "../table/values.js";
import { slurmNameKind } from "./slurm-name.js";

export const SACCT_COMMAND =
  "sacct -P -S now-30days -o JobID,JobName,Comment,State,Start,End,Elapsed,TotalCPU," +
  "ReqMem,AllocTRES,NTasks,MaxRSS,TRESUsageInTot";

/** The default of Slurm's JobAcctGatherFrequency. */
export const SLURM_SAMPLE_SECONDS = 30;

/** Steps that take less than this share of a job's time, like `srun mkdir`, are not its work. */
const INCIDENTAL_STEPS = 0.05;

const NEXTFLOW_TAG = /^nf-.+?_\((.+)\)$/s;
const WILDCARDS = /^rule_.+?_wildcards_(.+)$/s;

export type Outcome = RecordedRun["outcome"];

/** A job's own row, which has its request. Totals are over all its nodes. */
export interface SacctJob {
  id: string;
  name: string;
  comment: string;
  outcome: Outcome;
  exitCode: number | null;
  timeLimitSeconds: number | null;
  nodes: number | null;
  totalMemoryBytes: number | null;
  totalCpus: number | null;
  cpuSeconds: number | null;
  elapsedSeconds: number | null;
  startSeconds: number | null;
  endSeconds: number | null;
}

/** A step's row, which has the usage. */
export interface SacctStep {
  outcome: Outcome | null;
  nodes: number | null;
  tasks: number | null;
  /** The peak of its largest task. */
  maxBytes: number | null;
  /** The sum of its tasks' peaks. */
  totalBytes: number | null;
  /** What it was given on all its nodes, which under `--mem-per-cpu` may be a part of its job's. */
  grantedBytes: number | null;
  cpuSeconds: number | null;
  /** Null for `batch` and `extern`, which last as long as the job. */
  span: StepSpan | null;
}

/** When a step of `srun` ran. */
export interface StepSpan {
  startSeconds: number | null;
  elapsedSeconds: number;
}

/** These steps' names say nothing about the work, and they run beside all others. */
export const STANDARD_STEP = /^(batch|extern|interactive)$/;

/** By their first letters, since the default width cuts `OUT_OF_MEMORY` to `OUT_OF_ME+`. */
const STATES: [RegExp, Outcome][] = [
  [/^(COMPLETED|CD$)/i, "succeeded"],
  [/^(OUT_OF|OOM$)/i, "out_of_memory"],
  [/^(TIMEOUT|DEADLINE|TO$)/i, "timed_out"],
  [/^(CANCEL|PREEMPT|REVOKED|CA$)/i, "cancelled"],
  [/^(FAILED|NODE_FAIL|BOOT_FAIL|LAUNCH_F|SPECIAL_E|F$|NF$)/i, "failed"],
  [/^(PENDING|RUNNING|SUSPEND|REQUEUE|RESIZING|COMPLETI|CONFIGUR|STOPPED|R$|PD$)/i, "unfinished"],
];

/** Slurm's status and signal as the one number that a shell would give; null for a clean end. */
export function exitCodeOf(status: number | null, signal: number | null): number | null {
  return signal !== null && signal > 0 ? 128 + signal : positive(status);
}

export function outcomeOfState(state: string): Outcome | null {
  if (state === "COMPLETED") return "succeeded";
  return STATES.find(([pattern]) => pattern.test(state))?.[1] ?? null;
}

/** Reports a job and its steps as one run. */
export function reportJob(job: SacctJob, steps: readonly SacctStep[], source: Source): void {
  const nodes = positive(job.nodes) ?? 1;
  const peak = peakBytes(steps, nodes, positive(job.elapsedSeconds));
  const stepSeconds = steps.reduce((sum, step) => sum + (step.cpuSeconds ?? 0), 0);
  const cpuSeconds = positive(job.cpuSeconds) ?? positive(stepSeconds);
  const elapsed = positive(job.elapsedSeconds);
  const perNode = (total: number | null): number | null => positive((total ?? 0) / nodes);
  const work = workName(job.name, job.comment);
  const name = work ?? job.name;
  const outcome = outcomeOf(job, steps, peak, nodes);
  if (peak > 0) {
    source.note(
      "page cache",
      "Slurm's MaxRSS may include the page cache, so jobs that move much data may need less",
    );
  } else if (outcome === "succeeded" && steps.length === 0) {
    source.note(
      "no steps",
      `sacct gives memory use on the rows of steps, which -X leaves out; run: ${SACCT_COMMAND}`,
    );
  }
  source.run({
    format: "sacct",
    job: name,
    nameKind: slurmNameKind(job.name, job.comment, work),
    outcome,
    inputBytes: null,
    sample: source.options.times ? sampleOf(job) : null,
    task: taskOf(job),
    attempt: null,
    retried: false,
    firstRequestBytes: perNode(job.totalMemoryBytes),
    earlierFailures: NO_FAILURES,
    exitCode: job.exitCode,
    timeLimitSeconds: job.timeLimitSeconds,
    requestedMemoryBytes: perNode(job.totalMemoryBytes),
    peakMemoryBytes: positive(Math.round(peak)),
    runtimeSeconds: job.elapsedSeconds,
    startSeconds: job.startSeconds,
    endSeconds: job.endSeconds,
    requestedCpus: perNode(job.totalCpus),
    meanCpus: cpuSeconds === null || elapsed === null ? null : perNode(cpuSeconds / elapsed),
    nodes,
    parallel: nodes > 1 || steps.some((step) => (step.tasks ?? 1) > 1),
    // Ids wrap around, and differ by cluster. Times would differ by the zone of the dump.
    identity: [job.id, name, job.elapsedSeconds],
    unique: true,
    warning: warningFor(name, steps, nodes),
    slurm: {
      id: job.id,
      sampledSeconds: sampledSeconds(job, steps),
      fullestStep: steps.reduce((most, step) => Math.max(most, fullness(step, nodes)), 0),
    },
  });
}

/** Only a workflow tool's names tell that two jobs are attempts at one task. */
function taskOf({ name, comment }: SacctJob): string | null {
  if (name.startsWith("nf-")) return name;
  return comment.startsWith("rule_") && hasUuid(name) ? `${name} ${comment}` : null;
}

function sampleOf({ name, comment }: SacctJob): string | null {
  return NEXTFLOW_TAG.exec(name)?.[1] ?? WILDCARDS.exec(comment)?.[1] ?? null;
}

/** What a job needed on one node, taking steps that ran at one time to have peaked together. */
function peakBytes(steps: readonly SacctStep[], nodes: number, jobSeconds: number | null): number {
  let throughout = 0;
  let most = 0;
  let byteSeconds = 0;
  const changes: [atSeconds: number, bytes: number][] = [];
  for (const step of steps) {
    const bytes = nodeBytes(step, nodes);
    if (step.span === null) {
      throughout += bytes;
      continue;
    }
    most = Math.max(most, bytes);
    const { startSeconds, elapsedSeconds } = step.span;
    // Steps on fewer nodes than the job has are taken to be spread over them all.
    const share = (bytes * Math.min(stepNodes(step, nodes), nodes)) / nodes;
    byteSeconds += share * elapsedSeconds;
    if (startSeconds === null || elapsedSeconds === 0) continue;
    changes.push([startSeconds, share], [startSeconds + elapsedSeconds, -share]);
  }
  // A step that ends in the second in which another starts did not run beside it.
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let together = 0;
  for (const [, bytes] of changes) most = Math.max(most, (together += bytes));
  // Where starts are missing, steps that together lasted longer than their job still show an overlap.
  return throughout + Math.max(most, byteSeconds / (jobSeconds ?? Infinity));
}

/** Slurm samples each step by itself. So a job of many short steps is seen as poorly as one of them. */
function sampledSeconds(job: SacctJob, steps: readonly SacctStep[]): number {
  const lengths = steps.flatMap(({ span }) => span?.elapsedSeconds || []).sort((a, b) => a - b);
  const inSteps = lengths.reduce((sum, seconds) => sum + seconds, 0);
  const elapsed = job.elapsedSeconds ?? 0;
  if (inSteps < elapsed * INCIDENTAL_STEPS) return elapsed;
  let halfLeft = inSteps / 2;
  return lengths.find((seconds) => (halfLeft -= seconds) <= 0) ?? elapsed;
}

function stepNodes(step: SacctStep, jobNodes: number): number {
  return positive(step.nodes) ?? Math.min(jobNodes, step.tasks ?? jobNodes);
}

/** What a step needed on one node. */
function nodeBytes(step: SacctStep, jobNodes: number): number {
  const largest = step.maxBytes ?? 0;
  const nodes = stepNodes(step, jobNodes);
  if (step.totalBytes !== null) return Math.max(largest, step.totalBytes / Math.max(nodes, 1));
  return largest * Math.ceil((positive(step.tasks) ?? 1) / Math.max(nodes, 1));
}

/** The share of its own memory that a step used. */
function fullness(step: SacctStep, jobNodes: number): number {
  return (nodeBytes(step, jobNodes) * stepNodes(step, jobNodes)) / (step.grantedBytes ?? Infinity);
}

/** A script can outlive a step that was killed, and end as failed or even as completed. */
function outcomeOf(
  job: SacctJob,
  steps: readonly SacctStep[],
  peak: number,
  nodes: number,
): Outcome {
  if (job.outcome === "unfinished") return job.outcome;
  if (steps.some((step) => step.outcome === "out_of_memory")) return "out_of_memory";
  // Without cgroups, Slurm cancels a step that it finds over the limit, and says no more.
  const over = peak * nodes > (positive(job.totalMemoryBytes) ?? Infinity);
  const killed = steps.some(
    (step) => step.outcome === "cancelled" && (over || fullness(step, nodes) > 1),
  );
  const endedItself = job.outcome === "failed" || job.outcome === "succeeded";
  return endedItself && killed ? "out_of_memory" : job.outcome;
}

function warningFor(name: string, steps: readonly SacctStep[], nodes: number): string | null {
  if (hasUuid(name)) {
    return "Snakemake gives all its rules this one name; add Comment to sacct's -o to tell them apart";
  }
  const uncounted = (step: SacctStep): boolean =>
    positive(step.maxBytes) !== null && step.tasks === null && step.totalBytes === null;
  if (steps.some(uncounted)) {
    return "MaxRSS is one task's peak, so a job of several tasks needs more; add NTasks and TRESUsageInTot to sacct's -o";
  }
  return nodes > 1
    ? "the figures are for one node, and hold only if tasks are spread evenly"
    : null;
}
