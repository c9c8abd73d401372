/** Turns the raw figures that `snug-keeper job` left into its attempt's report. */
import { open, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { attemptKey, type AttemptReport } from "../core/scheduler/attempt.js";
import { LIMIT_NAMES, type Bounds } from "../core/surroundings.js";
import { finishReport } from "../runner/conclude.js";
import { Inheritance } from "../runner/inheritance.js";
import { jobErrorPathOf, jobPathsOf, outputFileOf } from "../runner/job-files.js";
import { claimPathIn } from "../runner/keepers/claim.js";
import type { KeeperEvent } from "../runner/keepers/protocol.js";
import { writtenBytes, type OutputFile } from "../runner/kept-output.js";
import type { Launch } from "../runner/launch.js";
import { Meter } from "../runner/measure/meter.js";
import { LIBRARY_BYTES } from "../runner/measure/spikes.js";
import { termsOf } from "../runner/prepare.js";
import { describeErrno, reportResult, reportWithoutResult } from "../runner/report.js";
import { newAttempt, type RunningAttempt } from "../runner/running-attempt.js";
import { StartFolders } from "../runner/start-folders.js";
import { segmentPath } from "../system/log-files.js";
import type { AttemptFiles, NodeReport } from "./attempt-files.js";
import { launchInJob, reportOnJob, type JobFigures, type MeterFigures } from "./job-report.js";
import { HOST_MARK } from "./keeper-order.js";

/** native/figures.c writes them. */
export interface Figures extends JobFigures {
  /** Null if the keeper died, or the attempt was stopped before it began. */
  result: KeeperEvent | null;
  endedAt: number;
  /** Null unless the command was ordered to stop, which `passedLimit` says was for its memory. */
  stopGraceMs: number | null;
  passedLimit: boolean;
  host: string;
  hostCpus: number | null;
  /** The job's own. The limits are in the order of their numbers. */
  niceness: number;
  hardLimits: (number | null)[];
  tree: MeterFigures;
  unwatchedMs: number;
  /** Those of the order's noted names that the tree held. */
  names: string[];
  /** The largest process at the last sample, with its arguments and environment if it is noted. */
  largest: { name: string; words: string };
  /** The order's output files before the command began; null for one that was not there. */
  outputFiles: ({ bytes: number; changedAtS: number; changedAtNs: number } | null)[];
}

export async function reportOfFigures(
  files: AttemptFiles,
  ordered: Launch,
  figures: Figures,
  job: { id: string; startedAt: number },
): Promise<NodeReport> {
  const key = attemptKey(ordered.id);
  const folders = new StartFolders(files.path("work"));
  const launch = launchInJob(folders.place(key, ordered), job.id);
  const outputs = outputsOf(launch, figures);
  const attempt = attemptOf(files, launch, figures, outputs);
  const { result, seen } = figures;
  const isSearched = seen.srun || result?.event !== "ended" || result.exitCode !== 0;
  if (isSearched) await refreshOutputs(files.home, attempt);
  const own = await reportOnTree(files.home, { ...attempt, startedAt: job.startedAt }, figures);
  if (folders.has(key)) await folders.remove(key);
  const withSteps = withoutLibraries(figures.withSteps);
  const run = { home: files.home, jobId: job.id, launch, outputs };
  return reportOnJob(own, { ...figures, withSteps }, run);
}

/** On NFS, what this host last saw of a folder or a file stands until that is opened. */
async function refreshOutputs(home: string, { id, terms }: RunningAttempt): Promise<void> {
  const logs = (["stdout", "stderr"] as const).map((stream) => segmentPath(home, id, stream, 0));
  const named = [terms.stdoutPath, terms.stderrPath].filter((path) => path !== undefined);
  const refresh = async (path: string): Promise<void> => {
    await (await open(dirname(path))).close();
    if ((await stat(path)).isFile()) await (await open(path)).close();
  };
  const paths = [...logs, ...named, ...(terms.jobFiles ?? []).map(({ path }) => path)];
  await Promise.allSettled(paths.map(refresh));
}

async function reportOnTree(
  home: string,
  attempt: RunningAttempt,
  { result, endedAt, largest }: Figures,
): Promise<AttemptReport> {
  const { id, startedAt, order, claimPath } = attempt;
  if (result?.event === "ended") {
    const report = reportResult(attempt, result);
    return (await finishReport(home, attempt, report)) ?? report;
  }
  const message = result ? `cannot write ${claimPath}: ${describeErrno(result.errno)}` : "";
  const died = { kind: "lost", message: "its keeper died" } as const;
  const neverBegan = order !== null && largest.name === "";
  const silence = neverBegan ? ({ kind: "stopped" } as const) : died;
  return {
    ...reportWithoutResult(id, startedAt, result ? { kind: "worker_fault", message } : silence),
    endedAt,
    stdoutBytes: writtenBytes(home, id, "stdout"),
    stderrBytes: writtenBytes(home, id, "stderr"),
  };
}

/** The attempt as a worker on the node would have known it. */
function attemptOf(
  files: AttemptFiles,
  launch: Launch,
  figures: Figures,
  jobFiles: OutputFile[],
): RunningAttempt {
  const { host, hostCpus, stopGraceMs: graceMs } = figures;
  const inherited = new Inheritance(false, boundsOf(figures)).settle(launch.surroundings);
  const terms = {
    ...termsOf(launch, inherited, "watchdog", null),
    jobFiles,
    jobErrorPath: jobErrorPathOf(launch, host),
    machine: { name: host, cpus: hostCpus },
  };
  const cause = figures.passedLimit ? "limit" : null;
  return {
    ...newAttempt(launch.id, claimPathIn(files.path("work"), attemptKey(launch.id)), terms),
    meter: new RecordedMeter(figures),
    order: graceMs === null ? null : { graceMs, cause, peakBytes: null },
  };
}

function boundsOf({ host, niceness, hardLimits }: Figures): Bounds {
  const limits: Bounds["limits"] = {};
  for (const [number, name] of LIMIT_NAMES.entries()) {
    const hard = hardLimits[number] ?? null;
    limits[name] = { soft: hard, hard };
  }
  return { host, niceness, leastNiceness: niceness, limits, cpus: null, groups: [] };
}

function outputsOf(launch: Launch, { host, outputFiles }: Figures): OutputFile[] {
  return jobPathsOf(launch, HOST_MARK).map((marked, index) => {
    const seen = outputFiles[index];
    const before = seen && {
      size: seen.bytes,
      mtimeMs: seen.changedAtS * 1000 + seen.changedAtNs / 1e6,
    };
    const path = marked.replaceAll(HOST_MARK, host.replace(/\..*/, ""));
    return outputFileOf(launch, path, before ?? null);
  });
}

function withoutLibraries(meter: MeterFigures): MeterFigures {
  return meter.mappedBytes < LIBRARY_BYTES ? { ...meter, mappedBytes: 0 } : meter;
}

/** A meter whose samples the keeper took. */
class RecordedMeter extends Meter {
  constructor(private readonly figures: Figures) {
    super(0, false);
    const { tree, names, largest } = figures;
    this.peakBytes = tree.peakBytes;
    this.cpuMs = tree.cpuMs;
    for (const name of names) this.daemonClients.add(name);
    this.selfSizing.note({ pid: 0, name: largest.name }, () => largest.words);
  }

  override get peakCpus(): number {
    return this.figures.tree.peakCpus;
  }

  override get mappedBytes(): number | undefined {
    return withoutLibraries(this.figures.tree).mappedBytes || undefined;
  }

  /** The figures already hold the kernel's mark. */
  override ended(): void {}

  override hasGap(suspendedMs = 0): boolean {
    return this.figures.unwatchedMs > suspendedMs;
  }
}
