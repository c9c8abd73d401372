/**
 * Judges whether an attempt may be waiting for a paused one. No reading can tell for certain, so
 * the plainer the signs, the shorter the patience.
 */
import { clamp } from "../clamp.js";
import { SECOND_MS } from "../units.js";

/** What an attempt's processes did since the last look. */
export type Activity =
  /** They used CPU time, or read or wrote. */
  | "busy"
  /** They did next to nothing, as in a sleep, a poll or a wait for the network. */
  | "idle"
  /** All of them wait for a lock, a pipe or a child. */
  | "blocked";

export const LOOK_MS = 500;

const MINUTE_MS = 60 * SECOND_MS;
const BLOCKED_MS = 2 * SECOND_MS;
const IDLE = { runtimes: 2, leastMs: 10 * SECOND_MS, mostMs: 5 * MINUTE_MS };
/** A busy attempt may be spinning on a lock. With no runtime to go by, its age stands in. */
const BUSY = { runtimes: 10, leastMs: MINUTE_MS, leastUnknownMs: 10 * MINUTE_MS };
/** A kill waits this many times as long as letting another attempt go on does. */
const PATIENCE_TO_KILL = 3;

export class Stall {
  lookedAtMs: number;
  private awakeAtMs: number;
  private busyAtMs: number;
  private readonly idleMs: number;
  private readonly busyMs: number;

  /** `expectedMs` is the runtime of the attempt's job, if that is known. */
  constructor(
    private readonly sinceMs: number,
    { expectedMs, unpausedMs }: { expectedMs?: number; unpausedMs: number },
  ) {
    this.lookedAtMs = this.awakeAtMs = this.busyAtMs = sinceMs;
    this.idleMs = clamp((expectedMs ?? 0) * IDLE.runtimes, IDLE.leastMs, IDLE.mostMs);
    const leastMs = expectedMs === undefined ? BUSY.leastUnknownMs : BUSY.leastMs;
    this.busyMs = Math.max(leastMs, (expectedMs ?? unpausedMs) * BUSY.runtimes);
  }

  /** Whatever it does, it has gone without growing for as long as an idle attempt is waited for. */
  get isLong(): boolean {
    return this.lookedAtMs - this.sinceMs >= this.idleMs;
  }

  /** The others should no longer wait for it. */
  get isStalled(): boolean {
    return this.patienceUsed() >= 1;
  }

  /** Not even a kill should wait for it. */
  get isHopeless(): boolean {
    return this.patienceUsed() >= PATIENCE_TO_KILL;
  }

  note(activity: Activity, nowMs: number): void {
    this.lookedAtMs = nowMs;
    if (activity !== "blocked") this.awakeAtMs = nowMs;
    if (activity === "busy") this.busyAtMs = nowMs;
  }

  private patienceUsed(): number {
    const { lookedAtMs } = this;
    return Math.max(
      (lookedAtMs - this.awakeAtMs) / BLOCKED_MS,
      (lookedAtMs - this.busyAtMs) / this.idleMs,
      (lookedAtMs - this.sinceMs) / this.busyMs,
    );
  }
}
