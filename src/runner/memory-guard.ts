/** Holds attempts to their limits and the worker to its room. core/packing/ has the rules. */
import { Referee, type Tenant } from "../core/packing/referee.js";
import {
  backstopBytes,
  canSpare,
  cgroupLimitBytes,
  chooseVictims,
  protectedUse,
  shortfallBytes,
  slackBytes,
  totalUseBytes,
  type Protected,
} from "../core/packing/shortage.js";
import type { MemoryKill } from "../core/scheduler/attempt.js";
import { MIB } from "../core/units.js";
import { changeLimit, readOomKills, readUse } from "./cgroups/files.js";
import type { HomeCgroup } from "./cgroups/home-cgroup.js";
import { readClaim } from "./keepers/claim.js";
import { readActivity } from "./measure/activity.js";
import { isFrozen, isPaused, pausesOf, type Pauser } from "./pauses.js";
import type { RoomGauge } from "./room/room-gauge.js";
import type { RunningAttempt } from "./running-attempt.js";

interface User extends Tenant {
  attempt: RunningAttempt;
}

export interface GuardActions {
  /**
   * A null cause means that the kernel has killed part of it, and its evidence will tell why. A null
   * grace is the attempt's own.
   */
  stop(attempt: RunningAttempt, graceMs: 0 | null, cause: MemoryKill | null): void;
  sampleAll(): void;
  /** It has been paused or let go, so its next sample should come soon. */
  sampleSoon(attempt: RunningAttempt): void;
}

/** A limit is never lowered closer than this to the use, or the kernel would choose the victim. */
const CLEARANCE_BYTES = 32 * MIB;

/** About how long it takes on a busy machine to notice growth, kill, and get the memory back. */
const REACTION_MS = 150;

export class MemoryGuard {
  /** How far the attempts can grow together before one must be paused. */
  leewayBytes = Infinity;
  private readonly referee = new Referee();
  private roomBytes: number;
  private protectedUse: Protected = { allBytes: 0, notRerunnableBytes: 0 };
  private backstopBytes: number | null = null;
  private sharedBytes = 0;
  private inDistress = false;
  /** The attempts that were sent SIGTERM for memory, with what each used then. */
  private readonly warned = new WeakMap<RunningAttempt, number>();
  private readonly limitedByKeeper = new WeakSet<RunningAttempt>();

  constructor(
    private readonly attempts: ReadonlyMap<string, RunningAttempt>,
    private readonly gauge: RoomGauge,
    private readonly cgroup: HomeCgroup | null,
    private readonly pauser: Pauser,
    private readonly actions: GuardActions,
  ) {
    this.roomBytes = gauge.readMemory(0).roomBytes;
    this.setBackstop([]);
  }

  /** The limit for the cgroup of an attempt that is about to start. */
  admit(attempt: RunningAttempt): number | null {
    const user = asUser(attempt);
    const neededBytes = backstopBytes([user], this.roomBytes);
    if (
      isWorthChanging(this.backstopBytes, neededBytes) &&
      neededBytes > (this.backstopBytes ?? 0)
    ) {
      this.setBackstop([...this.users(), user]);
    }
    return cgroupLimitBytes(user, this.protectedUse, this.roomBytes);
  }

  canSpare(mib: number): boolean {
    return canSpare(this.users(), this.roomBytes, mib * MIB);
  }

  /** Acts on a round of samples. */
  check(sampled: RunningAttempt[]): void {
    for (const attempt of sampled) this.checkOwnLimit(attempt);
    if (this.findVictims(this.pauseAsNeeded()).length > 0) {
      // Some of the figures are up to a second old, and nothing is killed on those.
      this.actions.sampleAll();
      for (const attempt of this.attempts.values()) this.checkOwnLimit(attempt);
      const cause = this.attempts.size > 1 ? "shortage" : "shortage_alone";
      for (const { attempt } of this.findVictims(this.pauseAsNeeded())) this.warn(attempt, cause);
    }
    for (const attempt of this.attempts.values()) this.hastenIfUrgent(attempt);
    this.setLimits();
  }

