/**
 * Decides which of a worker's attempts must stand still, so that they can all end without a kill.
 * An attempt's growth takes room only from those before it in the safe order, since it gives the
 * room back before the later ones need it. So each may grow by the least that those have to spare.
 */
import { MIB } from "../units.js";
import { Growth } from "./growth.js";
import { safeOrder, type Holding } from "./safe-order.js";
import {
  HARMLESS_BYTES,
  slackBytes,
  timingOf,
  toleranceBytes,
  totalUseBytes,
  type MemoryUser,
} from "./shortage.js";
import { LOOK_MS, Stall, type Activity } from "./stall.js";

/** An attempt that has been sampled, or that counts at its whole grant. */
export interface Tenant extends MemoryUser {
  key: string;
  growthBytesPerMs: number;
  /** The time over which that growth was seen. */
  sampleGapMs: number;
  /** For room. A frozen attempt is not the referee's to let go. */
  isPaused: boolean;
  /** It has been told to stop. */
  isLeaving: boolean;
}

export interface Ruling<Judged> {
  /** `forRun` needs the room in order to end. It is null where the room is simply full. */
  pause: { tenant: Judged; forRun: number | null }[];
  resume: Judged[];
  /** Nothing can go on until an attempt is killed. */
  isDeadlocked: boolean;
  /** The attempts can grow by this much together before another ruling is due. */
  leewayBytes: number;
}

/** What is remembered of an attempt from one ruling to the next. */
interface Dossier {
  growth: Growth;
  /** Set while it is watched, because another attempt is paused or it has stalled. */
  stall: Stall | null;
  /** It has kept another paused for long without growing, so the rest of its grant is lent. */
  lendsGrant: boolean;
  /** Its use when it last had room to grow. */
  allowedBytes: number;
  /** What it and the others would have taken next when it was paused. */
  comingBytes: number;
}

interface Standing<Judged> extends Holding {
  tenant: Judged;
  dossier: Dossier;
}

/** What the attempts of a job with no history have shown so far. */
interface Shown {
  peakBytes: number;
  isGrowing: boolean;
}

/** About how long an idle machine takes from one sample to the next, and to stop a command. */
const REACTION_MS = 15;
/** The margin above a peak that an attempt has settled at, and above one that is still rising. */
const MARGIN = { settled: 1.05, growing: 1.25 };
/** While a job with no history grows, one of its attempts can always reach this share of the room. */
const UNKNOWN_SHARE = 0.5;
/** Steady memory wavers. An attempt is not paused for this share of its use, unless the room is full. */
const SWAY = 0.02;
/** An attempt below this share of the room is paused only when the room is full. */
const SMALL_SHARE = 0.01;
const OVERDRAFT_SHARE = 0.08;

export class Referee {
  private dossiers = new Map<string, Dossier>();
  private shown = new Map<string, Shown>();

  /** Whether an attempt has yet to show what it uses. */
  isUnsettled(key: string): boolean {
    return this.dossiers.get(key)?.growth.isGrowing ?? true;
  }

  /** `activityOf` is asked only of attempts that a paused one may be waiting for. */
  rule<Judged extends Tenant>(
    tenants: Judged[],
    roomBytes: number,
    nowMs: number,
    activityOf: (tenant: Judged) => Activity,
  ): Ruling<Judged> {
    const parents = new Set(tenants.map(({ parentRun }) => parentRun));
    const hasPaused = tenants.some(({ isPaused }) => isPaused);
    const known = tenants.map((tenant) => ({ tenant, dossier: this.updated(tenant) }));
    this.dossiers = new Map(known.map(({ tenant, dossier }) => [tenant.key, dossier]));
    this.noteShown(known);

    const standings = known.map(({ tenant, dossier }): Standing<Judged> => {
      const isParent = parents.has(tenant.run);
      const isStill = tenant.isPaused || tenant.isFrozen;
      const isWatched = !isStill && (hasPaused || dossier.stall?.isStalled === true);
      dossier.stall = isWatched ? (dossier.stall ?? new Stall(nowMs, tenant)) : null;
      if (dossier.stall !== null && nowMs - dossier.stall.lookedAtMs >= LOOK_MS) {
        const activity = activityOf(tenant);
        dossier.stall.note(isParent && activity === "idle" ? "blocked" : activity, nowMs);
        dossier.lendsGrant ||= dossier.stall.isLong;
      }
      // Without a timing, nobody counts on its end.
      const timing = tenant.isFrozen ? undefined : timingOf(tenant);
      return { tenant, dossier, timing, ...this.holdingOf(tenant, dossier, isParent, roomBytes) };
    });
    return ruleOn(standings, roomBytes);
  }

