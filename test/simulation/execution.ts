import { attemptKey, type AttemptReport, type Ending } from "../../src/core/scheduler/attempt.js";
import type { Claim as ClaimFile, PauseOrder, StopOrder } from "../../src/runner/keepers/claim.js";
import type { Launch } from "../../src/runner/launch.js";
import { Curve, type Script } from "./curves.js";
import type { Machine } from "./machine.js";
import type { World } from "./world.js";

/** One real start of a command, with its keeper: the truth that all records are held against. */
export class Execution {
  readonly key: string;
  readonly boot: number;
  readonly pid: number;
  readonly script: Script;
  /** Null while it runs. */
  report: AttemptReport | null = null;
  /** Its claim as a worker reads it, as far as stops and pauses go. */
  readonly file;
  /** It waits for the lock that another holds. */
  isBlocked = false;
  private readonly curve: Curve;
  private readonly beganAt: number;
  /** Both figures are as of `countedAt`. */
  private counted = { workedMs: 0, pausedMs: 0 };
  private countedAt: number;
  private isDying = false;
  private next;
  private lease;

  constructor(
    private readonly world: World,
    readonly machine: Machine,
    readonly launch: Launch,
    private readonly end: (ending: Ending, exitCode?: number) => void,
  ) {
    this.key = attemptKey(launch.id);
    this.boot = machine.boot;
    this.pid = 2 * (world.executions.length + 1);
    this.script = JSON.parse(launch.argv[1]!);
    this.curve = new Curve(this.script);
    this.beganAt = this.countedAt = world.clock.now;
    this.file = {
      terms: { ...launch, cgroup: null },
      startedAt: world.clock.dateOn(machine),
      child: { pid: this.pid, start: "0" },
      hold: { number: 0, pausedMs: 0, countingSince: null, state: "free" },
      ...{ order: null, result: null, pauseOrder: null, pauseNote: null },
    } as unknown as ClaimFile;
    this.change(() => {});
  }

  get isPaused() {
    return this.file.hold!.state === "held";
  }

  get isWorking() {
    return this.report === null && !this.isPaused && !this.isBlocked && !this.isDying;
  }

  get pausedMs() {
    return this.counted.pausedMs + (this.isPaused ? this.world.clock.now - this.countedAt : 0);
  }

  get unpausedMs() {
    return (this.report ? this.countedAt : this.world.clock.now) - this.beganAt - this.pausedMs;
  }

  get usedMib() {
    return this.curve.mibAt(this.workedMs);
  }

  get peakMib() {
    return this.curve.peakMibBy(this.workedMs);
  }

  private get workedMs() {
    return this.counted.workedMs + (this.isWorking ? this.world.clock.now - this.countedAt : 0);
  }

  /** The keeper takes a moment to read the order, and then holds the command for the lease. */
  orderPause(order: PauseOrder) {
    const { clock } = this.world;
    this.file.pauseOrder = order;
    clock.after(2, null, () => {
      if (this.report !== null || this.isDying) return;
      const { number, leaseMs } = this.file.pauseOrder!;
      // A renewal that comes after the lapse begins no new pause.
      if (!this.isPaused && number === this.file.hold!.number) return;
      this.file.hold!.number = number;
      clock.cancel(this.lease);
      this.hold(leaseMs > 0);
      if (leaseMs === 0) return;
      this.lease = clock.after(leaseMs, null, () => {
        if (this.isPaused) this.world.tally("lapsed pause", this.key);
        this.hold(false);
      });
    });
  }

  /** A stop ends a pause. The command grows no further, and takes a while to clean up. */
  orderStop(order: StopOrder) {
    const { clock, random } = this.world;
    const { graceMs, cause } = (this.file.order = order);
    this.hold(false);
    this.change(() => (this.isDying = true));
    clock.after(random.between(0, Math.min(graceMs, 300)), null, () =>
      this.end(cause === null ? { kind: "stopped" } : { kind: "out_of_memory", cause }),
    );
  }

  ended(report: AttemptReport) {
    this.hold(false);
    this.change(() => (this.report = report));
    if (this.machine.lockHolder !== this) return;
    this.machine.lockHolder = null;
    for (const other of this.machine.executions) other.change(() => {});
  }

  private hold(isHeld: boolean) {
    if (isHeld === this.isPaused) return;
    if (isHeld) this.world.paused(this);
    else this.world.note(`${this.key} goes on`);
    this.change(() =>
      Object.assign(this.file.hold!, {
        state: isHeld ? "held" : "free",
        pausedMs: this.pausedMs,
        countingSince: isHeld ? this.world.clock.dateOn(this.machine) : null,
      }),
    );
  }

  /** Counts the time up to now, makes the change, and plans what the command does next. */
  private change(make: () => unknown) {
    const { clock, random } = this.world;
    this.counted = { workedMs: this.workedMs, pausedMs: this.pausedMs };
    this.countedAt = clock.now;
    make();
    clock.cancel(this.next);
    if (this.report !== null || this.isPaused || this.isDying) return;

    const { totalMs } = this.curve;
    const lockInMs = Math.floor(totalMs * (this.script.locksAt ?? Infinity)) - this.workedMs;
    if (lockInMs <= 0) this.takeLock();
    const timeoutInMs = (this.launch.timeoutMs ?? Infinity) - this.unpausedMs;
    const exitInMs = this.isBlocked ? Infinity : totalMs - this.workedMs;
    const inMs = Math.min(lockInMs > 0 ? lockInMs : Infinity, timeoutInMs, exitInMs);
    if (inMs === Infinity) return;
    this.next = clock.after(inMs, null, () => {
      if (inMs === exitInMs) {
        const fails = this.script.failsOften && random.chance(0.6);
        this.end({ kind: "exited" }, fails ? random.between(1, 99) : 0);
      } else if (inMs === timeoutInMs) this.end({ kind: "timed_out" });
      else this.change(() => {});
    });
  }

  private takeLock() {
    const holder = (this.machine.lockHolder ??= this);
    if (holder !== this && !this.isBlocked) this.world.note(`${this.key} waits for ${holder.key}`);
    this.isBlocked = holder !== this;
  }
}
