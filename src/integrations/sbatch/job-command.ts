/** Batch jobs as runs. The launcher travels in variables, which reach every executor. */
import { resolve } from "node:path";
import type { RunView } from "../../api/views.js";
import {
  LAUNCHER_VARIABLE,
  readBatchJob,
  type JobDetails,
  type JobLabel,
} from "../../core/tool-commands.js";
import { defaultOutput, fileNameOf, NO_INDEX } from "../../core/batch-files.js";
import type { BatchRequest } from "./request.js";

/** A character takes up to four bytes, and a variable up to 128 KiB. */
const PIECE = /[^]{1,32000}/gu;

export interface BatchJob extends JobLabel {
  run: RunView;
  /** As sbatch printed it: of an array, its first run's. */
  jobId: number;
  /** Like `57`, or `57_3` for a task of an array. */
  id: string;
}

export function launcherVariables(launcher: string): Record<string, string> {
  const pieces = launcher.match(PIECE) ?? [];
  return Object.fromEntries(pieces.map((piece, index) => [`${LAUNCHER_VARIABLE}${index}`, piece]));
}

export function detailsOf({ forSlurm, files, tasks, cpusPerTask }: BatchRequest): JobDetails {
  const [comment, account, qos] = ["comment", "account", "qos"].map(
    (name) => forSlurm.find(({ option }) => option.name === name)?.value,
  );
  const { input, output, error } = files;
  return { comment, account, qos, input, output, error, tasks, cpusPerTask };
}

/** The runs that are batch jobs, in order. */
export function batchJobsOf(runs: RunView[]): BatchJob[] {
  return runs.flatMap((run) => {
    const label = readBatchJob(run.command)?.label;
    if (label === undefined) return [];
    const jobId = run.id - (label.task?.position ?? 0);
    const id = label.task === null ? String(jobId) : `${jobId}_${label.task.index}`;
    return [{ ...label, run, jobId, id }];
  });
}

/** An array's id names all its tasks. A task also answers to its own `SLURM_JOB_ID`. */
export function isNamedBy(job: BatchJob, ids: ReadonlySet<string>): boolean {
  return ids.has(job.id) || ids.has(String(job.jobId)) || ids.has(String(job.run.id));
}

/** The absolute path of a job's file, as its launcher works it out on `host`. */
export function filePathOf(
  job: BatchJob,
  stream: "input" | "output" | "error",
  { user, host }: { user: string; host: string },
): string {
  const { input = "/dev/null", output = defaultOutput(job.task !== null), error = output } = job;
  const name = fileNameOf({ input, output, error }[stream], {
    ...{ j: job.run.id, J: job.run.id, A: job.jobId, a: job.task?.index ?? NO_INDEX, n: 0, t: 0 },
    ...{ x: job.name, u: user, N: host.replace(/\..*/, ""), s: "batch" },
  });
  return resolve(job.run.cwd, name);
}
