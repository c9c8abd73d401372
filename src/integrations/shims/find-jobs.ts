/** Finds batch jobs. Any other run is invisible here, as it has no id that sbatch gave. */
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { excerpt } from "../../config/blame.js";
import { parseNodePattern } from "../../core/capacity/targets.js";
import { InputError } from "../../core/errors.js";
import { LAUNCHER_VARIABLE } from "../../core/tool-commands.js";
import { INSIGHT_LIMITS } from "../../api/insight.js";
import { batchJobsOf } from "../sbatch/job-command.js";
import { leaveExitFile } from "../sbatch/nextflow.js";
import type { Call } from "./call.js";
import { jobOf, UID, USER, type Job } from "./job-facts.js";

/** As with Slurm's MinJobAge, `squeue` is sure to know a job for this long after its end. */
export const REMEMBERED_MS = 300_000;

const JOB_ID = /^([1-9]\d{0,14})(?:_(\d+|\*|\[[\d,:%-]+\]))?(?:\.(\w+))?$/;
const TASK_RANGE = /^(\d+)(?:-(\d+)(?::([1-9]\d*))?)?$/;

/** Like `57`, `57_3`, `57_[1-3,7]` or `57.batch`. */
export interface JobId {
  text: string;
  number: number;
  /** Null names every task. */
  hasTask: ((index: number) => boolean) | null;
  step: string | undefined;
}

export function parseJobId(text: string): JobId {
  const [, number, tasks = "*", step] = JOB_ID.exec(text.trim()) ?? [];
  const ranges = tasks
    .replace(/^\[|(%\d+)?\]$/g, "")
    .split(",")
    .map((range) => TASK_RANGE.exec(range));
  if (number === undefined || (tasks !== "*" && ranges.includes(null))) {
    throw new InputError(`Invalid job id "${excerpt(text)}"; give one like 57, 57_3 or 57_[1-3]`);
  }
  const hasTask = (index: number): boolean =>
    ranges.some((range) => {
      const [, from, to = from, stride = 1] = range ?? [];
      const offset = index - Number(from);
      return offset >= 0 && index <= Number(to) && offset % Number(stride) === 0;
    });
  return { text, number: Number(number), hasTask: tasks === "*" ? null : hasTask, step };
}

/** The jobs of each id, of any age. An array's id names all its tasks, and a task has its run's too. */
export async function jobsNamed(client: Client, ids: JobId[]): Promise<Map<JobId, Job[]>> {
  const byNumber = new Map<number, Job[]>();
  const found = new Map<JobId, Job[]>();
  for (const id of ids) {
    const { number, hasTask } = id;
    const jobs = byNumber.get(number) ?? (await jobsNumbered(client, number));
    byNumber.set(number, jobs);
    const isNamed = ({ jobId, task }: Job): boolean =>
      hasTask === null || (jobId === number && task !== null && hasTask(task.index));
    found.set(id, jobs.filter(isNamed));
  }
  return found;
}

/** The next run is asked for, since an array's first may have been pruned. */
async function jobsNumbered(client: Client, number: number): Promise<Job[]> {
  const [job] = jobsOf(await client.runs({ above: number - 1, limit: 1 }));
  if (job?.jobId === number && job.task !== null && job.run.batch !== null) {
    return jobsOf(await client.runs({ batch: Number(job.run.batch.slice(1)) }));
  }
  return job?.run.id === number ? [job] : [];
}

export async function openJobs(client: Client): Promise<Job[]> {
  const jobs: Job[] = [];
  for await (const runs of client.pagesOfRuns({ states: ["waiting", "running"] })) {
    jobs.push(...jobsOf(runs));
  }
  return jobs;
}

/** Every job that had not ended before `time`, oldest first. */
export async function jobsSince(client: Client, time: number): Promise<Job[]> {
  const { runsPerPage: limit, searchedRuns: scan } = INSIGHT_LIMITS;
  const jobs: Job[] = [];
  for (let before: number | undefined | null; before !== null;) {
    const search = { text: LAUNCHER_VARIABLE, before, limit, scan };
    const page = await client.searchRuns({ ...search, open_since_ms: Math.max(0, time) });
    jobs.push(...jobsOf(page.runs).filter(({ ended }) => (ended ?? Infinity) >= time));
    before = page.next_before;
  }
  return jobs.reverse();
}

/** Whoever is told that a Nextflow task was killed finds its exit file too. */
export function jobsOf(runs: RunView[]): Job[] {
  const jobs = batchJobsOf(runs);
  jobs.forEach(leaveExitFile);
  return jobs.map(jobOf);
}

/** Each job once, as it was last seen, and oldest first. */
export function distinct(lists: Iterable<Job[]>): Job[] {
  const latest = new Map([...lists].flat().map((job) => [job.run.id, job]));
  return [...latest.values()].sort((a, b) => a.run.id - b.run.id);
}

/** The filters that squeue, scancel and sacct share. */
export function filterOf(call: Call): (job: Job) => boolean {
  const allows = (option: string, ...values: (string | undefined)[]): boolean =>
    call.list(option)?.some((item) => values.includes(item)) ?? true;
  const nodes = call.list("nodelist")?.map(parseNodePattern);
  return (job) =>
    allows("user", USER, String(UID)) &&
    (call.last("name") === job.name || allows("name", job.name)) &&
    allows("partition", ...job.partition.split(",")) &&
    allows("account", job.account) &&
    allows("qos", job.qos) &&
    (nodes?.some((matches) => matches({ name: job.node, available_features: null })) ?? true);
}
