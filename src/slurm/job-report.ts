/** Adds what was seen of a whole job to the report on its command's own tree. */
import type { AttemptReport, Usage } from "../core/scheduler/attempt.js";
import { MIB } from "../core/units.js";
import { outputHolds, type OutputFile } from "../runner/kept-output.js";
import type { Launch } from "../runner/launch.js";
import { looksKilled } from "../runner/looks-killed.js";
import type { NodeReport } from "./attempt-files.js";
import { stepKillTexts } from "./job-ending.js";

/** The kernel's mark may pass what was seen by both of these before a peak counts as missed. */
const UNSEEN = { bytes: 32 * MIB, share: 0.1 };

/** Of the cgroup that Slurm made for the job. */
export interface CgroupFigures {
  version: 1 | 2;
  /** Without the page cache. */
  peakBytes: number;
  /** The most that was seen of the page cache, the kernel's own memory and snug's. */
  besidesBytes: number;
  /** The kernel's mark includes those, so it can show that a peak was missed, but not its size. */
  mostBytes: number;
  /** The kernel kills one process, and the command may still exit 0. */
  hadKill: boolean;
}

/** Each is 0 where nothing was seen. */
export interface MeterFigures {
  peakBytes: number;
  mappedBytes: number;
  cpuMs: number;
  peakCpus: number;
}

/** What Slurm charges a job for on its first node, which may be more than the command's tree. */
export interface JobFigures {
  cgroup: CgroupFigures | null;
  /** Of the command's tree and the steps together, while there were steps. */
  withSteps: MeterFigures;
  /** Of the processes' resident sizes, where Slurm adds those up. */
  summedPeakBytes: number;
  /** The size of a job in whose part the fullest step would just fit. */
  forStepsBytes: number;
  seen: { srun: boolean; step: boolean; endWhileGrowing: boolean };
  /** These two are null if Slurm did not say. */
  nodes: number | null;
  givenBytes: number | null;
  /** Slurm may be ending the job. */
  sawTerm: boolean;
}

export interface JobRun {
  home: string;
  jobId: string;
  launch: Launch;
  /** The batch script's own files, as they were before it began. */
  outputs: OutputFile[];
}

/** A launch as it is run in a job, where the steps are measured and Slurm may kill them. */
export function launchInJob(launch: Launch, jobId: string): Launch {
  const oomPatterns = [...launch.oomPatterns, ...stepKillTexts(jobId)];
  return { ...launch, measuredClient: "srun", oomPatterns };
}

export async function reportOnJob(
  own: AttemptReport,
  figures: JobFigures,
  { home, jobId, launch, outputs }: JobRun,
): Promise<NodeReport> {
  const grantedBytes = figures.givenBytes ?? launch.grant.memoryMib * MIB;
  const report = { ...own, usage: jobUsage(own.usage, figures, grantedBytes) };
  const holds = (texts: string[]): Promise<boolean> => outputHolds(home, own.id, outputs, texts);
  // A script that ends with `wait` succeeds whatever became of its steps.
  const hidesKill =
    figures.seen.srun &&
    report.ending.kind === "exited" &&
    (await holds([`StepId=${jobId}.`])) &&
    (await holds(stepKillTexts(jobId)));
  // Slurm's limit is the only one here, so every kill for memory calls for a larger request.
  if (report.ending.kind === "out_of_memory" || figures.cgroup?.hadKill || hidesKill) {
    report.ending = { kind: "out_of_memory", cause: "reported" };
  }
  if (report.ending.kind === "timed_out") report.ending.limitMs = launch.timeoutMs ?? 0;
  const disturbed = figures.sawTerm || report.ending.kind === "lost" || looksKilled(report);
  return { report, disturbed };
}

function jobUsage(usage: Usage, figures: JobFigures, grantedBytes: number): Usage {
  const { cgroup, withSteps } = figures;
  const most = (own: number | null | undefined, jobs: number): number | null =>
    jobs ? Math.max(own ?? 0, jobs) : (own ?? null);
  // A step that passed its part was not held to it, or else the kill raises the request.
  const forStepsBytes = figures.forStepsBytes <= grantedBytes ? figures.forStepsBytes : 0;
  const jobsBytes = Math.max(
    figures.summedPeakBytes,
    withSteps.peakBytes,
    cgroup?.peakBytes ?? 0,
    forStepsBytes,
  );
  const peakMemoryBytes = most(usage.peakMemoryBytes, jobsBytes);
  return {
    peakMemoryBytes,
    peakMappedBytes: most(usage.peakMappedBytes, withSteps.mappedBytes) ?? undefined,
    peakCpus: most(usage.peakCpus, Math.round(withSteps.peakCpus * 100) / 100),
    cpuMs: most(usage.cpuMs, withSteps.cpuMs),
    measuredBy: cgroup === null ? usage.measuredBy : `cgroup${cgroup.version}`,
    doubt: usage.doubt ?? doubtOf(figures, peakMemoryBytes ?? 0),
  };
}

function doubtOf({ nodes, seen, cgroup }: JobFigures, peakBytes: number): Usage["doubt"] {
  if ((nodes ?? 1) > 1 || (seen.srun && !seen.step && cgroup === null)) return "daemon";
  const unseenBytes = cgroup === null ? 0 : cgroup.mostBytes - cgroup.besidesBytes - peakBytes;
  const wentBeyond = unseenBytes > Math.max(UNSEEN.bytes, UNSEEN.share * peakBytes);
  return seen.endWhileGrowing || wentBeyond ? "gap" : null;
}
