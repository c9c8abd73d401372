/**
 * Pauses attempts for room, and lets them go on. A pause is a lease that the keeper holds and the
 * worker renews, so that a worker which dies or hangs leaves nothing paused.
 */
import type { Pauses } from "../core/scheduler/attempt.js";
import { deliverPauseOrder, readClaim, writePauseNote, type Claim } from "./keepers/claim.js";
import { PauseLog } from "./pause-log.js";
import type { RunningAttempt } from "./running-attempt.js";

export const CAN_PAUSE = process.platform === "linux";

const LEASE_MS = 10_000;
const RENEW_MS = 2000;
/** The first renewal comes early, to learn whether the keeper has refused. */
const FIRST_RENEW_MS = 50;

export function isPaused(attempt: RunningAttempt): boolean {
  return attempt.pauseLog?.isPaused ?? false;
}

/** Up to this instant. Undefined if it was never paused. */
export function pausesOf(attempt: RunningAttempt): Pauses | undefined {
  return attempt.pauseLog?.read();
}

export class Pauser {
  private readonly renewals = new Map<RunningAttempt, NodeJS.Timeout>();

  /** False if it has yet to begin or is ending, or if its keeper cannot hold it. */
  pause(attempt: RunningAttempt, why: { usedMib: number; forRun: number | null }): boolean {
    if (isPaused(attempt)) return true;
    if (!CAN_PAUSE || attempt.keeperPid === null || attempt.order !== null) return false;
    const claim = claimOf(attempt);
    if (!claim?.child || claim.result !== null || claim.hold?.state === "refused") return false;
    const number = (pausesOf(attempt)?.count ?? 0) + 1;
    const members = attempt.meter.members.map(({ pid, start }) => ({ pid, start }));
    const pids = [...new Set([claim.child, ...members].map(({ pid }) => pid))];
    const order = { number, leaseMs: LEASE_MS, pids };
    if (!deliverPauseOrder(attempt.claimPath, claim, order)) return false;
    const log = (attempt.pauseLog ??= new PauseLog());
    log.begin({ ...why, sinceStartMs: Math.max(0, Date.now() - claim.startedAt) });
    const { totalMs, latest } = log.read();
    writePauseNote(attempt.claimPath, claim, { totalMs, latest, members });
    this.renewAfter(attempt, FIRST_RENEW_MS);
    return true;
  }

  resume(attempt: RunningAttempt): void {
    if (isPaused(attempt)) this.update(attempt, "end");
  }

  /** Carries on the pause that an earlier worker began, or delivers the end that it had ordered. */
  adopt(attempt: RunningAttempt): void {
    this.update(attempt, "renew");
  }

  /** For an attempt that has ended or is being stopped, whose keeper ends the pause by itself. */
  drop(attempt: RunningAttempt): void {
    attempt.pauseLog?.end();
    clearTimeout(this.renewals.get(attempt));
    this.renewals.delete(attempt);
  }

  close(): void {
    for (const attempt of this.renewals.keys()) this.update(attempt, "end");
  }

  /** Should the order not get through, the lease still ends the pause. */
  private update(attempt: RunningAttempt, wish: "renew" | "end"): void {
    const log = attempt.pauseLog;
    if (log === null) return;
    const claim = claimOf(attempt);
    log.reconcile(claim?.hold ?? null);
    if (wish === "renew" && log.isPaused) this.renewAfter(attempt, RENEW_MS);
    else this.drop(attempt);
    if (claim === null) return;
    const order = { number: log.read().count, leaseMs: log.isPaused ? LEASE_MS : 0, pids: [] };
    deliverPauseOrder(attempt.claimPath, claim, order);
  }

  private renewAfter(attempt: RunningAttempt, delayMs: number): void {
    const timer = setTimeout(() => this.update(attempt, "renew"), delayMs);
    this.renewals.set(attempt, timer.unref());
  }
}

function claimOf(attempt: RunningAttempt): Claim | null {
  const claim = readClaim(attempt.claimPath);
  return typeof claim === "string" ? null : claim;
}