  /** Lets the others have the room of an attempt that has ended. */
  release(): void {
    this.setLimits();
    if ([...this.attempts.values()].some(isPaused)) this.pauseAsNeeded();
  }

  isUnsettled(attempt: RunningAttempt): boolean {
    return this.referee.isUnsettled(attempt.key);
  }

  /** Takes a new reading of the room. */
  refresh(): void {
    if (this.cgroup !== null) {
      // Files that ended attempts left in /dev/shm stay charged to the home's cgroup.
      this.sharedBytes = readUse(this.cgroup.path, this.cgroup.version)?.sharedBytes ?? 0;
    }
    this.roomBytes = this.gauge.readMemory(totalUseBytes(this.users())).roomBytes;
    this.setLimits();
  }

  /** Says whether only a kill can let anything go on. */
  private pauseAsNeeded(): boolean {
    const tenants = this.users().filter(
      ({ attempt, pausing }) => attempt.meter.memoryBytes !== null || pausing === undefined,
    );
    const ruling = this.referee.rule(tenants, this.roomBytes, performance.now(), ({ attempt }) =>
      readActivity(attempt.meter),
    );
    this.leewayBytes = ruling.leewayBytes;
    for (const { tenant, forRun } of ruling.pause) {
      if (this.pauser.pause(tenant.attempt, { forRun })) this.actions.sampleSoon(tenant.attempt);
      // From here on it is treated as under --no-pause.
      else tenant.attempt.terms.pausing = undefined;
    }
    if (ruling.resume.length > 0) this.setLimits();
    for (const { attempt } of ruling.resume) {
      this.pauser.resume(attempt);
      this.actions.sampleSoon(attempt);
    }
    return ruling.isDeadlocked;
  }

  /** Lets the limits of growing attempts follow the free room. */
  private setLimits(): void {
    const users = this.users();
    this.protectedUse = protectedUse(users);
    this.setBackstop(users);
    for (const user of users) {
      const { attempt } = user;
      const { cgroup } = attempt.terms;
      if (cgroup === null || !user.mayGrow || attempt.meter.memoryBytes === null) continue;
      const wantedBytes = cgroupLimitBytes(user, this.protectedUse, this.roomBytes);
      if (wantedBytes === null) continue;
      const nowBytes = attempt.cgroupLimitBytes;
      const limitBytes = clearOfUse(wantedBytes, nowBytes, user.useBytes, user.limitBytes);
      const reachesOwnLimit = limitBytes === user.limitBytes && limitBytes !== nowBytes;
      if (!reachesOwnLimit && !isWorthChanging(nowBytes, limitBytes)) continue;
      if (!this.hasFirstLimit(attempt)) continue;
      if (changeLimit(cgroup, limitBytes)) attempt.cgroupLimitBytes = limitBytes;
    }
  }

  /** The Node keeper sets the first limit after the command starts, and then records the child. */
  private hasFirstLimit(attempt: RunningAttempt): boolean {
    if (this.limitedByKeeper.has(attempt)) return true;
    const claim = readClaim(attempt.claimPath);
    if (typeof claim === "string" || claim.child === null) return false;
    this.limitedByKeeper.add(attempt);
    return true;
  }

  private checkOwnLimit(attempt: RunningAttempt): void {
    const { cgroup, limitMib } = attempt.terms;
    if (isDying(attempt)) return;
    if (cgroup === null) {
      const over = limitMib !== null && (attempt.meter.memoryBytes ?? 0) > limitMib * MIB;
      if (over) this.warn(attempt, "limit");
    } else if (cgroup.version === 1 && (readOomKills(cgroup.path, 1) ?? 0) > 0) {
      // Version 1 kills a single process, and the rest may wait for it for ever.
      this.actions.stop(attempt, 0, null);
    }
  }

  /** Gives it time to clean up, unless the machine itself is running out. */
  private warn(attempt: RunningAttempt, cause: MemoryKill): void {
    if (this.warned.has(attempt)) return;
    this.warned.set(attempt, attempt.meter.memoryBytes ?? 0);
    this.actions.stop(attempt, this.inDistress ? 0 : null, cause);
  }

