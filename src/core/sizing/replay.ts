import { clamp } from "../clamp.js";
import { BYTE_SECONDS_PER_GIB_HOUR, MIB } from "../units.js";
import type { AdaptiveTuning } from "./adaptive/tuning.js";
import { EMPTY_HISTORY, recordKill, recordSuccess, type JobHistory, type Kill } from "./history.js";
import { AUTO, type SizingPolicy } from "./request.js";
import { sizeRun, type SizingRules } from "./size-run.js";
import { mean } from "./statistics.js";

/** No allocation is larger. A run that needs more is killed here once, and never succeeds. */
export const REPLAY_CAP_MIB = 128 * 1024;
/** What a row with no requested memory gets until the policy has learned. */
export const REPLAY_DEFAULT_MIB = 1024;

const LARGEST_GRANT = { cpus: 1, memoryMib: REPLAY_CAP_MIB };

/** One recorded successful run. */
export interface ReplayRow {
  job: string;
  inputBytes: number | null;
  requestedMemoryBytes: number | null;
  peakMemoryBytes: number;
  /** A row with no runtime is still learned from and can be killed, but adds no GiB-hours. */
  runtimeSeconds: number | null;
  startSeconds: number | null;
  endSeconds: number | null;
}

/** `requested` learns nothing: it gives the row's request, and 1.5 times more after each kill. */
export type ReplayPolicy = "requested" | SizingPolicy;

export interface ReplayOptions {
  policy: ReplayPolicy;
  /** Go by start time, and learn from a run only once it has ended. */
  concurrent: boolean;
  /** Other constants for the adaptive policy than those it ships with. */
  tuning?: AdaptiveTuning;
}

export interface ReplayResult {
  runs: number;
  /** Runs killed at least once. */
  killedRuns: number;
  /** Those of them that needed more than `REPLAY_CAP_MIB`. */
  failedRuns: number;
  usedGibHours: number;
  wastedGibHours: number;
  /** Each attempt's allocation, by input row. */
  allocationsMib: number[][];
}

interface Replayed {
  row: ReplayRow;
  rowIndex: number;
  /** Its place in the order of starts. */
  runId: number;
}

interface Outcome extends Replayed {
  kills: Kill[];
  /** Null if even the cap was too little. */
  fittingMib: number | null;
}

/** Tries the scheduler's own sizing on one file's rows, starting with no history. */
export function replay(rows: readonly ReplayRow[], options: ReplayOptions): ReplayResult {
  const { policy, tuning } = options;
  const rules: SizingRules = {
    cpus: AUTO,
    memory: AUTO,
    policy: policy === "requested" ? "percentile" : policy,
    learn: policy !== "requested",
    tuning,
  };
  const byTime = options.concurrent && rows.every(hasTimes);
  const result: ReplayResult = {
    runs: rows.length,
    killedRuns: 0,
    failedRuns: 0,
    usedGibHours: 0,
    wastedGibHours: 0,
    allocationsMib: rows.map(() => []),
  };
  for (const runs of runsByJob(rows, byTime)) {
    for (const outcome of replayJob(runs, rules, byTime)) account(result, outcome);
  }
  return result;
}

function hasTimes(row: ReplayRow): boolean {
  return row.startSeconds !== null && row.endSeconds !== null;
}

function runsByJob(rows: readonly ReplayRow[], byTime: boolean): Iterable<Replayed[]> {
  const ordered = rows.map((row, rowIndex) => ({ row, rowIndex }));
  if (byTime) ordered.sort((a, b) => (a.row.startSeconds ?? 0) - (b.row.startSeconds ?? 0));
  const jobs = new Map<string, Replayed[]>();
  ordered.forEach(({ row, rowIndex }, place) => {
    const runs = jobs.get(row.job) ?? [];
    runs.push({ row, rowIndex, runId: place + 1 });
    jobs.set(row.job, runs);
  });
  return jobs.values();
}

function* replayJob(
  runs: readonly Replayed[],
  rules: SizingRules,
  byTime: boolean,
): Iterable<Outcome> {
  const endOf = (run: Replayed): number => (byTime ? (run.row.endSeconds ?? 0) : run.runId);
  const startOf = (run: Replayed): number => (byTime ? (run.row.startSeconds ?? 0) : run.runId);
  let history = EMPTY_HISTORY;
  /** Started and not yet learned from, the next to end last. */
  const running: Outcome[] = [];
  for (const run of runs) {
    for (let next = running.at(-1); next && endOf(next) <= startOf(run); next = running.at(-1)) {
      history = learnFrom(history, next);
      running.pop();
    }
    const outcome = attempt(history, rules, run);
    const place = running.findLastIndex((other) => endOf(other) > endOf(run)) + 1;
    if (rules.learn) running.splice(place, 0, outcome);
    yield outcome;
  }
}

