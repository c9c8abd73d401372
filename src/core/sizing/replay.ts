import { clamp } from "../clamp.js";
import { BYTE_SECONDS_PER_GIB_HOUR, MIB } from "../units.js";
import type { AdaptiveTuning } from "./adaptive/tuning.js";
import { REQUEST, type RunFacts } from "./facts.js";
import { EMPTY_HISTORY, recordKill, recordSuccess, type JobHistory, type Kill } from "./history.js";
import { AUTO, type SizingPolicy } from "./request.js";
import { SampleSteps } from "./sample-steps.js";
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
  /**
   * What its first attempt asked for; null for a retry whose first attempt is unknown. Absent where
   * the record cannot tell a retry, whose request gives away that the run was killed.
   */
  firstRequestBytes?: number | null;
  /** What it worked on, by a name that the workflow's other steps use too. */
  sample?: string | null;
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

interface Scheduled {
  row: ReplayRow;
  rowIndex: number;
  start: number;
  end: number;
}

interface ReplayedJob {
  history: JobHistory;
  running: number;
  /** The least that any of its rows so far asked for, which is the least likely to be a retry's. */
  leastRequestBytes: number | null;
}

interface Replayed {
  row: ReplayRow;
  /** Its place in the order of starts. */
  runId: number;
  job: ReplayedJob;
  facts: RunFacts;
  /** What it gets while nothing is learned. */
  requestedMib: number;
}

interface Outcome {
  run: Replayed;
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
  const starts = schedule(rows, byTime);
  const ends = starts.toSorted((a, b) => a.end - b.end).values();
  const jobs = new Map<string, ReplayedJob>();
  const steps = policy === "adaptive" ? new SampleSteps() : null;
  const running = new Map<Scheduled, Outcome>();
  let ending = ends.next().value;
  for (const [place, run] of starts.entries()) {
    for (; ending !== undefined && ending.end <= run.start; ending = ends.next().value) {
      const ended = running.get(ending);
      // A run of no length that is yet to start.
      if (ended === undefined) break;
      running.delete(ending);
      learnFrom(ended, steps);
    }
    const { row } = run;
    const job = jobs.get(row.job) ?? {
      history: EMPTY_HISTORY,
      running: 0,
      leastRequestBytes: null,
    };
    jobs.set(row.job, job);
    const outcome = attempt(rules, begin(row, place + 1, job, steps));
    job.running += 1;
    if (rules.learn) running.set(run, outcome);
    account(result, run.rowIndex, outcome);
  }
  return result;
}

function hasTimes(row: ReplayRow): boolean {
  return row.startSeconds !== null && row.endSeconds !== null;
}

/** The rows in order of start. Unless they go by time, each ends as the next one starts. */
function schedule(rows: readonly ReplayRow[], byTime: boolean): Scheduled[] {
  const runs = rows.map((row, rowIndex) => {
    const start = byTime ? (row.startSeconds ?? 0) : rowIndex;
    return { row, rowIndex, start, end: byTime ? Math.max(start, row.endSeconds ?? 0) : start };
  });
  return runs.sort((a, b) => a.start - b.start);
}

/** Gathers what is known of a run as it starts. */
function begin(
  row: ReplayRow,
  runId: number,
  job: ReplayedJob,
  steps: SampleSteps | null,
): Replayed {
  const { inputBytes, requestedMemoryBytes, firstRequestBytes, sample = null } = row;
  const requestBytes = firstRequestBytes ?? job.leastRequestBytes;
  const amounts: Record<string, number> = requestBytes === null ? {} : { [REQUEST]: requestBytes };
  if (sample !== null) Object.assign(amounts, steps?.amountsFor(sample, row.job));
  const isRetry = firstRequestBytes === null;
  const ownBytes = firstRequestBytes ?? requestedMemoryBytes;
  const startBytes = isRetry ? (requestBytes ?? ownBytes) : ownBytes;
  if (ownBytes !== null && !isRetry) {
    job.leastRequestBytes = Math.min(ownBytes, job.leastRequestBytes ?? Infinity);
  }
  const requestedMib = startBytes === null ? REPLAY_DEFAULT_MIB : Math.ceil(startBytes / MIB);
  return { row, runId, job, facts: { inputBytes, amounts }, requestedMib };
}

/** A run's attempts. Its retries see its own kills, which other runs see only once it ends. */
function attempt(rules: SizingRules, run: Replayed): Outcome {
  const { row, runId, job, facts, requestedMib } = run;
  const kills: Kill[] = [];
  let { history } = job;
  let floorMib = 1;
  for (;;) {
    const learnedMib = sizeRun(history, rules, facts, LARGEST_GRANT, job.running).memoryMib?.min;
    const grantedMib = clamp(learnedMib ?? requestedMib, floorMib, REPLAY_CAP_MIB);
    if (row.peakMemoryBytes <= grantedMib * MIB) {
      return { run, kills, fittingMib: grantedMib };
    }
    const kill: Kill = {
      runId,
      policy: rules.policy,
      grantedMemoryMib: grantedMib,
      seenBytes: null,
      ...facts,
      earlierKills: kills.length,
      capMib: REPLAY_CAP_MIB,
      declaredMemory: AUTO,
    };
    kills.push(kill);
    if (grantedMib >= REPLAY_CAP_MIB) return { run, kills, fittingMib: null };
    ({ history, floorMib } = recordKill(history, kill));
  }
}

function learnFrom({ run, kills, fittingMib }: Outcome, steps: SampleSteps | null): void {
  const { row, runId, job, facts } = run;
  job.running -= 1;
  for (const kill of kills) job.history = recordKill(job.history, kill).history;
  if (fittingMib === null) return;
  const runtimeMs = row.runtimeSeconds === null ? null : row.runtimeSeconds * 1000;
  if (row.sample)
    steps?.record(row.sample, { job: row.job, peakBytes: row.peakMemoryBytes, runtimeMs });
  job.history = recordSuccess(job.history, {
    runId,
    peakMemoryBytes: row.peakMemoryBytes,
    peakCpus: null,
    meanCpus: null,
    runtimeMs,
    ...facts,
    grantedMemoryMib: fittingMib,
    grantedCpus: null,
    doubtful: false,
  });
}

function account(result: ReplayResult, rowIndex: number, outcome: Outcome): void {
  const { kills, fittingMib } = outcome;
  const { row } = outcome.run;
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
