import { quickselect } from "d3-array";
import { clamp } from "../../core/clamp.js";
import { MAX_MEMORY_MIB } from "../../core/sizing/request.js";
import { BYTE_SECONDS_PER_GIB_HOUR, count, formatBytes, MIB } from "../../core/units.js";
import { SLURM_SAMPLE_SECONDS } from "../formats/sacct-steps.js";
import type { NameKind } from "../record.js";
import { advisedCpus } from "./advise-cpus.js";
import { advisedSeconds } from "./advise-time.js";
import type { JobUsage } from "./job-usage.js";
import type { LostRuns } from "./lost-runs.js";

/** Added to the largest peak, as shares of it. */
const MARGIN = 0.15;
const FEW_RUNS_MARGIN = 0.1;
const SPARSE_SAMPLES_MARGIN = 0.2;
const FEW_RUNS = 5;
/** What a run that was killed, and never seen to succeed with more, is given next. */
const KILL_RAISE = 1.5;
/** A shell and a container's runtime need this much beside the smallest job. */
const LEAST_MIB = 64;
/** Tools may time a run only to the second. */
const CLOCK_SECONDS = 1;

/** The advice for one job. The hours are those of its recorded successful runs. */
export interface JobAdvice {
  job: string;
  nameKinds: ReadonlySet<NameKind>;
  runs: number;
  kills: number;
  /** Those of `runs` that were a later attempt. */
  retriedRuns: number;
  /** In no order. */
  peaksBytes: Float64Array;
  medianPeakBytes: number | null;
  maxPeakBytes: number | null;
  maxRuntimeSeconds: number | null;
  /** What most first attempts asked for. */
  requestedBytes: number | null;
  requestedCpus: number | null;
  requestedSeconds: number | null;
  memoryMib: number;
  /** The advised time limit, in whole minutes; null where runtimes are not known. */
  timeSeconds: number | null;
  cpus: number | null;
  /** Its steps had shares of its memory, which may have come from `--mem-per-cpu`. */
  hasStepShares: boolean;
  usedGibHours: number | null;
  /** These three are over the runs whose first request and runtime are known. */
  requestedGibHours: number | null;
  wastedGibHours: number | null;
  /** Negative where the advice is above the request. */
  savedGibHours: number | null;
  /** What failed attempts and their retries' larger requests cost beside those hours. */
  retryGibHours: number | null;
  /** The part of that which the advice would have prevented. */
  retrySavedGibHours: number | null;
  /** They hold no text of the user's, since they go into the comments of settings. */
  warnings: string[];
}

/** Null where no record says how much memory the job needs. */
export function adviseJob(usage: JobUsage, lost: LostRuns): JobAdvice | null {
  const { failures, retries } = usage;
  const peaksBytes = new Float64Array(usage.peaksBytes);
  const middle = Math.ceil(peaksBytes.length / 2) - 1;
  const maxPeakBytes = peaksBytes.length === 0 ? null : usage.maxPeakBytes;
  if (maxPeakBytes === null && failures.killedAtBytes === null) return null;
  const requestedBytes = usage.memoryRequests.commonest();
  const neededMib = Math.min(
    advisedMib({
      runs: peaksBytes.length,
      maxPeakBytes: maxPeakBytes ?? 0,
      sparselySampled: usage.sparselySampled,
      killedAtBytes: failures.killedAtBytes ?? 0,
    }),
    provenMib(usage, requestedBytes, maxPeakBytes ?? 0) ?? Infinity,
  );
  const heldMib = Math.min(Math.ceil(failures.likelyKilledAtBytes / MIB), MAX_MEMORY_MIB);
  const memoryMib = Math.max(neededMib, heldMib);
  const cpus = advisedCpus(usage);
  const timeSeconds = advisedSeconds(usage, cpus);
  const { runs, seconds, requestedByteSeconds, wastedByteSeconds } = usage.compared;
  const comparedHours = (byteSeconds: number): number | null =>
    gibHours(runs > 0 ? byteSeconds : null);
  return {
    job: usage.job,
    nameKinds: usage.nameKinds,
    runs: peaksBytes.length,
    kills: failures.kills,
    retriedRuns: retries.runs,
    peaksBytes,
    medianPeakBytes: quickselect(peaksBytes, middle)[middle] ?? null,
    maxPeakBytes,
    maxRuntimeSeconds: usage.longestSuccessSeconds,
    requestedBytes,
    requestedCpus: usage.cpuRequests.commonest(),
    requestedSeconds: usage.timeRequests.commonest(),
    memoryMib,
    timeSeconds,
    cpus,
    hasStepShares: usage.reservedBytes > 0,
    usedGibHours: gibHours(usage.usedByteSeconds),
    requestedGibHours: comparedHours(requestedByteSeconds),
    wastedGibHours: comparedHours(wastedByteSeconds),
    savedGibHours: comparedHours(requestedByteSeconds - memoryMib * MIB * seconds),
    retryGibHours: comparedHours(retries.byteSeconds),
    retrySavedGibHours: comparedHours(retries.preventableByteSeconds),
    warnings: [
      ...usage.warnings,
      ...samplingWarnings(usage, memoryMib),
      ...stepWarnings(usage, memoryMib),
      ...failures.memoryWarnings(maxPeakBytes ?? 0, memoryMib * MIB, usage.isAssumptionWrong),
      ...failures.timeWarnings(usage.longestSuccessSeconds ?? 0),
      ...lost.warnings(usage.job, maxPeakBytes ?? 0, timeSeconds),
    ],
  };
}

