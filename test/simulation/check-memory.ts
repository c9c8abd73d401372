/** Holds what commands really use, and what is done to them, against the rules of packing. */
import { backstopBytes, type MemoryUser } from "../../src/core/packing/shortage.js";
import { needMibOf } from "../../src/core/scheduler/needs.js";
import { MIB } from "../../src/core/units.js";
import { insist } from "./broken.js";
import type { Execution } from "./execution.js";
import type { Machine } from "./machine.js";
import type { World } from "./world.js";

/** For a sample, a kill, and the victim's cleaning up. */
const RECOVERY_MS = 1500;
/** An end may leave only paused attempts with no room. The kill waits for the next samples. */
const ALL_PAUSED_MS = 1500;
/** The worker can only guess that a command waits for a paused one, and is slow to kill on that. */
const ALL_BLOCKED_MS = 15_000;

const sum = (figures: number[]) => figures.reduce((total, mib) => total + mib, 0);

/** One machine's checks. */
export class MemoryChecks {
  /** The least that the launch or the scheduler has counted each attempt for. */
  private readonly needs = new WeakMap<Execution, number>();
  /** The attempts that have run while a kill could not be ruled out. */
  private readonly atRisk = new WeakSet<Execution>();
  private readonly killed = new WeakSet<Execution>();
  private roomMib: number;
  /** When use last had cause to be beyond the room. */
  private excusedAt = -Infinity;
  /** Since when a worker has watched nothing go on, and since when all have been paused. */
  private stuckAt: number | null = null;
  private allPausedAt: number | null = null;

  constructor(
    private readonly world: World,
    private readonly machine: Machine,
  ) {
    this.roomMib = machine.roomMib;
  }

  check() {
    const running = this.machine.executions;
    const begun = running.filter((one) => !this.needs.has(one));
    if (begun.length > 0) this.noteNeeds(running);
    if (this.isKillPossible(running)) for (const one of running) this.atRisk.add(one);
    for (const one of begun) this.checkStart(one, running);
    this.checkUse(running);
    this.checkProgress(running);
    for (const one of running) this.checkKill(one, running);
  }

  private get isWatched() {
    const { worker, process } = this.machine;
    return worker?.isOpen === true && process!.pausedUntil < this.world.clock.now;
  }

  /** How far above the room a cgroup would let the attempts go together, whatever their grants. */
  private get toleranceMib() {
    const { executions, roomMib } = this.machine;
    const users = executions.map(({ launch: { pausing } }) => ({
      pausing,
      mayGrow: true,
      grantBytes: 0,
    }));
    return backstopBytes(users as MemoryUser[], roomMib * MIB) / MIB - roomMib;
  }

  /** A job's need moves as it learns, and a start relies on the needs as they then are. */
  private noteNeeds(running: Execution[]) {
    const state = this.world.server?.term.context.engine.state;
    for (const one of running) {
      const { id, grant, pausing } = one.launch;
      const known = state?.running.get(id.run);
      const atLaunch = pausing ? (pausing.needMib ?? 0) : grant.memoryMib;
      const now = known ? needMibOf({ ...known, usedMib: 0 }) : Infinity;
      this.needs.set(one, Math.min(this.needs.get(one) ?? atLaunch, now));
    }
  }

  /** A job that nothing is known of has no need to stay within. */
  private isKillPossible(running: Execution[]) {
    const { attempts } = this.world.database.stored;
    const isGivenUp = ({ key }: Execution) => Boolean(attempts.get(key)?.outcome);
    return (
      !this.isWatched ||
      this.machine.outside.memoryMib > 0 ||
      running.some((one) => one.usedMib > this.needs.get(one)! || one.isBlocked || isGivenUp(one))
    );
  }

  /** Whichever is closest to its need ends first, and gives its memory to the next. */
  private checkStart({ key }: Execution, running: Execution[]) {
    const { name, capacity } = this.machine;
    const needOf = (one: Execution) => Math.max(one.usedMib, this.needs.get(one)!);
    if (sum(running.map(needOf)) <= capacity.memoryMib) return;
    if (running.some((one) => this.atRisk.has(one))) return;
    this.world.tally("overlapping start", key);
    const heldBy = (one: Execution) => (one.launch.pausing ? one.usedMib : needOf(one));
    const lackOf = (one: Execution) => needOf(one) - heldBy(one);
    let freeMib = capacity.memoryMib + this.toleranceMib - sum(running.map(heldBy));
    for (const one of running.toSorted((a, b) => lackOf(a) - lackOf(b))) {
      insist("promise 4", lackOf(one) <= freeMib, () => `${key} leaves ${name} no safe order`);
      freeMib += heldBy(one);
    }
  }

  /**
   * Use can pass the tolerance only while no worker watches, or as outside use takes the room away,
   * and must then come back. A declared attempt that is alone has its own limit instead. Nothing
   * holds back an unpausable attempt that is past its grant, so beside one a victim's memory does
   * not count during its grace.
   */
  private checkUse(running: Execution[]) {
    const { now } = this.world.clock;
    const { name, roomMib } = this.machine;
    if (!this.isWatched || roomMib < this.roomMib) this.excusedAt = now;
    this.roomMib = roomMib;
    const staying = running.filter(({ file }) => file.order === null);
    const isUnheld = ({ launch, usedMib }: Execution) =>
      !launch.pausing && usedMib > launch.grant.memoryMib;
    const usedMib = sum((running.some(isUnheld) ? staying : running).map((one) => one.usedMib));
    const isDeclaredAlone = staying.length === 1 && !staying[0]!.launch.mayGrow;
    const mostMib = Math.max(roomMib, isDeclaredAlone ? staying[0]!.launch.limitMib! : 0);
    const holds = usedMib <= mostMib + this.toleranceMib || now - this.excusedAt < RECOVERY_MS;
    insist("the room", holds, () => `${name} uses ${Math.ceil(usedMib)} of ${roomMib} MiB`);
  }

  private checkProgress(running: Execution[]) {
    const { now } = this.world.clock;
    const isStuck =
      this.isWatched &&
      running.length > 0 &&
      !running.some((one) => one.isWorking || one.file.order);
    this.stuckAt = isStuck ? (this.stuckAt ?? now) : null;
    this.allPausedAt =
      isStuck && running.every((one) => one.isPaused) ? (this.allPausedAt ?? now) : null;
    const holds =
      now - (this.allPausedAt ?? now) < ALL_PAUSED_MS &&
      now - (this.stuckAt ?? now) < ALL_BLOCKED_MS;
    insist("progress", holds, () => `none of ${running.map(({ key }) => key)} can go on`);
  }

  private checkKill(victim: Execution, running: Execution[]) {
    const cause = victim.file.order?.cause;
    if (!cause || this.killed.has(victim)) return;
    this.killed.add(victim);
    const isHeld = ({ file, isBlocked }: Execution) => isBlocked || file.pauseOrder?.leaseMs;
    if (cause === "shortage" && running.every(isHeld))
      this.world.tally("deadlock kill", victim.key);
    const isExcused = running.some((one) => this.atRisk.has(one));
    insist("no kill", isExcused, () => `${victim.key} is killed, and all are within their needs`);
  }
}
