/** The limits on a worker's attempts, and which of them to kill when it runs short. */
import type { PauseTerms } from "../scheduler/attempt.js";
import { MIB } from "../units.js";
import { safeOrder, type Timing } from "./safe-order.js";

export interface MemoryUser {
  run: number;
  /** The run that waits for this one. */
  parentRun?: number;
  useBytes: number;
  grantBytes: number;
  limitBytes: number | null;
  mayGrow: boolean;
  rerunnable: boolean;
  /** Absent unless it may be paused for room. */
  pausing?: PauseTerms;
  /** It is paused by hand. */
  isFrozen?: boolean;
  /** How long it has run, and so what a kill would lose. */
  unpausedMs: number;
  /** How long its job's runs take. */
  expectedMs?: number;
}

/** Killing something this small, and within its grant, would free nothing worth having. */
export const HARMLESS_BYTES = 16 * MIB;

/** The part of the slack that one attempt can take before its own cgroup stops it. */
const NOTICING_SHARE = 0.75;
const PAUSING_SLACK_BYTES = 128 * MIB;

/** How much must be freed. A lone declared attempt may use its margin beyond the room. */
export function shortfallBytes(
  users: readonly MemoryUser[],
  roomBytes: number,
  distressBytes: number,
): number {
  const [first] = users;
  const declaredAlone = users.length === 1 && first?.mayGrow === false && first.limitBytes !== null;
  if (declaredAlone) return distressBytes;
  const mostBytes = roomBytes + toleranceBytes(users, roomBytes);
  return Math.max(distressBytes, totalUseBytes(users) - mostBytes);
}

/**
 * How far the attempts may pass the room without a kill, since a pause comes a moment after the
 * growth that calls for it. One that no pause can hold must be killed before its cgroup stops it.
 */
export function toleranceBytes(users: readonly MemoryUser[], roomBytes: number): number {
  if (users.length < 2 || !users.some(({ pausing }) => pausing)) return 0;
  const isUnheld = users.some((user) => !user.pausing && user.useBytes > user.grantBytes);
  return isUnheld ? slackBytes(roomBytes) / 2 : slackFor(users, roomBytes) * NOTICING_SHARE;
}

/**
 * The attempts to kill. First goes the one furthest over a grant that no pause holds it to, then the
 * pausable one that loses least work. Those that cannot be rerun go later, and frozen ones last. A
 * parent's end cancels its children, so the first two rules count them with it.
 */
export function chooseVictims<User extends MemoryUser>(
  users: readonly User[],
  neededBytes: number,
): User[] {
  const overBytes = (user: User): number => user.useBytes - user.grantBytes;
  const rank = (user: User): number => (user.pausing ? 1 : overBytes(user) > 0 ? 0 : 2);
  const workMs = ({ run, unpausedMs }: User): number =>
    users.reduce((sum, other) => sum + (other.parentRun === run ? workMs(other) : 0), unpausedMs);
  const loss = (user: User): number => (user.pausing ? workMs(user) : -overBytes(user));
  const parents = new Set(users.flatMap((user) => (user.rerunnable ? [] : (user.parentRun ?? []))));
  const last = (user: User): number =>
    user.isFrozen ? 2 : Number(!user.rerunnable || parents.has(user.run));
  const candidates = users
    .filter((user) => user.useBytes > Math.min(HARMLESS_BYTES, user.grantBytes))
    .sort((a, b) => last(a) - last(b) || rank(a) - rank(b) || loss(a) - loss(b));
  const victims: User[] = [];
  let freedBytes = 0;
  for (const user of candidates) {
    if (freedBytes >= neededBytes) break;
    victims.push(user);
    freedBytes += user.useBytes;
  }
  return victims;
}

/** Whether the pausable attempts could still end in turn if so much more were set aside. */
export function canSpare(users: readonly MemoryUser[], roomBytes: number, bytes: number): boolean {
  let leftBytes = roomBytes - bytes;
  const holdings = users.flatMap((user) => {
    const { useBytes: use, grantBytes, pausing, isFrozen } = user;
    const need = Math.max(use, (pausing?.needMib ?? 0) * MIB);
    if (pausing && !isFrozen) return { use, need, timing: timingOf(user) };
    leftBytes -= pausing ? use : Math.max(use, grantBytes);
    return [];
  });
  return safeOrder(holdings, leftBytes).every(({ spare }) => spare >= 0);
}

/** What attempts use within their grants, which a growing one must leave to them. */
export interface Protected {
  allBytes: number;
  /** Frozen attempts count among these. */
  notRerunnableBytes: number;
}

export function protectedUse(users: readonly MemoryUser[]): Protected {
  const use = { allBytes: 0, notRerunnableBytes: 0 };
  for (const user of users) {
    use.allBytes += withinGrantBytes(user);
    if (!user.rerunnable || user.isFrozen) use.notRerunnableBytes += withinGrantBytes(user);
  }
  return use;
}

/** The limit for an attempt's cgroup. `all` includes the attempt's own use. */
export function cgroupLimitBytes(
  user: MemoryUser,
  all: Protected,
  roomBytes: number,
): number | null {
  if (!user.mayGrow) return user.limitBytes;
  // An attempt that cannot be rerun is killed last, so its limit ignores those that can.
  const takenBytes = user.rerunnable && !user.isFrozen ? all.allBytes : all.notRerunnableBytes;
  const freeBytes = roomBytes - (takenBytes - withinGrantBytes(user));
  // The kernel kills without warning, so snug is left some way in which to notice first.
  const mostBytes = Math.max(
    user.grantBytes,
    freeBytes + slackFor([user], roomBytes) * NOTICING_SHARE,
  );
  const wholeMibBytes = Math.floor(mostBytes / MIB) * MIB;
  return Math.min(user.limitBytes ?? Infinity, wholeMibBytes);
}

/** The limit on all attempts together. It lies above the room, so that snug chooses first. */
export function backstopBytes(users: readonly MemoryUser[], roomBytes: number): number {
  let mostBytes = roomBytes;
  for (const user of users) {
    const ownBytes = user.mayGrow ? user.grantBytes : (user.limitBytes ?? user.grantBytes);
    mostBytes = Math.max(mostBytes, ownBytes);
  }
  return Math.ceil((mostBytes + slackFor(users, roomBytes)) / MIB) * MIB;
}

/** How far all attempts together can pass the room. */
export function slackBytes(roomBytes: number): number {
  return Math.min(256 * MIB, Math.max(32 * MIB, roomBytes / 8));
}

/** A command grows as fast in a small room as in a large one, and a pause must come in time. */
function slackFor(users: readonly MemoryUser[], roomBytes: number): number {
  const leastBytes = users.some(({ pausing }) => pausing) ? PAUSING_SLACK_BYTES : 0;
  return Math.max(leastBytes, slackBytes(roomBytes));
}

export function timingOf({ expectedMs, unpausedMs }: MemoryUser): Timing | undefined {
  return expectedMs === undefined ? undefined : { runtimeMs: expectedMs, unpausedMs };
}

export function totalUseBytes(users: readonly MemoryUser[]): number {
  return users.reduce((total, user) => total + user.useBytes, 0);
}

function withinGrantBytes(user: MemoryUser): number {
  return Math.min(user.useBytes, user.grantBytes);
}