  private updated({ key, useBytes, unpausedMs }: Tenant): Dossier {
    const dossier = this.dossiers.get(key) ?? {
      growth: new Growth(useBytes, unpausedMs),
      stall: null,
      lendsGrant: false,
      allowedBytes: 0,
      comingBytes: 0,
    };
    if (dossier.growth.note(useBytes, unpausedMs)) {
      dossier.stall = null;
      dossier.lendsGrant = false;
    }
    return dossier;
  }

  /** A job is growing while the attempt that holds its highest peak is. */
  private noteShown(known: { tenant: Tenant; dossier: Dossier }[]): void {
    const shown = new Map<string, Shown>();
    for (const { tenant, dossier } of known) {
      if (tenant.pausing?.needMib !== null) continue;
      const { job } = tenant.pausing;
      const { peakBytes } = dossier.growth;
      const isGrowing = dossier.growth.isGrowing && !tenant.isFrozen;
      const ended = { peakBytes: this.shown.get(job)?.peakBytes ?? 0, isGrowing: false };
      const before = shown.get(job) ?? ended;
      shown.set(job, peakBytes >= before.peakBytes ? { peakBytes, isGrowing } : before);
    }
    this.shown = shown;
  }

  private holdingOf(
    { useBytes: use, grantBytes, pausing, isLeaving, isFrozen }: Tenant,
    { growth, stall, lendsGrant }: Dossier,
    isParent: boolean,
    roomBytes: number,
  ): Holding {
    if (isLeaving) return { use, need: use };
    if (stall?.isStalled || ((isParent || isFrozen) && pausing))
      return { use, need: use, isWaiting: true };
    if (pausing === undefined) {
      const whole = lendsGrant ? use : Math.max(use, grantBytes);
      return { use: whole, need: whole, isWaiting: isParent || isFrozen };
    }
    if (pausing.needMib !== null) {
      const need = pausing.needMib * MIB;
      const outgrown = growth.isGrowing ? use * MARGIN.growing : use;
      return { use, need: use <= need ? need : outgrown };
    }
    const { peakBytes, isGrowing } = this.shown.get(pausing.job) ?? growth;
    const growing = Math.max(peakBytes * MARGIN.growing, roomBytes * UNKNOWN_SHARE);
    return { use, need: isGrowing ? growing : peakBytes * MARGIN.settled };
  }
}

