/** A worker's account of one attempt's pauses. Where the keeper has timed one, its figure counts. */
import { LISTED_PAUSES, type Pause, type Pauses } from "../core/scheduler/attempt.js";
import type { Claim, HoldRecord } from "./keepers/claim.js";

export class PauseLog {
  /** When the figures were last brought up to date; null unless a pause is going on. */
  private countedAtMs: number | null = null;

  constructor(
    private count = 0,
    private totalMs = 0,
    private latest: Pause[] = [],
  ) {}

  /** What an earlier worker and the keeper left in a claim; null if it was never paused. */
  static from({ pauseOrder, hold, pauseNote }: Claim): PauseLog | null {
    if (pauseOrder === null) return null;
    const log = new PauseLog(pauseOrder.number, pauseNote?.totalMs, pauseNote?.latest);
    if (hold !== null) log.correctTotal(heldMs(hold));
    if (hold?.state === "held" && pauseOrder.leaseMs > 0) log.countedAtMs = performance.now();
    return log;
  }

  get isPaused(): boolean {
    return this.countedAtMs !== null;
  }

  get isByHand(): boolean {
    return this.isPaused && this.latest.at(-1)?.byHand === true;
  }

  /** Up to this instant. */
  read(): Pauses {
    this.catchUp();
    return {
      count: this.count,
      totalMs: Math.round(this.totalMs),
      isPaused: this.isPaused,
      latest: this.latest.map((pause) => ({ ...pause, durationMs: Math.round(pause.durationMs) })),
    };
  }

  begin(pause: Omit<Pause, "durationMs">): void {
    this.catchUp();
    this.count += 1;
    this.latest = [...this.latest, { ...pause, durationMs: 0 }].slice(-LISTED_PAUSES);
    this.countedAtMs = performance.now();
  }

  end(): void {
    this.catchUp();
    this.countedAtMs = null;
  }

  /** Only the keeper knows of a lease that lapsed, and of a suspension during a pause. */
  reconcile(hold: HoldRecord | null): void {
    if (hold?.number !== this.count) return;
    this.correctTotal(heldMs(hold));
    if (hold.state !== "held") this.countedAtMs = null;
  }

  /** The difference is put down to the last pause. */
  correctTotal(totalMs: number): void {
    this.catchUp();
    this.add(totalMs - this.totalMs);
  }

  private catchUp(): void {
    if (this.countedAtMs === null) return;
    const nowMs = performance.now();
    this.add(nowMs - this.countedAtMs);
    this.countedAtMs = nowMs;
  }

  private add(ms: number): void {
    this.totalMs = Math.max(0, this.totalMs + ms);
    const last = this.latest.at(-1);
    if (last !== undefined) last.durationMs = Math.max(0, last.durationMs + ms);
  }
}

function heldMs({ pausedMs, countingSince }: HoldRecord): number {
  return pausedMs + (countingSince === null ? 0 : Math.max(0, Date.now() - countingSince));
}
