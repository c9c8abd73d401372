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
/** A busy attempt may be spinning on a lock. With no runtime to go by, it gets a day. */
const BUSY = { runtimes: 10, leastMs: MINUTE_MS, unknownMs: 24 * 60 * MINUTE_MS };
/** A kill waits this many times as long as letting another attempt go on does. */
const PATIENCE_TO_KILL = 3;

export class Stall {
  lookedAtMs: number;
  private awakeAtMs: number;
  private busyAtMs: number;

  /** `expectedMs` is the runtime of the attempt's job, if that is known. */
  constructor(
    private readonly sinceMs: number,
    private readonly expectedMs: number | undefined,
  ) {
    this.lookedAtMs = this.awakeAtMs = this.busyAtMs = sinceMs;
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
    const { expectedMs, lookedAtMs } = this;
    const idleMs = clamp((expectedMs ?? 0) * IDLE.runtimes, IDLE.leastMs, IDLE.mostMs);
    const busyMs =
      expectedMs === undefined
        ? BUSY.unknownMs
        : Math.max(BUSY.leastMs, expectedMs * BUSY.runtimes);
    return Math.max(
      (lookedAtMs - this.awakeAtMs) / BLOCKED_MS,
      (lookedAtMs - this.busyAtMs) / idleMs,
      (lookedAtMs - this.sinceMs) / busyMs,
    );
  }
}