function ruleOn<Judged extends Tenant>(
  standings: Standing<Judged>[],
  roomBytes: number,
): Ruling<Judged> {
  const tenants = standings.map(({ tenant }) => tenant);
  const ruling: Ruling<Judged> = {
    pause: [],
    resume: [],
    isDeadlocked: false,
    // A guess that no pause holds, as when it is alone, must be seen in time to pass the room.
    leewayBytes: tenants.some(({ mayGrow }) => mayGrow)
      ? roomBytes - totalUseBytes(tenants)
      : Infinity,
  };
  const stepBytes = slackBytes(roomBytes) / 4;
  const smallBytes = Math.max(HARMLESS_BYTES, roomBytes * SMALL_SHARE);
  const freeBytes = standings.reduce((left, { use }) => left - use, roomBytes);
  const turns = safeOrder(standings, roomBytes);
  const first = turns.find(({ holding }) => canBePaused(holding) && !isStalled(holding))?.holding;
  const grantee = keptFor(standings, stepBytes);
  let tightest = { spareBytes: freeBytes, run: grantee };
  // Those that are let go in this ruling will grow at the same time.
  let promisedBytes = 0;
  let gapsBytes = 0;
  // Nothing is killed for want of memory that a resume would free in time.
  const frozen = standings.filter(({ tenant }) => tenant.isFrozen);
  let isMoving = frozen.reduce((sum, { use }) => sum + use, 0) >= smallBytes;
  const tolerance = toleranceBytes(tenants, roomBytes);
  const comingBytes = standings
    .filter((other) => other !== first && canBePaused(other) && !other.tenant.isPaused)
    .reduce((sum, { tenant }) => sum + nextGrowthBytes(tenant), 0);

  for (const { holding: standing, spare, givenBack } of turns) {
    const { tenant, dossier, use, need } = standing;
    const reachBytes = freeBytes + overdraftBytes(tenant, roomBytes, tolerance);
    // One that has no end to wait for is as good as first, if it can end beside those before it.
    gapsBytes += need - use;
    const isWithin = isWithinNeed(tenant) && !standing.isWaiting;
    const isFirst = standing === first || (isWithin && givenBack === 0 && gapsBytes <= reachBytes);
    const wallBytes = isFirst ? reachBytes : freeBytes;
    const bound = isFirst || use < smallBytes ? { spareBytes: wallBytes, run: grantee } : tightest;
    if (spare < tightest.spareBytes) tightest = { spareBytes: spare, run: tenant.run };

    if (tenant.isFrozen) continue;
    if (tenant.isPaused) {
      const wantedBytes = Math.min(need - use, Math.max(stepBytes, dossier.comingBytes));
      const hasRoom = bound.spareBytes > (isFirst ? 0 : promisedBytes + wantedBytes);
      if (!hasRoom && standings.length > 1) continue;
      ruling.resume.push(tenant);
      promisedBytes += wantedBytes;
      dossier.allowedBytes = use;
    } else if (canBePaused(standing) && standings.length > 1) {
      dossier.comingBytes = isFirst ? 0 : comingBytes;
      // What it gives back while it has no room to grow may go to the others.
      const keptBytes = Math.min(dossier.allowedBytes, use * (1 + SWAY));
      dossier.allowedBytes = bound.spareBytes >= dossier.comingBytes ? use : keptBytes;
      const maySway = wallBytes >= dossier.comingBytes && !dossier.growth.isGrowing;
      const swayBytes = Math.max(MIB, maySway ? use * SWAY : 0);
      if (use > dossier.allowedBytes + swayBytes) {
        ruling.pause.push({ tenant, forRun: bound.run });
        continue;
      }
    }
    if (canBePaused(standing) && standings.length > 1)
      ruling.leewayBytes = Math.min(ruling.leewayBytes, bound.spareBytes);
    isMoving ||= tenant.isLeaving || !dossier.stall?.isHopeless;
  }
  const hasPaused = ruling.pause.length > 0 || standings.some(({ tenant }) => tenant.isPaused);
  ruling.isDeadlocked = hasPaused && !isMoving;
  return ruling;
}

/** What an attempt takes before a pause could hold it. On a busy machine, samples lie far apart. */
function nextGrowthBytes({ growthBytesPerMs, sampleGapMs }: Tenant): number {
  return growthBytesPerMs * Math.max(REACTION_MS, sampleGapMs);
}

/**
 * How far the first in the order may pass the room. The others overshoot before they stand still,
 * and one that is within its need must not be stopped for that.
 */
function overdraftBytes(first: Tenant, roomBytes: number, tolerance: number): number {
  const leastBytes = slackBytes(roomBytes) / 4;
  if (!isWithinNeed(first)) return leastBytes;
  const mostBytes = Math.min(roomBytes * OVERDRAFT_SHARE, tolerance * 0.75);
  return Math.max(leastBytes, mostBytes);
}

/** The run for which the most unused memory is kept, if that is enough to matter. */
function keptFor(standings: Standing<Tenant>[], leastBytes: number): number | null {
  let most = { bytes: leastBytes, run: null as number | null };
  for (const { use, tenant } of standings) {
    if (use - tenant.useBytes > most.bytes)
      most = { bytes: use - tenant.useBytes, run: tenant.run };
  }
  return most.run;
}

/** An attempt of a job that nothing is known of has no need to be within. */
function isWithinNeed({ useBytes, pausing }: Tenant): boolean {
  return useBytes <= (pausing?.needMib ?? 0) * MIB;
}

function canBePaused({ tenant }: Standing<Tenant>): boolean {
  return tenant.pausing !== undefined && !tenant.isLeaving && !tenant.isFrozen;
}

function isStalled({ dossier }: Standing<Tenant>): boolean {
  return dossier.stall?.isStalled ?? false;
}
