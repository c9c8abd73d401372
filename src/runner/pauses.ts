/**
 * Pauses attempts, and lets them go on. A pause for room is a lease that the keeper holds and the
 * worker renews, so that a worker which dies or hangs leaves nothing paused. The lease of a pause by
 * hand, a freeze, never lapses.
 */
import type { Freeze, Pause, Pauses } from "../core/scheduler/attempt.js";
import { MIB } from "../core/units.js";
import { deliverPauseOrder, readClaim, writePauseNote, type Claim } from "./keepers/claim.js";
import { PauseLog } from "./pause-log.js";
import type { RunningAttempt } from "./running-attempt.js";

export const CAN_PAUSE = process.platform === "linux";

const LEASE_MS = 10_000;
/** The C keeper reads up to 15 digits. */
const ENDLESS_LEASE_MS = 1e14;
const RENEW_MS = 2000;
/** The first renewal comes early, to learn whether the keeper has refused. */
const FIRST_RENEW_MS = 50;

export function isPaused(attempt: RunningAttempt): boolean {
  return attempt.pauseLog?.isPaused ?? false;
}

export function isFrozen(attempt: RunningAttempt): boolean {
  return attempt.pauseLog?.isByHand ?? false;
}

/** Up to this instant. Undefined if it was never paused. */
export function pausesOf(attempt: RunningAttempt): Pauses | undefined {
  return attempt.pauseLog?.read();
}

export class Pauser {
  private readonly renewals = new Map<RunningAttempt, NodeJS.Timeout>();
  /** By key, since an order may come before its attempt has begun. Each has its keeper's answer. */
  private readonly freezes = new Map<string, Freeze | undefined>();

  /** False if it has yet to begin or is ending, or if its keeper cannot hold it. */
  pause(attempt: RunningAttempt, why: Pick<Pause, "forRun" | "byHand">): boolean {
    if (why.byHand ? isFrozen(attempt) : isPaused(attempt)) return true;
    if (!CAN_PAUSE || attempt.keeperPid === null || attempt.order !== null) return false;
    const claim = claimOf(attempt);
    if (!claim?.child || claim.result !== null || claim.hold?.state === "refused") return false;
    const number = (pausesOf(attempt)?.count ?? 0) + 1;
    const members = attempt.meter.members.map(({ pid, start }) => ({ pid, start }));
    const pids = [...new Set([claim.child, ...members].map(({ pid }) => pid))];
    const order = { number, leaseMs: why.byHand ? ENDLESS_LEASE_MS : LEASE_MS, pids };
    if (!deliverPauseOrder(attempt.claimPath, claim, order)) return false;
    const log = (attempt.pauseLog ??= new PauseLog());
    const usedMib = Math.ceil((attempt.meter.memoryBytes ?? 0) / MIB);
    log.begin({ ...why, usedMib, sinceStartMs: Math.max(0, Date.now() - claim.startedAt) });
    const { totalMs, latest } = log.read();
    writePauseNote(attempt.claimPath, claim, { totalMs, latest, members });
    this.renewAfter(attempt, FIRST_RENEW_MS);
    return true;
  }

  resume(attempt: RunningAttempt): void {
    if (isPaused(attempt)) this.update(attempt, "end");
  }

  /** It takes effect at the next `enforce`. */
  setFrozen(key: string, isWanted: boolean): void {
    if (isWanted) this.freezes.set(key, this.freezes.get(key));
    else this.freezes.delete(key);
  }

  freezeOf({ key }: RunningAttempt): Freeze | undefined {
    return this.freezes.get(key);
  }

  /** Brings an attempt a step closer to what `setFrozen` asked for. */
  enforce(attempt: RunningAttempt): void {
    if (!this.freezes.has(attempt.key)) return isFrozen(attempt) ? this.resume(attempt) : undefined;
    const claim = claimOf(attempt);
    if (!claim?.child || claim.result !== null || attempt.order !== null) return;
    const { hold, pauseOrderOffset } = claim;
    if (pauseOrderOffset === null || hold?.state === "refused") {
      this.freezes.set(attempt.key, "refused");
    } else if (!isFrozen(attempt)) {
      this.pause(attempt, { forRun: null, byHand: true });
    } else if (hold?.state === "held" && hold.number === pausesOf(attempt)?.count) {
      this.freezes.set(attempt.key, "held");
    }
  }

  /** Carries on the pause that an earlier worker began, or delivers the end that it had ordered. */
  adopt(attempt: RunningAttempt): void {
    this.update(attempt, "renew");
    if (isFrozen(attempt)) this.setFrozen(attempt.key, true);
  }

  /** For an attempt that has ended or is being stopped, whose keeper ends the pause by itself. */
  drop(attempt: RunningAttempt): void {
    attempt.pauseLog?.end();
    clearTimeout(this.renewals.get(attempt));
    this.renewals.delete(attempt);
  }

  /** What is frozen stays so. */
  close(): void {
    for (const [attempt, renewal] of this.renewals) {
      if (isFrozen(attempt)) clearTimeout(renewal);
      else this.update(attempt, "end");
    }
  }

  /** Should the order not get through, the lease still ends a pause for room. */
  private update(attempt: RunningAttempt, wish: "renew" | "end"): void {
    const log = attempt.pauseLog;
    if (log === null) return;
    const claim = claimOf(attempt);
    log.reconcile(claim?.hold ?? null);
    if (wish === "renew" && log.isPaused) this.renewAfter(attempt, RENEW_MS);
    else this.drop(attempt);
    if (claim === null) return;
    const leaseMs = log.isByHand ? ENDLESS_LEASE_MS : log.isPaused ? LEASE_MS : 0;
    deliverPauseOrder(attempt.claimPath, claim, { number: log.read().count, leaseMs, pids: [] });
  }

  private renewAfter(attempt: RunningAttempt, delayMs: number): void {
    clearTimeout(this.renewals.get(attempt));
    const timer = setTimeout(() => this.update(attempt, "renew"), delayMs);
    this.renewals.set(attempt, timer.unref());
  }
}

export function claimOf(attempt: RunningAttempt): Claim | null {
  const claim = readClaim(attempt.claimPath);
  return typeof claim === "string" ? null : claim;
}