  /** An attempt that goes on growing after SIGTERM is not cleaning up. */
  private hastenIfUrgent(attempt: RunningAttempt): void {
    const warnedAtBytes = this.warned.get(attempt);
    if (warnedAtBytes === undefined || isDying(attempt)) return;
    const grownBytes = (attempt.meter.memoryBytes ?? 0) - warnedAtBytes;
    const isUrgent = this.inDistress || grownBytes > slackBytes(this.roomBytes) / 2;
    if (isUrgent) this.actions.stop(attempt, 0, null);
  }

  private findVictims(isDeadlocked: boolean): User[] {
    const users = this.users();
    const staying = users.filter(({ attempt }) => !isDying(attempt) && !this.warned.has(attempt));
    const { roomBytes, distressBytes } = this.gauge.readMemory(
      totalUseBytes(users),
      comingBytes(staying),
    );
    this.roomBytes = roomBytes;
    this.inDistress = distressBytes > 0;
    const leavingBytes = totalUseBytes(users) - totalUseBytes(staying);
    const neededBytes = shortfallBytes(staying, roomBytes, distressBytes - leavingBytes);
    return neededBytes > 0 || isDeadlocked ? chooseVictims(staying, Math.max(1, neededBytes)) : [];
  }

  private setBackstop(users: User[]): void {
    if (this.cgroup === null) return;
    const wantedBytes = backstopBytes(users, this.roomBytes) + this.sharedBytes;
    const limitBytes = clearOfUse(wantedBytes, this.backstopBytes, totalUseBytes(users), null);
    if (isWorthChanging(this.backstopBytes, limitBytes) && changeLimit(this.cgroup, limitBytes)) {
      this.backstopBytes = limitBytes;
    }
  }

  private users(): User[] {
    return Array.from(this.attempts.values(), asUser);
  }
}

function asUser(attempt: RunningAttempt): User {
  const { grant, limitMib, mayGrow, rerunnable, pausing, expectedMs, parentRun } = attempt.terms;
  return {
    attempt,
    key: attempt.key,
    run: attempt.id.run,
    parentRun,
    expectedMs,
    pausing,
    isPaused: isPaused(attempt) && !isFrozen(attempt),
    isFrozen: isFrozen(attempt),
    isLeaving: attempt.order !== null,
    unpausedMs: Date.now() - attempt.startedAt - (pausesOf(attempt)?.totalMs ?? 0),
    growthBytesPerMs: attempt.meter.growthBytesPerMs,
    sampleGapMs: attempt.meter.sampleGapMs,
    useBytes: attempt.meter.memoryBytes ?? 0,
    grantBytes: grant.memoryMib * MIB,
    limitBytes: limitMib === null ? null : Math.ceil(limitMib * MIB),
    mayGrow,
    rerunnable,
  };
}

/**
 * What attempts that no cgroup or pause holds back will take before a kill could work. A lone one is never
 * killed on a forecast, since it may be about to stop growing.
 */
function comingBytes(users: User[]): number {
  if (users.length < 2) return 0;
  return users
    .filter(({ attempt, pausing }) => attempt.terms.cgroup === null && pausing === undefined)
    .reduce((total, { growthBytesPerMs }) => total + growthBytesPerMs * REACTION_MS, 0);
}

function isDying(attempt: RunningAttempt): boolean {
  return attempt.order?.graceMs === 0;
}

function clearOfUse(
  wantedBytes: number,
  nowBytes: number | null,
  useBytes: number,
  ownLimitBytes: number | null,
): number {
  const lowestBytes = Math.min(useBytes + CLEARANCE_BYTES, nowBytes ?? ownLimitBytes ?? Infinity);
  return Math.max(wantedBytes, Math.floor(lowestBytes));
}

/** Free room wavers all the time, and a limit need not follow every step. */
function isWorthChanging(nowBytes: number | null, wantedBytes: number): boolean {
  if (nowBytes === null) return true;
  return Math.abs(wantedBytes - nowBytes) > Math.min(16 * MIB, wantedBytes / 64);
}
