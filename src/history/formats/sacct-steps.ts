/** What the steps of a Slurm job say about its memory, and what they leave in doubt. */
import { KILLED_EXIT } from "../endings.js";
import type { RecordedRun } from "../record.js";
import { LACKS_DIGITS } from "../table/row.js";
import { positive } from "../table/values.js";

/** The default of Slurm's JobAcctGatherFrequency. */
export const SLURM_SAMPLE_SECONDS = 30;

/** Steps that take less than this share of a job's time, like `srun mkdir`, are not its work. */
const INCIDENTAL_STEPS = 0.05;

/** The advice's least margin covers an overlap that adds no more than this. */
const HARMLESS_OVERLAP = 1.1;

/** sacct rounds sizes, so a grant this near its job's is the whole of it. */
const WHOLE_SHARE = 0.99;

export type Outcome = RecordedRun["outcome"];

/** A step's row, which has the usage. */
export interface SacctStep {
  /** Such as `batch` or `0`. It is empty for the usage on a job's own row. */
  name: string;
  outcome: Outcome | null;
  exitCode: number | null;
  nodes: number | null;
  tasks: number | null;
  /** The peak of its largest task. */
  maxBytes: number | null;
  /** The sum of its tasks' peaks. */
  totalBytes: number | null;
  /** What it was given on all its nodes, which under `--mem-per-cpu` may be a part of its job's. */
  grantedBytes: number | null;
  /** It counts only for a step of `srun`. */
  grantedCpus: number | null;
  cpuSeconds: number | null;
  /** Null for `batch` and `extern`, which last as long as the job. */
  span: StepSpan | null;
  mayLackDigits: boolean;
}

/** When a step of `srun` ran. */
export interface StepSpan {
  startSeconds: number | null;
  elapsedSeconds: number;
}

/** These steps' names say nothing about the work, and they run beside all others. */
export function isStandardStep(name: string): boolean {
  return name === "batch" || name === "extern" || name === "interactive";
}

/** What a job needed on one node, taking steps that ran at one time to have peaked together. */
export function peakBytes(
  steps: readonly SacctStep[],
  nodes: number,
  jobSeconds: number | null,
): number {
  return mostAtOnce(steps, nodes, jobSeconds, (step) => nodeBytes(step, nodes));
}

/**
 * The most memory on one node that steps with a share of their own held at one time. A step that
 * has all of its job's memory is taken to have inherited it, and so to follow the job's request.
 */
export function reservedBytes(
  steps: readonly SacctStep[],
  nodes: number,
  jobSeconds: number | null,
  jobBytes: number | null,
): number {
  if (!steps.some(isSrun)) return 0;
  return mostAtOnce(steps.filter(isSrun), nodes, jobSeconds, (step) => {
    const bytes = (step.grantedBytes ?? 0) / stepNodes(step, nodes);
    return bytes < (jobBytes ?? 0) * WHOLE_SHARE ? bytes : 0;
  });
}

/** Whether a job's CPUs are, or may be, divided among tasks or steps. */
export function dividesCpus(steps: readonly SacctStep[], jobCpus: number | null): boolean {
  if (steps.some((step) => (step.tasks ?? 1) > 1)) return true;
  const sruns = steps.filter(isSrun);
  if (sruns.some((step) => (step.grantedCpus ?? Infinity) < (jobCpus ?? 0))) return true;
  return sruns.length > 1 && (sruns.some(isUndated) || mostAtOnce(sruns, 1, null, () => 1) > 1);
}

function isSrun(step: SacctStep): boolean {
  return step.name !== "" && step.span !== null;
}

function isUndated(step: SacctStep): boolean {
  return isSrun(step) && step.span?.startSeconds === null;
}

type Change = [atSeconds: number, amount: number];

/** The largest sum, on one node, of the amounts of steps that ran at one time. */
function mostAtOnce(
  steps: readonly SacctStep[],
  nodes: number,
  jobSeconds: number | null,
  amountOf: (step: SacctStep) => number,
): number {
  let throughout = 0;
  let most = 0;
  let amountSeconds = 0;
  const changes: Change[] = [];
  for (const step of steps) {
    const amount = amountOf(step);
    if (step.span === null) {
      throughout += amount;
      continue;
    }
    most = Math.max(most, amount);
    const { startSeconds, elapsedSeconds } = step.span;
    // Steps on fewer nodes than the job has are taken to be spread over them all.
    const share = (amount * Math.min(stepNodes(step, nodes), nodes)) / nodes;
    amountSeconds += share * elapsedSeconds;
    if (startSeconds === null || elapsedSeconds === 0) continue;
    changes.push([startSeconds, share], [startSeconds + elapsedSeconds, -share]);
  }
  if (changes.length > 0) most = Math.max(most, mostTogether(changes));
  // Where starts are missing, steps that together lasted longer than their job still show an overlap.
  return throughout + Math.max(most, amountSeconds / (jobSeconds ?? Infinity));
}

function mostTogether(changes: Change[]): number {
  // A step that ends in the second in which another starts did not run beside it.
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let together = 0;
  return changes.reduce((most, change) => Math.max(most, (together += change[1])), 0);
}

/** Slurm samples each step by itself. So a job of many short steps is seen as poorly as one of them. */
export function sampledSeconds(steps: readonly SacctStep[], elapsed: number): number {
  const lengths: number[] = [];
  for (const { span } of steps) if (span?.elapsedSeconds) lengths.push(span.elapsedSeconds);
  if (lengths.length === 0) return elapsed;
  lengths.sort((a, b) => a - b);
  const inSteps = lengths.reduce((sum, seconds) => sum + seconds, 0);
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
export function fullness(step: SacctStep, jobNodes: number): number {
  return (nodeBytes(step, jobNodes) * stepNodes(step, jobNodes)) / (step.grantedBytes ?? Infinity);
}

/** Why a job may have needed more than `peak`, its `peakBytes`; or null. */
export function stepsWarning(
  steps: readonly SacctStep[],
  nodes: number,
  peak: number,
  jobSeconds: number | null,
): string | null {
  const isMeasured = (step: SacctStep): boolean => nodeBytes(step, nodes) > 0;
  if (steps.some((step) => isMeasured(step) && step.tasks === null && step.totalBytes === null)) {
    return "MaxRSS is one task's peak, so a job of several tasks needs more; add NTasks and TRESUsageInTot to sacct's -o";
  }
  if (steps.some((step) => step.mayLackDigits)) return LACKS_DIGITS;
  if (steps.some((step) => step.exitCode === KILLED_EXIT)) {
    return "a job succeeded though one of its steps was killed, perhaps for memory, so the advice may be too low";
  }
  const isWork = (step: SacctStep): boolean => step.name !== "extern";
  const isLong = ({ span }: SacctStep): boolean =>
    (span?.elapsedSeconds ?? jobSeconds ?? 0) > SLURM_SAMPLE_SECONDS;
  if (
    !steps.some(isWork) ||
    steps.some((step) => isWork(step) && isLong(step) && !isMeasured(step))
  ) {
    return "a step of a run has no peak, so the advice may be too low";
  }
  if (!steps.some(isUndated)) return null;
  const allAtOnce = steps.reduce((sum, step) => sum + nodeBytes(step, nodes), 0);
  return allAtOnce > peak * HARMLESS_OVERLAP
    ? "a job needs more if its steps ran at one time, which the record does not say; add Start and End to sacct's -o"
    : null;
}
