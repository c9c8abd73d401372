/** Runs one attempt inside its Slurm job, measured as any worker would, and leaves its report. */
import { utimesSync } from "node:fs";
import { hostname } from "node:os";
import { attemptKey, type AttemptReport } from "../../core/scheduler/attempt.js";
import { MIB } from "../../core/units.js";
import { ownCgroups } from "../../runner/cgroups/locate.js";
import { jobFilesOf } from "../../runner/job-files.js";
import { claimPathIn, readClaim, type Claim } from "../../runner/keepers/claim.js";
import type { Launch } from "../../runner/launch.js";
import { slurmAllocation } from "../../runner/room/capacity.js";
import { Runner } from "../../runner/runner.js";
import { errorCode } from "../../system/system-error.js";
import type { AttemptFiles, NodeOrder } from "../attempt-files.js";
import { launchInJob, reportOnJob } from "../job-report.js";
import { HEARTBEAT_MS, SHELL_VARIABLES } from "../job-terms.js";
import { JobCgroup } from "./job-cgroup.js";
import { JobMeter } from "./job-meter.js";
import { SignalRelay, type SignalListener } from "./signals.js";

/** Returns the job's exit status, which is 0 for a duplicate that had nothing to do. */
export async function runAttempt(files: AttemptFiles): Promise<number> {
  const stops = new Stops(files);
  const signals = new SignalRelay(stops);
  const { SLURM_JOB_ID: id = "", SLURMD_NODENAME: node = hostname() } = process.env;
  if (!files.claim({ job: { id, node }, startedAt: Date.now() })) return 0;
  const order = files.read("launch");
  if (order === null) return 0;

  const keepersClaim = claimOnceBegun(claimPathIn(files.path("work"), attemptKey(order.launch.id)));
  signals.passTo(() => keepersClaim()?.child ?? null);
  const cgroup = JobCgroup.find(ownCgroups(), id);
  const facts = { cgroup, sumsResident: order.sumsResident ?? false };
  const meter = new JobMeter(facts, () => keepersClaim()?.keeper.pid ?? null);
  const launch = launchInJob(order.launch, id);
  const run = { home: files.home, jobId: id, launch, outputs: jobFilesOf(launch) ?? [] };
  const own = await runOrder(files, { ...order, launch }, stops);
  const givenMib = slurmAllocation(process.env).memoryMib;
  const figures = {
    ...meter.finish(),
    nodes: Number(process.env.SLURM_JOB_NUM_NODES ?? 1),
    givenBytes: givenMib && givenMib * MIB,
    sawTerm: stops.sawTerm,
  };
  const { report, disturbed } = await reportOnJob(own, figures, run);
  files.write("report", { report, disturbed: disturbed || stops.sawTerm });
  return report.ending.kind === "exited" ? (report.exitCode ?? 1) : 1;
}

async function runOrder(
  files: AttemptFiles,
  { launch, launcher, logMaxBytes }: NodeOrder,
  stops: Stops,
): Promise<AttemptReport> {
  let ended: (report: AttemptReport) => void = () => {};
  const report = new Promise<AttemptReport>((resolve) => (ended = resolve));
  const limitMib = limitOnNode(launch);
  const room = { cpus: launch.grant.cpus, memoryMib: limitMib, confined: true };
  const folders = { home: files.path("work"), sharedHome: files.home };
  const runner = await Runner.open(
    { ...room, ...folders, limits: "watchdog", launcher, logMaxBytes },
    { ended, sampled: () => {}, roomChanged: () => {} },
  );
  runner.start({
    ...launch,
    limitMib,
    attemptEnv: { ...addedBySlurm(launch.env), ...launch.attemptEnv },
    gpuDevices: runner.gpuTrouble === null ? runner.room().gpuDevices?.all : undefined,
  });
  stops.passTo((graceMs) => runner.stop(launch.id, graceMs));
  // The runner needs no closing: its keeper ends when this process does.
  return report;
}

/** The claim is in the shared home, so it is read only until it names the command. */
function claimOnceBegun(path: string): () => Claim | null {
  let begun: Claim | null = null;
  return () => {
    const claim = begun ?? readClaim(path);
    if (typeof claim !== "string" && claim.child !== null) begun = claim;
    return begun;
  };
}

/** Memory that goes by the CPU is more than the grant where Slurm gives more CPUs than were asked for. */
function limitOnNode({ limitMib, grant }: Launch): number | null {
  const givenMib = Math.max(grant.memoryMib, slurmAllocation(process.env).memoryMib ?? 0);
  return limitMib && Math.ceil((limitMib * givenMib) / grant.memoryMib);
}

/** Hears of a stop from the server's file, or from Slurm's signal. */
class Stops implements SignalListener {
  sawTerm = false;
  private isTerminated = false;
  private stop: ((graceMs?: number) => void) | null = null;

  constructor(private readonly files: AttemptFiles) {
    process.on("SIGTERM", () => (this.sawTerm = true));
  }

  terminated(): void {
    this.isTerminated = this.sawTerm = true;
    this.isStopping();
  }

  passTo(stop: (graceMs?: number) => void): void {
    this.stop = stop;
    this.isStopping();
    setInterval(() => this.beat(), HEARTBEAT_MS);
  }

  /** Looks for the file, and acts on it. The server has Slurm send a signal once it is written. */
  isStopping(): boolean {
    const order = this.files.read("stop");
    const isStopping = order !== null || this.isTerminated;
    if (isStopping) this.stop?.(order?.graceMs);
    return isStopping;
  }

  private beat(): void {
    this.isStopping();
    try {
      utimesSync(this.files.path("claim"), new Date(), new Date());
    } catch (error) {
      // The server has given this attempt up, and may have started another.
      if (errorCode(error) === "ENOENT") this.stop?.(0);
    }
  }
}

/** The job was submitted in the run's environment, so what differs is from Slurm or its prologs. */
function addedBySlurm(submitted: Launch["env"]): Record<string, string> {
  const added = Object.entries(process.env).filter(
    ([name, value]) => value !== submitted[name] && !SHELL_VARIABLES.includes(name),
  );
  return Object.fromEntries(added) as Record<string, string>;
}