/** A run's attempts. Its retries see its own kills, which other runs see only once it ends. */
function attempt(historyAtStart: JobHistory, rules: SizingRules, run: Replayed): Outcome {
  const { row, rowIndex, runId } = run;
  const requestedMib = Math.ceil((row.requestedMemoryBytes ?? REPLAY_DEFAULT_MIB * MIB) / MIB);
  const kills: Kill[] = [];
  let history = historyAtStart;
  let floorMib = 1;
  for (;;) {
    const learnedMib = sizeRun(history, rules, row.inputBytes, LARGEST_GRANT).memoryMib?.min;
    const grantedMib = clamp(learnedMib ?? requestedMib, floorMib, REPLAY_CAP_MIB);
    if (row.peakMemoryBytes <= grantedMib * MIB) {
      return { row, rowIndex, runId, kills, fittingMib: grantedMib };
    }
    const kill: Kill = {
      runId,
      policy: rules.policy,
      grantedMemoryMib: grantedMib,
      seenBytes: null,
      inputBytes: row.inputBytes,
      earlierKills: kills.length,
      capMib: REPLAY_CAP_MIB,
      declaredMemory: AUTO,
    };
    kills.push(kill);
    if (grantedMib >= REPLAY_CAP_MIB) return { row, rowIndex, runId, kills, fittingMib: null };
    ({ history, floorMib } = recordKill(history, kill));
  }
}

function learnFrom(before: JobHistory, outcome: Outcome): JobHistory {
  const { row, runId, kills, fittingMib } = outcome;
  const history = kills.reduce((soFar, kill) => recordKill(soFar, kill).history, before);
  if (fittingMib === null) return history;
  return recordSuccess(history, {
    runId,
    peakMemoryBytes: row.peakMemoryBytes,
    peakCpus: null,
    meanCpus: null,
    runtimeMs: row.runtimeSeconds === null ? null : row.runtimeSeconds * 1000,
    inputBytes: row.inputBytes,
    grantedMemoryMib: fittingMib,
    grantedCpus: null,
    doubtful: false,
  });
}

function account(result: ReplayResult, { row, rowIndex, kills, fittingMib }: Outcome): void {
  const gibHoursPerByte = (row.runtimeSeconds ?? 0) / BYTE_SECONDS_PER_GIB_HOUR;
  const allocationsMib = kills.map((kill) => kill.grantedMemoryMib);
  if (fittingMib !== null) allocationsMib.push(fittingMib);
  const allocatedBytes = allocationsMib.reduce((sum, mib) => sum + mib * MIB, 0);
  const usedBytes = fittingMib === null ? 0 : row.peakMemoryBytes;
  result.allocationsMib[rowIndex] = allocationsMib;
  result.usedGibHours += usedBytes * gibHoursPerByte;
  result.wastedGibHours += (allocatedBytes - usedBytes) * gibHoursPerByte;
  if (kills.length > 0) result.killedRuns += 1;
  if (fittingMib === null) result.failedRuns += 1;
}

export type ReplayTotals = Pick<ReplayResult, "runs" | "killedRuns" | "wastedGibHours">;

export interface ReplaySummary {
  /** The geometric mean of waste over the baseline's, in files where both wasted any; or null. */
  wasteRatio: number | null;
  /** The plain mean of the share of runs killed, from 0 to 1, in files with runs; or null. */
  killedShare: number | null;
}

/**
 * Sums up several files so that each counts alike, whatever its size. Each file has its result
 * under the policy in question and under the one it is compared with.
 */
export function summarizeReplays(
  files: readonly { result: ReplayTotals; baseline: ReplayTotals }[],
): ReplaySummary {
  const logRatios = files
    .map(({ result, baseline }) => Math.log(result.wastedGibHours / baseline.wastedGibHours))
    .filter(Number.isFinite);
  const shares = files
    .filter(({ result }) => result.runs > 0)
    .map(({ result }) => result.killedRuns / result.runs);
  const meanLogRatio = mean(logRatios);
  return {
    wasteRatio: meanLogRatio === null ? null : Math.exp(meanLogRatio),
    killedShare: mean(shares),
  };
}
