import { hasUuid, workName, sampleName } from "../../core/generated-names.js";
import { KILLED_EXIT, ranToLimit } from "../endings.js";
import { NO_FAILURES, type Source } from "../record.js";
import { positive } from "../table/values.js";
import {
  dividesCpus,
  fullness,
  peakBytes,
  reservedBytes,
  sampledSeconds,
  stepsWarning,
  type Outcome,
  type SacctStep,
} from "./sacct-steps.js";
import { SlurmNames, type WorkName } from "./slurm-name.js";

/** The columns that advice uses, in two halves that each fit a line of help. */
export const SACCT_COLUMNS = [
  "JobID,JobName,Comment,State,ExitCode,Start,End,Elapsed",
  "Timelimit,TotalCPU,ReqMem,AllocTRES,NTasks,MaxRSS,TRESUsageInTot",
] as const;
export const SACCT_COMMAND = `sacct -P -S now-30days -o ${SACCT_COLUMNS.join(",")}`;

/** A job's own row, which has its request. Totals are over all its nodes. */
export interface SacctJob {
  id: string;
  name: string;
  comment: string;
  /** The fixed-width form cut its name. */
  isCut: boolean;
  state: string;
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

/** By their first letters, since the default width cuts `OUT_OF_MEMORY` to `OUT_OF_ME+`. */
const STATES: [RegExp, Outcome][] = [
  [/^(COMPLETED|CD$)/i, "succeeded"],
  [/^(OUT_OF|OOM$)/i, "out_of_memory"],
  [/^(TIMEOUT|DEADLINE|TO$)/i, "timed_out"],
  [/^(CANCEL|PREEMPT|REVOKED|CA$)/i, "cancelled"],
  [/^(FAILED|NODE_FAIL|BOOT_FAIL|LAUNCH_F|SPECIAL_E|F$|NF$)/i, "failed"],
  [/^(PENDING|RUNNING|SUSPEND|REQUEUE|RESIZING|COMPLETI|CONFIGUR|STOPPED|R$|PD$)/i, "unfinished"],
];

/** The row is of a start that is over, though its job is not. */
const RESTARTED = /^(REQUEUE|RESIZING)/i;

export function outcomeOfState(state: string): Outcome | null {
  if (state === "COMPLETED") return "succeeded";
  return STATES.find(([pattern]) => pattern.test(state))?.[1] ?? null;
}

/** Reports each job of one dump, with its steps, as one run. */
export class SacctDump {
  /** Whether any row is a step's, even one that cannot be read. */
  hasSteps = false;
  private hasSuccess = false;
  private readonly names = new SlurmNames();

  constructor(private readonly source: Source) {}

  report(job: SacctJob, steps: readonly SacctStep[]): void {
    this.hasSteps ||= steps.length > 0;
    this.hasSuccess ||= job.outcome === "succeeded";
    reportJob(job, steps, this.names.of(job), this.source);
  }

  end(): void {
    if (this.hasSteps || !this.hasSuccess) return;
    this.source.note(
      "no steps",
      `sacct gives memory use on the rows of steps, which -X leaves out; run: ${SACCT_COMMAND}`,
    );
  }
}

function reportJob(
  job: SacctJob,
  steps: readonly SacctStep[],
  { name, kind }: WorkName,
  source: Source,
): void {
  const nodes = positive(job.nodes) ?? 1;
  const peak = peakBytes(steps, nodes, positive(job.elapsedSeconds));
  const stepSeconds = steps.reduce((sum, step) => sum + (step.cpuSeconds ?? 0), 0);
  const cpuSeconds = positive(job.cpuSeconds) ?? positive(stepSeconds);
  const elapsed = positive(job.elapsedSeconds);
  const perNode = (total: number | null): number | null => positive((total ?? 0) / nodes);
  const outcome = outcomeOf(job, steps, peak, nodes);
  if (peak > 0) {
    source.note(
      "page cache",
      "Slurm's MaxRSS may include the page cache, so jobs that move much data may need less",
    );
  }
  source.run({
    format: "sacct",
    job: name,
    nameKind: kind,
    outcome,
    inputBytes: null,
    sample: source.options.times ? sampleName(job.name, job.comment) : null,
    task: taskOf(job),
    attempt: null,
    retried: false,
    firstRequestBytes: perNode(job.totalMemoryBytes),
    earlierFailures: NO_FAILURES,
    exitCode: exitCodeOf(job, steps),
    timeLimitSeconds: job.timeLimitSeconds,
    requestedMemoryBytes: perNode(job.totalMemoryBytes),
    peakMemoryBytes: positive(Math.round(peak)),
    runtimeSeconds: job.elapsedSeconds,
    startSeconds: job.startSeconds,
    endSeconds: job.endSeconds,
    requestedCpus: perNode(job.totalCpus),
    meanCpus: cpuSeconds === null || elapsed === null ? null : perNode(cpuSeconds / elapsed),
    nodes,
    parallel: nodes > 1 || dividesCpus(steps, job.totalCpus),
    // Ids wrap around, and differ by cluster. Times would differ by the zone of the dump.
    identity: [job.id, name, job.elapsedSeconds],
    unique: true,
    warning: stepsWarning(steps, nodes, peak, elapsed) ?? warningFor(job, name, nodes),
    slurm: {
      id: job.id,
      wasRequeued: job.outcome === "unfinished" && RESTARTED.test(job.state),
      reservedBytes: reservedBytes(steps, nodes, elapsed, perNode(job.totalMemoryBytes)),
      sampledSeconds: sampledSeconds(steps, job.elapsedSeconds ?? 0),
      fullestStep: steps.reduce((most, step) => Math.max(most, fullness(step, nodes)), 0),
    },
  });
}

/** The job's name as a run has it. */
export function jobName(name: string, comment: string): string {
  return workName(name, comment) ?? name;
}

/** A script whose step was killed may pass on a code of its own. */
function exitCodeOf(job: SacctJob, steps: readonly SacctStep[]): number | null {
  if (job.outcome === "succeeded") return null;
  return steps.some((step) => step.exitCode === KILLED_EXIT) ? KILLED_EXIT : job.exitCode;
}

/** Only a workflow tool's names tell that two jobs are attempts at one task. */
function taskOf({ name, comment }: SacctJob): string | null {
  if (name.startsWith("nf-")) return name;
  return comment.startsWith("rule_") && hasUuid(name) ? `${name} ${comment}` : null;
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
  if (endedItself && killed) return "out_of_memory";
  // A script that Slurm warns of its time limit, as Nextflow's are, fails just before it.
  const isTimeOut =
    job.outcome === "failed" && ranToLimit(job.elapsedSeconds, job.timeLimitSeconds);
  return isTimeOut ? "timed_out" : job.outcome;
}

function warningFor(job: SacctJob, name: string, nodes: number): string | null {
  if (job.isCut) {
    return "sacct cut this name to fit its column, so it may stand for unlike jobs; run sacct with -P";
  }
  if (hasUuid(name)) {
    return "Snakemake gives all its rules this one name; add Comment to sacct's -o to tell them apart";
  }
  return nodes > 1
    ? "the figures are for one node, and hold only if tasks are spread evenly"
    : null;
}
