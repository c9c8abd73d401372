/** Runs with known needs, and the files that each tool would write of them. */
import fc from "fast-check";
import { lines, MIB } from "./records.js";

const JOBS = ["align", "sort", "call"];

/** How a record is damaged, or how it understates its run. */
const FAULTS = [
  "cut field",
  "cut row",
  "no name",
  "no peak",
  "tiny peak",
  "negative peak",
] as const;
type Fault = (typeof FAULTS)[number];

export interface Task {
  job: string;
  /** Each step's need. Only Slurm tells them apart. */
  stepsMib: number[];
  overlaps: boolean;
  seconds: number;
  /** What its first attempt asks for, as a share of its needs. Each retry doubles both. */
  memoryShare: number;
  timeShare: number;
  attempts: number;
  /** What its site reports for a run that was killed. */
  killExit: number;
  /** How much of a killed run's memory the last sample saw. */
  seenShare: number;
  fault: Fault | null;
}

export interface Attempt {
  task: Task;
  /** The task's place in the history. */
  index: number;
  number: number;
  requestMib: number;
  limitSeconds: number;
  ending: "succeeded" | "memory" | "time";
  seconds: number;
  fault: Fault | null;
}

const ample = fc.constantFrom(1.05, 1.5, 4, 20);

export const cleanTask: fc.Arbitrary<Task> = fc.record({
  job: fc.constantFrom(...JOBS),
  stepsMib: fc.array(fc.integer({ min: 100, max: 30_000 }), { minLength: 1, maxLength: 4 }),
  overlaps: fc.boolean(),
  seconds: fc.integer({ min: 10, max: 600 }).map((minutes) => minutes * 60),
  memoryShare: ample,
  timeShare: ample,
  attempts: fc.constant(1),
  killExit: fc.constant(137),
  seenShare: fc.constant(1),
  fault: fc.constant(null),
});

const trouble = fc.record(
  {
    memoryShare: fc.constantFrom(0.2, 0.6, 0.9),
    timeShare: fc.constantFrom(0.2, 0.6, 0.9),
    attempts: fc.integer({ min: 2, max: 4 }),
    killExit: fc.constantFrom(1, 104, 125, 130, 134, 139, 140, 143, 247),
    seenShare: fc.constantFrom(0.05, 0.5),
    fault: fc.constantFrom(...FAULTS),
  },
  { requiredKeys: [] },
);

export const troubledTask: fc.Arbitrary<Task> = fc
  .tuple(cleanTask, trouble)
  .map(([task, changes]) => ({ ...task, ...changes }));

export function needMib({ stepsMib, overlaps }: Task) {
  return overlaps ? stepsMib.reduce((sum, mib) => sum + mib) : Math.max(...stepsMib);
}

export function attemptsOf(task: Task, index: number) {
  const attempts: Attempt[] = [];
  for (let number = 1; number <= task.attempts; number++) {
    const growth = 2 ** (number - 1);
    const requestMib = Math.ceil(needMib(task) * task.memoryShare) * growth;
    const limitSeconds = Math.ceil((task.seconds * task.timeShare) / 60) * 60 * growth;
    const inTime = Math.min(task.seconds, limitSeconds);
    const byTime = inTime < task.seconds ? "time" : "succeeded";
    const ending = requestMib < needMib(task) ? "memory" : byTime;
    const seconds = ending === "memory" ? Math.ceil(inTime * 0.3) : inTime;
    const fault = ending === "succeeded" ? task.fault : null;
    attempts.push({ task, index, number, requestMib, limitSeconds, ending, seconds, fault });
    if (ending === "succeeded") break;
  }
  return attempts;
}

export interface Format {
  /** Whether it has rows for attempts that failed. */
  hasFailures: boolean;
  write(attempts: Attempt[]): string;
}

function peakCell(fault: Fault | null, whole: string, tiny: string) {
  if (fault === "cut field") return `${whole.slice(0, 2)}+`;
  if (fault === "negative peak") return `-${whole}`;
  if (fault === "no peak") return "";
  return fault === "tiny peak" ? tiny : whole;
}

function rowOf(fault: Fault | null, cells: (string | number)[], separator: string) {
  return (fault === "cut row" ? cells.slice(0, 3) : cells).join(separator);
}

const nameOf = ({ fault, task }: Attempt) => (fault === "no name" ? "" : task.job);

function nextflow(hasExtras: boolean): Format {
  const row = (attempt: Attempt) => {
    const { task, ending, fault } = attempt;
    const succeeded = ending === "succeeded";
    const cells = [
      `${attempt.index}/${attempt.number}`,
      nameOf(attempt) && `${task.job} (s${attempt.index})`,
      succeeded ? "COMPLETED" : "FAILED",
      succeeded ? 0 : task.killExit,
      `${attempt.seconds}s`,
      succeeded ? peakCell(fault, `${needMib(task)} MB`, "4 KB") : "-",
    ];
    const extras = [attempt.number, attempt.requestMib * MIB, attempt.limitSeconds * 1000];
    return rowOf(fault, hasExtras ? [...cells, ...extras] : cells, "\t");
  };
  const header = `hash name status exit realtime peak_rss${hasExtras ? " attempt memory time" : ""}`;
  return {
    hasFailures: true,
    write: (attempts) => lines(header.replaceAll(" ", "\t"), ...attempts.map(row)),
  };
}

