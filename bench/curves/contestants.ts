// The ways to get a list of tasks done in one room. Each replays them with real processes.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RunView } from "../../src/api/views.js";
import { compiled } from "../../test/support/compiled.js";
import { type Bench, millisecondsOf } from "../support.js";
import {
  byJob,
  CPUS,
  jobByJobMs,
  meanSlots,
  peakMib,
  ROOM_MIB,
  safeSlots,
  slottedMs,
  sum,
  type Task,
} from "./workload.js";

const LIMIT_MS = 300_000;
const TALLY_BYTES = 8192;

export interface Outcome {
  ms: number;
  kills: number;
  /** The most that the replays held together, as a share of the room. */
  peakShare: number;
}

export interface SnugOutcome extends Outcome {
  /** The share of the attempts' time for which they were paused. */
  pausedShare: number;
  limits: string;
  runs: RunView[];
}

export interface SnugOptions {
  serverFlags?: string[];
  /** The flags for one job's tasks. */
  flagsOf?: (tasks: Task[]) => string[];
}

export function atLargestPeak(tasks: Task[]): string[] {
  return ["--memory", `${peakMib(tasks)}M`];
}

/** Starts and stops a server in the bench's home, which keeps what it learns. Every run must succeed. */
export function bySnug(bench: Bench, tasks: Task[], options: SnugOptions = {}): SnugOutcome {
  const { serverFlags = [], flagsOf = (): string[] => [] } = options;
  const room = ["--cpus", String(CPUS), "--memory", `${ROOM_MIB}M`];
  bench.snug(["server", "start", ...room, ...serverFlags]);
  try {
    const outcome = contest(bench, tasks, (replay) => {
      const batches = byJob(tasks).map((own) => {
        const job = ["--job", own[0].job, ...flagsOf(own), "--", ...replay];
        return bench.snug(["map", "--detach", ...job], { input: inputOf(own) }).trim();
      });
      bench.snug(["wait", ...batches], { timeout: LIMIT_MS });
    });
    const runs: RunView[] = JSON.parse(bench.snug(["ls", "--json", "--limit", `${tasks.length}`]));
    const attempts = runs.flatMap((run) => run.attempts);
    const pausedMs = sum(attempts.map((attempt) => attempt.pauses?.total_ms ?? 0));
    const wholeMs = sum(attempts.map((attempt) => attempt.duration_ms ?? 0));
    const [{ measured_by: limits }] = JSON.parse(bench.snug(["workers", "--json"]));
    return { ...outcome, pausedShare: pausedMs / wholeMs, limits, runs };
  } finally {
    bench.snug(["server", "stop", "--cancel"]);
  }
}

/** One `parallel` for all tasks, or one for each job in turn, whichever the runtimes favour. */
export function bySafeParallel(bench: Bench, tasks: Task[]): Outcome & { slots: number[] } {
  const groups = jobByJobMs(tasks) < slottedMs(tasks) ? byJob(tasks) : [tasks];
  const outcome = contest(bench, tasks, (replay) => {
    for (const group of groups) parallel(bench, ["-j", `${safeSlots(group)}`, ...replay], group);
  });
  return { ...outcome, slots: groups.map(safeSlots) };
}

/**
 * `parallel` starts no task while the host has less free than the threshold, and then lets only one
 * run. So the threshold is what would be free with the room full. It begins to suspend at twice the
 * threshold, but half this figure would let it start tasks until half the host was full.
 * It gets the slots that fit by mean use, since more would only fill the room with suspended tasks.
 */
export function bySuspendingParallel(bench: Bench, tasks: Task[]): Outcome {
  const threshold = `${hostFreeKib() - ROOM_MIB * 1024}K`;
  return contest(bench, tasks, (replay) =>
    parallel(bench, ["-j", `${meanSlots(tasks)}`, "--memsuspend", threshold, ...replay], tasks),
  );
}

/** As `parallel` counts it. */
function hostFreeKib(): number {
  const meminfo = readFileSync("/proc/meminfo", "utf8");
  const fields = [...meminfo.matchAll(/^(?:MemFree|Buffers|Cached|SwapCached):\s+(\d+)/gm)];
  return sum(fields.map(([, kib]) => Number(kib)));
}

function parallel(bench: Bench, args: string[], tasks: Task[]): void {
  bench.run("parallel", ["--will-cite", ...args], { input: inputOf(tasks), timeout: LIMIT_MS });
}

/** Times `work`, which must run the command `replay` to its end with each line of `inputOf(tasks)`. */
function contest(bench: Bench, tasks: Task[], work: (replay: string[]) => void): Outcome {
  const path = join(bench.folder, "tally");
  writeFileSync(path, Buffer.alloc(TALLY_BYTES));
  const replay = [compiled(join(import.meta.dirname, "replay.c")), path];
  const ms = millisecondsOf(() => work(replay));
  const [starts, mostMib] = new Int32Array(Uint8Array.from(readFileSync(path)).buffer);
  return { ms, kills: starts - tasks.length, peakShare: mostMib / ROOM_MIB };
}

function inputOf(tasks: Task[]): string {
  return tasks.map((task) => `${[task.runtimeMs, ...task.levelsMib].map(Math.round)}\n`).join("");
}

/** Like `61 s, 0 kills, at most 97% of the room, 1.8% paused`. */
export function describe(outcome: Outcome | SnugOutcome): string {
  const kills = `${outcome.kills} ${outcome.kills === 1 ? "kill" : "kills"}`;
  const use = `at most ${(outcome.peakShare * 100).toFixed(0)}% of the room`;
  const paused = "pausedShare" in outcome ? outcome.pausedShare * 100 : 0;
  const parts = [`${(outcome.ms / 1000).toFixed(0)} s`, kills, use];
  return [...parts, ...(paused > 0 ? [`${paused.toFixed(1)}% paused`] : [])].join(", ");
}
