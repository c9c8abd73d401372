/** Batch jobs as runs. The launcher travels in variables, which reach every executor. */
import { resolve } from "node:path";
import type { RunView } from "../../api/views.js";
import {
  LAUNCHER_VARIABLE,
  readBatchJob,
  type JobDetails,
  type JobLabel,
} from "../../core/tool-commands.js";
import { jobFileName } from "../../core/batch-files.js";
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
  const openMode = files.append ? "append" : undefined;
  return { comment, account, qos, input, output, error, openMode, tasks, cpusPerTask };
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

/** The absolute path of a job's file, as its launcher works it out on `host`. */
export function filePathOf(
  job: BatchJob,
  stream: "input" | "output" | "error",
  { user, host }: { user: string; host: string },
): string {
  return resolve(job.run.cwd, jobFileName(job, stream, { run: job.run.id, user, host }));
}
