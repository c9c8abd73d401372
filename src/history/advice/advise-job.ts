import { clamp } from "../../core/clamp.js";
import { CPU_PERCENTILE } from "../../core/sizing/percentile.js";
import { MAX_CPUS, MAX_MEMORY_MIB } from "../../core/sizing/request.js";
import { BYTE_SECONDS_PER_GIB_HOUR, count, formatBytes, MIB } from "../../core/units.js";
import { SLURM_SAMPLE_SECONDS } from "../formats/sacct-job.js";
import type { NameKind } from "../record.js";
import { commonest, type JobUsage } from "./job-usage.js";

/** Added to the largest peak, as shares of it. */
const MARGIN = 0.15;
const FEW_RUNS_MARGIN = 0.1;
const SPARSE_SAMPLES_MARGIN = 0.2;
const FEW_RUNS = 5;
/** What a run that was killed, and never seen to succeed with more, is given next. */
const KILL_RAISE = 1.5;
/** A shell and a container's runtime need this much beside the smallest job. */
const LEAST_MIB = 64;

/** The advice for one job. The hours are those of its recorded successful runs. */
export interface JobAdvice {
  job: string;
  nameKinds: ReadonlySet<NameKind>;
  runs: number;
  kills: number;
  /** In ascending order. */
  peaksBytes: Float64Array;
  medianPeakBytes: number | null;
  maxPeakBytes: number | null;
  /** What most runs asked for. */
  requestedBytes: number | null;
  requestedCpus: number | null;
  requestedSeconds: number | null;
  memoryMib: number;
  /** The advised time limit, in whole minutes; null where runtimes are not known. */
  timeSeconds: number | null;
  cpus: number | null;
  usedGibHours: number | null;
  /** These three are over the runs whose request and runtime are known. */
  requestedGibHours: number | null;
  wastedGibHours: number | null;
  /** Negative where the advice is above the request. */
  savedGibHours: number | null;
  warnings: string[];
}

/** Null where no record says how much memory the job needs. */
export function adviseJob(usage: JobUsage): JobAdvice | null {
  const peaksBytes = new Float64Array(usage.peaksBytes).sort();
  const maxPeakBytes = peaksBytes.at(-1) ?? null;
  if (maxPeakBytes === null && usage.killedAtBytes === null) return null;
  const requestedBytes = commonest(usage.memoryRequests);
  const memoryMib = Math.min(
    advisedMib({
      runs: peaksBytes.length,
      maxPeakBytes: maxPeakBytes ?? 0,
      sparselySampled: usage.sparselySampled,
      killedAtBytes: usage.killedAtBytes ?? 0,
    }),
    provenMib(usage, requestedBytes, maxPeakBytes ?? 0) ?? Infinity,
  );
  const { runs, seconds, requestedByteSeconds, wastedByteSeconds } = usage.compared;
  const comparedHours = (byteSeconds: number): number | null =>
    gibHours(runs > 0 ? byteSeconds : null);
  return {
    job: usage.job,
    nameKinds: usage.nameKinds,
    runs: peaksBytes.length,
    kills: usage.kills,
    peaksBytes,
    medianPeakBytes: peaksBytes[Math.ceil(peaksBytes.length / 2) - 1] ?? null,
    maxPeakBytes,
    requestedBytes,
    requestedCpus: commonest(usage.cpuRequests),
    requestedSeconds: null,
    memoryMib,
    timeSeconds: null,
    cpus: usage.parallel ? null : cpusFor(usage.cpuNeeds),
    usedGibHours: gibHours(usage.usedByteSeconds),
    requestedGibHours: comparedHours(requestedByteSeconds),
    wastedGibHours: comparedHours(wastedByteSeconds),
    savedGibHours: comparedHours(requestedByteSeconds - memoryMib * MIB * seconds),
    warnings: [...usage.warnings, ...ownWarnings(usage, maxPeakBytes ?? 0, memoryMib)],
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
  if (requestedBytes === null || usage.kills > 0 || usage.sparselySampled) return null;
  return requestedBytes >= maxPeakBytes * (1 + MARGIN) ? Math.ceil(requestedBytes / MIB) : null;
}

/** Up to a figure that a person might have typed, which adds at most an eighth to a large one. */
function roundUp(mib: number): number {
  const step = clamp(2 ** Math.floor(Math.log2(mib / 8)), 16, 1024);
  return clamp(Math.ceil(mib / step) * step, LEAST_MIB, MAX_MEMORY_MIB);
}

/** A run short of CPUs is only slower, so the advice need not cover the busiest. */
function cpusFor(runsByNeed: ReadonlyMap<number, number>): number | null {
  const runs = [...runsByNeed.values()].reduce((sum, some) => sum + some, 0);
  let covered = 0;
  for (const [cpus, some] of [...runsByNeed].sort(([a], [b]) => a - b)) {
    covered += some;
    if (covered / runs >= CPU_PERCENTILE) return clamp(cpus, 1, MAX_CPUS);
  }
  return null;
}

function ownWarnings(usage: JobUsage, maxPeakBytes: number, memoryMib: number): string[] {
  const { kills, killedAtBytes, failedPeakBytes } = usage;
  const warnings: string[] = [];
  if ((usage.longestSlurmSeconds ?? Infinity) <= SLURM_SAMPLE_SECONDS) {
    warnings.push(
      `no run lasted over ${SLURM_SAMPLE_SECONDS} s, Slurm's usual time between samples, so the peak may be far too low`,
    );
  }
  if (kills > 0 && killedAtBytes === null) {
    warnings.push(`${count(kills, "run")} ran out of memory at a size that was not recorded`);
  }
  if (killedAtBytes !== null && killedAtBytes > maxPeakBytes) {
    const size = formatBytes(killedAtBytes);
    warnings.push(
      `a run ran out of memory at ${size} and none succeeded with more, so the advice is a guess`,
    );
  }
  if (failedPeakBytes !== null && failedPeakBytes > memoryMib * MIB) {
    warnings.push(
      `a run that did not succeed used ${formatBytes(failedPeakBytes)}, which is above the advice`,
    );
  }
  return warnings;
}

function gibHours(byteSeconds: number | null): number | null {
  return byteSeconds === null ? null : byteSeconds / BYTE_SECONDS_PER_GIB_HOUR;
}
