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
import { Execution } from "./execution.js";
import type { FakeRunner } from "./fake-runner.js";
import type { World } from "./world.js";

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
  lockHolder: Execution | null = null;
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

  /** Those that are running. */
  get executions() {
    return this.running.map((claim) => claim.execution!);
  }

  get roomMib() {
    return this.capacity.memoryMib - this.outside.memoryMib;
  }

  get usedMib() {
    return this.executions.reduce((sum, { usedMib }) => sum + usedMib, 0);
  }

  /** For the history. */
  get uses() {
    return this.executions.map(({ key, usedMib }) => `${key} at ${Math.ceil(usedMib)}`).join(", ");
  }

  launch(launch: Launch) {
    const { clock } = this.world;
    const { id, note } = launch;
    const claim: Claim = { id, note, startedAt: clock.dateOn(this), execution: null, report: null };
    this.claims.set(attemptKey(id), claim);
    if (this.faultyLaunches > 0) {
      this.faultyLaunches -= 1;
      this.end(claim, { kind: "worker_fault", message: "cannot start a process" });
      return claim;
    }
    claim.execution = new Execution(this.world, this, launch, (...end) => this.end(claim, ...end));
    this.world.began(claim.execution);
    return claim;
  }

  /** The first ending counts. */
  end(claim: Claim, ending: Ending, exitCode: number | null = null) {
    if (claim.report !== null) return;
    const report = unfinishedReport(claim, ending, this.world.clock.dateOn(this));
    report.exitCode = exitCode;
    report.usage.peakMemoryBytes = Math.ceil(claim.execution?.peakMib ?? 1) * MIB;
    claim.report = report;
    claim.execution?.ended(report);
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