/** Each `srun` of an attempt, as far as the attempt got. */
function stepsOf({ task, ending, requestMib, seconds }: Attempt) {
  // A program that gives up by itself, as Java does, has filled most of its request by then.
  const seen = task.killExit === 1 ? 0.85 : task.seenShare;
  const share = ending === "memory" ? (requestMib * seen) / needMib(task) : 1;
  const length = Math.floor(seconds / task.stepsMib.length);
  return task.stepsMib.map((mib, step) => ({
    kib: Math.ceil(mib * share * 1024),
    start: task.overlaps ? 0 : step * length,
    seconds: length,
  }));
}

function stateOf({ ending, task }: Attempt) {
  if (ending === "succeeded") return "COMPLETED";
  if (task.killExit !== 137) return "FAILED";
  return ending === "memory" ? "OUT_OF_MEMORY" : "TIMEOUT";
}

const EPOCH = 1_772_000_000;

function sacctText(hasStart: boolean): Format {
  const date = (seconds: number) => new Date((EPOCH + seconds) * 1000).toISOString().slice(0, 19);
  const rows = (attempt: Attempt, at: number) => {
    const { fault, ending, task } = attempt;
    const end = [stateOf(attempt), `${ending === "succeeded" ? 0 : task.killExit % 128}:0`];
    const start = (seconds: number) => (hasStart ? [date(seconds)] : []);
    const asked = [attempt.limitSeconds / 60, `${attempt.requestMib}M`];
    const job = [at, nameOf(attempt), ...end, attempt.seconds, ...asked, "", "", ...start(0)];
    const steps = stepsOf(attempt).map((step, number) => {
      const peak = peakCell(fault, `${step.kib}K`, "4K");
      const cells = [`${at}.${number}`, "task", ...end, step.seconds, "", "", 1, peak];
      return rowOf(number === 0 ? fault : null, [...cells, ...start(step.start)], "|");
    });
    // Without its own row, a job's steps are orphans.
    return fault === "no name" ? steps : [job.join("|"), ...steps];
  };
  const header = "JobID|JobName|State|ExitCode|ElapsedRaw|TimelimitRaw|ReqMem|NTasks|MaxRSS";
  return {
    hasFailures: true,
    write: (attempts) => lines(hasStart ? `${header}|Start` : header, ...attempts.flatMap(rows)),
  };
}

function sacctJsonJob(attempt: Attempt, id: number) {
  const { fault, ending, task } = attempt;
  const memory = (count: number) => [{ type: "mem", count }];
  const bytes = (kib: number) => Number(peakCell(fault, String(kib * 1024), "4096"));
  return {
    job_id: id,
    name: nameOf(attempt),
    state: { current: stateOf(attempt) },
    exit_code: { return_code: ending === "succeeded" ? 0 : task.killExit },
    time: { elapsed: attempt.seconds, limit: attempt.limitSeconds / 60 },
    tres: { requested: memory(attempt.requestMib) },
    steps: stepsOf(attempt).map((step) => ({
      step: { name: "task" },
      state: stateOf(attempt),
      time: { start: EPOCH + step.start, elapsed: step.seconds },
      tasks: { count: 1 },
      tres: { requested: { max: memory(bytes(step.kib)) } },
    })),
  };
}

function successes(header: string, separator: string, unit: number, tiny: string): Format {
  const row = (attempt: Attempt) => {
    const peak = peakCell(attempt.fault, String(needMib(attempt.task) * unit), tiny);
    const cells = [attempt.index, attempt.task.job, attempt.seconds, peak];
    return rowOf(attempt.fault, cells, separator);
  };
  return { hasFailures: false, write: (attempts) => lines(header, ...attempts.map(row)) };
}

export const FORMATS = {
  "a default Nextflow trace": nextflow(false),
  "a full Nextflow trace": nextflow(true),
  "sacct -P": sacctText(true),
  "sacct --json": {
    hasFailures: true,
    write: (attempts) => JSON.stringify({ jobs: attempts.map(sacctJsonJob) }),
  },
  "Snakemake benchmarks": successes("jobid\trule_name\ts\tmax_rss", "\t", 1, "0.01"),
  "a plain table": successes("sample,job,runtime_seconds,peak_memory_bytes", ",", MIB, "4096"),
} satisfies Record<string, Format>;

/** It is no clean record of a job with several steps. */
export const SACCT_WITHOUT_START = sacctText(false);