/** What is known of a job's need. A size of 0 means that there was no such run. */
export interface MemoryEvidence {
  runs: number;
  maxPeakBytes: number;
  sparselySampled: boolean;
  killedAtBytes: number;
}

export function advisedMib(evidence: MemoryEvidence): number {
  const { maxPeakBytes, killedAtBytes } = evidence;
  const few = evidence.runs < FEW_RUNS ? FEW_RUNS_MARGIN : 0;
  const sparse = evidence.sparselySampled ? SPARSE_SAMPLES_MARGIN : 0;
  const fromPeaks = maxPeakBytes * (1 + MARGIN + few + sparse);
  const fromKills = killedAtBytes > maxPeakBytes ? killedAtBytes * KILL_RAISE : 0;
  return roundUp(Math.max(fromPeaks, fromKills) / MIB);
}

/** A request that has always left the usual margin. Rounding is no reason to raise it. */
function provenMib(
  usage: JobUsage,
  requestedBytes: number | null,
  maxPeakBytes: number,
): number | null {
  const { kills, killedAtBytes } = usage.failures;
  if (requestedBytes === null || kills > 0 || killedAtBytes !== null) return null;
  if (usage.sparselySampled) return null;
  return requestedBytes >= maxPeakBytes * (1 + MARGIN) ? Math.ceil(requestedBytes / MIB) : null;
}

/** Up to a figure that a person might have typed, which adds at most an eighth to a large one. */
function roundUp(mib: number): number {
  const step = clamp(2 ** Math.floor(Math.log2(mib / 8)), 16, 1024);
  return clamp(Math.ceil(mib / step) * step, LEAST_MIB, MAX_MEMORY_MIB);
}

function stepWarnings({ reservedBytes }: JobUsage, memoryMib: number): string[] {
  if (reservedBytes <= memoryMib * MIB) return [];
  return [
    `its steps reserved ${formatBytes(reservedBytes)} at one time, so under the advice they would wait or be refused; give its srun lines a lower --mem too`,
  ];
}

function samplingWarnings(usage: JobUsage, memoryMib: number): string[] {
  const warnings: string[] = [];
  if ((usage.longestSlurmSeconds ?? Infinity) <= SLURM_SAMPLE_SECONDS) {
    warnings.push(
      `no run lasted over ${SLURM_SAMPLE_SECONDS} s, Slurm's usual time between samples, so the peak may be far too low`,
    );
  } else if (
    (usage.longestUnsampledSeconds ?? -Infinity) >
    (usage.longestSoundSeconds ?? -Infinity) + CLOCK_SECONDS
  ) {
    warnings.push(
      "a short run has no sound peak, and none that has one lasted as long, so the advice may be far too low",
    );
  }
  if (usage.unmeasured.atMostBytes > memoryMib * MIB) {
    warnings.push(
      `${count(usage.unmeasured.runs, "run")} succeeded with no peak recorded, and may have needed more than the advice`,
    );
  }
  return warnings;
}

function gibHours(byteSeconds: number | null): number | null {
  return byteSeconds === null ? null : byteSeconds / BYTE_SECONDS_PER_GIB_HOUR;
}
