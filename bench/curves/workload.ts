// Turns a workflow's recorded curves into a batch that takes a minute or two, by one rule for all.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

export const ROOM_MIB = 2048;
export const CPUS = 32;

/** The jobs that are replayed hold this much of the workflow's memory × time. */
const HEAVY_SHARE = 0.95;
const RUNS = 42;
const LEAST_RUNS = 5;
/** Just under half, so that any two runs fit by their peaks. */
const LARGEST_PEAK_MIB = 0.49 * ROOM_MIB;
/** The longest run's share of the time that perfect packing would take. */
const LONGEST_SHARE = 1 / 3;
const DECLARED_MS = 90_000;
/** What the replay program holds besides its curve. */
const OVERHEAD_MIB = 2;

export interface Task {
  job: string;
  runtimeMs: number;
  /** What it holds in each equal part of its runtime. */
  levelsMib: number[];
}

export interface Workload {
  name: string;
  timed: Task[];
  /** Other tasks of the same jobs, to learn from. */
  taught: Task[];
  /** Within a job, runtimes are in proportion to the recorded ones to this power. */
  exponent: number;
}

/** One for each file of `$SNUG_TEST_DATA/curves`. */
export function workloads(): Workload[] {
  if (!process.env.SNUG_TEST_DATA) throw new Error("set SNUG_TEST_DATA to a folder with curves/");
  const folder = join(process.env.SNUG_TEST_DATA, "curves");
  const files = readdirSync(folder).filter((name) => name.endsWith(".jsonl"));
  return files.map((name) => workloadOf(basename(name, ".jsonl"), readTasks(join(folder, name))));
}

export function readTasks(path: string): Task[] {
  const lines = readFileSync(path, "utf8").split("\n").filter(Boolean);
  return lines
    .map((line) => JSON.parse(line))
    .map((row) => ({
      job: row.job,
      runtimeMs: row.runtime_seconds * 1000,
      levelsMib: row.memory_mib,
    }))
    .filter((task) => areaOf([task]) > 0);
}

export function workloadOf(name: string, recorded: Task[]): Workload {
  const heavy = heavyJobs(recorded);
  if (heavy.length === 0) throw new Error(`${name} has no job of ${2 * LEAST_RUNS} tasks`);
  const memoryScale = LARGEST_PEAK_MIB / peakMib(heavy.flat());
  const jobs = heavy.map((tasks) => scaled(tasks, memoryScale, 1));
  const exponents = Array.from({ length: 21 }, (_, step) => (20 - step) / 20);
  const exponent = exponents.find((each) => isEven(sample(jobs, 0.75, each))) ?? 0;
  const timed = sample(jobs, 0.75, exponent);
  const timeScale = DECLARED_MS / jobByJobMs(timed);
  return {
    name,
    timed: scaled(timed, 1, timeScale),
    taught: scaled(sample(jobs, 0.25, exponent), 1, timeScale),
    exponent,
  };
}

/** In the order of their first starts. A job needs enough tasks both to learn from and to time. */
function heavyJobs(recorded: Task[]): Task[][] {
  const jobs = byJob(recorded).filter((tasks) => tasks.length >= 2 * LEAST_RUNS);
  const areas = jobs.map(areaOf);
  const heavier = (area: number): number => sum(areas.filter((other) => other > area));
  return jobs.filter((_, index) => heavier(areas[index]) < HEAVY_SHARE * sum(areas));
}

/**
 * Evenly spaced tasks of each job, `offset` of the way through each interval. A job keeps its share
 * of memory × time. It gets about that share of the runs too, so that no job's runs shrink to less
 * than it takes to touch their memory.
 */
function sample(jobs: Task[][], offset: number, exponent: number): Task[] {
  const wholeArea = areaOf(jobs.flat());
  return jobs.flatMap((tasks) => {
    const fairCount = Math.round((RUNS * areaOf(tasks)) / wholeArea);
    const count = Math.min(Math.max(fairCount, LEAST_RUNS), Math.floor(tasks.length / 2));
    const picked = Array.from({ length: count }, (_, index) => {
      const task = tasks[Math.floor(((index + offset) * tasks.length) / count)];
      return { ...task, runtimeMs: task.runtimeMs ** exponent };
    });
    return scaled(picked, 1, areaOf(tasks) / areaOf(picked));
  });
}

function isEven(tasks: Task[]): boolean {
  return Math.max(...tasks.map((task) => task.runtimeMs)) <= LONGEST_SHARE * idealMs(tasks);
}

function scaled(tasks: Task[], memoryScale: number, timeScale: number): Task[] {
  return tasks.map(({ job, runtimeMs, levelsMib }) => ({
    job,
    runtimeMs: runtimeMs * timeScale,
    levelsMib: levelsMib.map((mib) => mib * memoryScale),
  }));
}

export function byJob(tasks: Task[]): Task[][] {
  const names = [...new Set(tasks.map((task) => task.job))];
  return names.map((name) => tasks.filter((task) => task.job === name));
}

/** The most that a replay of any of the tasks holds. */
export function peakMib(tasks: Task[]): number {
  const most = tasks.reduce((mib, task) => Math.max(mib, ...task.levelsMib), 0);
  return Math.ceil(most) + OVERHEAD_MIB;
}

/** How many of the tasks may run at once, going by their largest peak. */
export function safeSlots(tasks: Task[]): number {
  return Math.min(CPUS, Math.floor(ROOM_MIB / peakMib(tasks)));
}

/** How many of the tasks fit at once, going by their mean use. */
export function meanSlots(tasks: Task[]): number {
  return Math.min(CPUS, Math.floor(sum(tasks.map((task) => task.runtimeMs)) / idealMs(tasks)));
}

/** How long the tasks take in order, in their safe slots. */
export function slottedMs(tasks: Task[]): number {
  const ends: number[] = Array(safeSlots(tasks)).fill(0);
  for (const task of tasks) ends[ends.indexOf(Math.min(...ends))] += task.runtimeMs;
  return Math.max(...ends);
}

export function jobByJobMs(tasks: Task[]): number {
  return sum(byJob(tasks).map(slottedMs));
}

/** How long the tasks would take if the room were always full. */
export function idealMs(tasks: Task[]): number {
  return areaOf(tasks) / ROOM_MIB;
}

/** Memory × time, in MiB × ms. */
function areaOf(tasks: Task[]): number {
  return sum(tasks.map((task) => (task.runtimeMs * sum(task.levelsMib)) / task.levelsMib.length));
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
