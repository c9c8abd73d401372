/** How Slurm says that a job ended. Its exit code cannot tell: a timeout and a cancel show 0:0. */
import type { Ending } from "../core/scheduler/attempt.js";
import { formatDuration } from "../core/units.js";
import type { JobRow } from "./job-states.js";
import type { JobOrder } from "./sbatch.js";

/** Without cgroups the state is only FAILED, and the first of these is the evidence. */
const MEMORY_LINE = /exceeded (\w+ )?memory limit|oom[-_]kill/i;
const USED_BYTES = /memory limit \((\d+) > \d+\)/;

/**
 * Null if Slurm did not end the job itself. `row` is null for a job that it has forgotten, and
 * `output` is what it wrote to the job's own output file.
 */
export function slurmEnding(row: JobRow | null, output: string, ranMs: number): Ending | null {
  const state = row?.state;
  if (state === "OUT_OF_MEMORY" || MEMORY_LINE.test(output)) {
    return { kind: "out_of_memory", cause: "reported" };
  }
  if (state === "TIMEOUT" || output.includes("DUE TO TIME LIMIT")) {
    return { kind: "timed_out", limitMs: row?.timeLimitMs ?? ranMs };
  }
  if (state === "PREEMPTED" || output.includes("DUE TO PREEMPTION")) {
    return { kind: "lost", message: "Slurm preempted its job" };
  }
  if (state === "NODE_FAIL" || state === "BOOT_FAIL" || output.includes("DUE TO NODE FAILURE")) {
    return { kind: "lost", message: "its node failed" };
  }
  if (output.includes("DUE TO JOB REQUEUE")) {
    return { kind: "lost", message: "its job was requeued in Slurm" };
  }
  if (state === "DEADLINE") {
    return { kind: "not_started", message: "Slurm could not run it before its deadline" };
  }
  const cancelled = state === undefined ? / CANCELLED AT /.test(output) : state === "CANCELLED";
  return cancelled ? { kind: "stopped" } : null;
}

/** What Slurm writes to the command's own output when it kills one of a job's steps for memory. */
export function stepKillTexts(jobId: string): string[] {
  const byKernel = ["oom-kill event(s)", "oom_kill event", "oom_kill events"];
  return [" exceeded memory limit (", ...byKernel.map((words) => `${words} in StepId=${jobId}.`)];
}

/** Names the limit at which Slurm ended a job, unless snug had asked for it. */
export function timeLimitAdvice(order: JobOrder, limitMs: number): string | undefined {
  if (order.timeLimitMs !== null) return undefined;
  const { request, env } = order;
  const flag = request.flags.findLast((word) => /^(--time=|-t)/.test(word));
  const given = flag ?? (env.SBATCH_TIMELIMIT ? "SBATCH_TIMELIMIT" : null);
  const limit = given
    ? `the limit from ${given}`
    : `the default limit of the partition ${request.partition}`;
  const remedy = `give a longer ${request.shape ? "--time" : "--timeout"}, or --timeout auto`;
  return `Slurm ended it at ${formatDuration(limitMs)}, ${limit}; ${remedy}`;
}

/** What Slurm saw a job use when it killed it for memory, where it says. */
export function usedBytesAtKill(output: string): number | null {
  return Number(USED_BYTES.exec(output)?.[1]) || null;
}

/** The last line of a job's output, as the end of a sentence; empty if it said nothing. */
export function lastWords(output: string): string {
  const line = output.trim().split("\n").at(-1)?.slice(0, 300);
  return line ? `: ${line}` : "";
}
