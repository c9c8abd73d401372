import {
  attemptKey,
  unfinishedReport,
  type AttemptId,
  type AttemptReport,
  type Ending,
  type Places,
  type Resources,
} from "../../src/core/scheduler/attempt.js";
import { MIB } from "../../src/core/units.js";
import type { Launch } from "../../src/runner/launch.js";
import type { Process } from "./clock.js";
import type { FakeRunner } from "./fake-runner.js";
import type { World } from "./world.js";

/** What a simulated command does. It travels as the command's only argument. */
export interface Script {
  /** Names the submission. */
  tag: number;
  ms: number;
  mib: number;
  failsOften: boolean;
}

/** One real start of a command: the truth that the server's records are held against. */
export interface Execution {
  launch: Launch;
  machine: Machine;
  boot: number;
  /** Null while it runs. */
  report: AttemptReport | null;
}

export interface Claim {
  id: AttemptId;
  note: string;
  startedAt: number;
  execution: Execution | null;
  report: AttemptReport | null;
}

/** A computer: its keepers and claims, which outlive the one snug process on it. */
export class Machine {
  boot = 1;
  skewMs = 0;
  process: Process | null = null;
  worker: FakeRunner | null = null;
  /** Its network carries nothing before this time. */
  cutOffUntil = 0;
  /** This many launches will fail through its own fault. */
  faultyLaunches = 0;
  places: Places | undefined;
  outside = { cpus: 0, memoryMib: 0 };
  readonly claims = new Map<string, Claim>();
  /** Removed, but the removal may not have reached the disk. */
  private removed: Claim[] = [];

  constructor(
    private readonly world: World,
    readonly name: string,
    readonly capacity: Resources,
  ) {}

  get running() {
    return [...this.claims.values()].filter((claim) => claim.report === null);
  }

  launch(launch: Launch) {
    const { clock, random } = this.world;
    const { id, note } = launch;
    const claim: Claim = { id, note, startedAt: clock.dateOn(this), execution: null, report: null };
    this.claims.set(attemptKey(id), claim);
    if (this.faultyLaunches > 0) {
      this.faultyLaunches -= 1;
      return this.end(claim, { kind: "worker_fault", message: "cannot start a process" });
    }
    claim.execution = { launch, machine: this, boot: this.boot, report: null };
    this.world.began(claim.execution);

    const { ms, mib, failsOften }: Script = JSON.parse(launch.argv[1]!);
    const endAfter = (delayMs: number, ending: Ending, exitCode: number | null = null) =>
      clock.after(delayMs, null, () => this.end(claim, ending, exitCode, mib));
    endAfter(ms, { kind: "exited" }, failsOften && random.chance(0.6) ? random.between(1, 99) : 0);
    if (launch.timeoutMs !== null) endAfter(launch.timeoutMs, { kind: "timed_out" });
    if (mib > (launch.limitMib ?? Infinity)) {
      endAfter(Math.floor(ms / 2), { kind: "out_of_memory", cause: "limit" });
    }
    clock.after(Math.floor(ms / 3), null, () => this.worker?.sample(claim, mib * MIB));
  }

  /** The first ending counts. */
  end(claim: Claim, ending: Ending, exitCode: number | null = null, peakMib = 1) {
    if (claim.report !== null) return;
    const report = unfinishedReport(claim, ending, this.world.clock.dateOn(this));
    report.exitCode = exitCode;
    report.usage.peakMemoryBytes = peakMib * MIB;
    claim.report = report;
    if (claim.execution !== null) claim.execution.report = report;
    this.worker?.report(claim);
  }

  remove(claim: Claim) {
    this.claims.delete(attemptKey(claim.id));
    this.removed = [claim, ...this.removed.slice(0, 3)];
  }

  /** Claims are not synced, so each may survive, be damaged, vanish, or come back. */
  losePower() {
    const { random } = this.world;
    const lost = { kind: "lost", message: "the machine restarted" } as const;
    this.boot += 1;
    for (const claim of this.running) this.end(claim, lost);
    for (const claim of this.removed.splice(0)) this.claims.set(attemptKey(claim.id), claim);
    for (const [key, claim] of this.claims) {
      const fate = random.pick(["survives", "damaged", "vanishes"]);
      const report = unfinishedReport(claim, lost, claim.startedAt);
      if (fate === "damaged") this.claims.set(key, { ...claim, note: "", report });
      if (fate === "vanishes") this.claims.delete(key);
    }
  }
}
