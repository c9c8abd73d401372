/** Runs one attempt inside its Slurm job, measured as any worker would, and leaves its report. */
import { utimesSync } from "node:fs";
import { hostname } from "node:os";
import { attemptKey, type AttemptReport } from "../../core/scheduler/attempt.js";
import { MIB } from "../../core/units.js";
import { ownCgroups } from "../../runner/cgroups/locate.js";
import { jobFilesOf } from "../../runner/job-files.js";
import { claimPathIn, readClaim, type Claim } from "../../runner/keepers/claim.js";
import { outputHolds } from "../../runner/kept-output.js";
import type { Launch } from "../../runner/launch.js";
import { looksKilled } from "../../runner/looks-killed.js";
import { slurmAllocation } from "../../runner/room/capacity.js";
import { Runner } from "../../runner/runner.js";
import { errorCode } from "../../system/system-error.js";
import type { AttemptFiles, NodeOrder } from "../attempt-files.js";
import { stepKillTexts } from "../job-ending.js";
import { JobCgroup } from "./job-cgroup.js";
import { JobMeter } from "./job-meter.js";
import { SignalRelay, type SignalListener } from "./signals.js";

/** How often the claim is touched, as a sign of life that does not depend on Slurm. */
const HEARTBEAT_MS = 10_000;
/** The batch script's shell sets these. */
const NOT_FROM_SLURM = new Set(["PWD", "OLDPWD", "SHLVL", "_", "IFS", "OPTIND", "PPID"]);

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
  const nodes = Number(process.env.SLURM_JOB_NUM_NODES ?? 1);
  const givenMib = slurmAllocation(process.env).memoryMib ?? order.launch.grant.memoryMib;
  const facts = {
    cgroup,
    nodes,
    grantedBytes: givenMib * MIB,
    sumsResident: order.sumsResident ?? false,
  };
  const meter = new JobMeter(facts, () => keepersClaim()?.keeper.pid ?? null);
  const outputs = jobFilesOf(order.launch) ?? [];
  const report = await runOrder(files, order, stops);
  report.usage = meter.finish(report.usage);
  const holds = (texts: string[]): Promise<boolean> =>
    outputHolds(files.home, report.id, outputs, texts);
  // A script that ends with `wait` succeeds whatever became of its steps.
  const hidesKill =
    meter.sawSrun &&
    report.ending.kind === "exited" &&
    (await holds([`StepId=${id}.`])) &&
    (await holds(stepKillTexts(id)));
  // Slurm's limit is the only one here, so every kill for memory calls for a larger request.
  if (report.ending.kind === "out_of_memory" || cgroup?.hadKill() || hidesKill) {
    report.ending = { kind: "out_of_memory", cause: "reported" };
  }
  if (report.ending.kind === "timed_out") report.ending.limitMs = order.launch.timeoutMs ?? 0;
  const disturbed = stops.sawTerm || report.ending.kind === "lost" || looksKilled(report);
  files.write("report", { report, disturbed });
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
    measuredClient: "srun",
    oomPatterns: [...launch.oomPatterns, ...stepKillTexts(process.env.SLURM_JOB_ID ?? "")],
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
    ([name, value]) => value !== submitted[name] && !NOT_FROM_SLURM.has(name),
  );
  return Object.fromEntries(added) as Record<string, string>;
}
