/** Keeps an attempt's deadline and the lease of its pause, and counts the time that it stands still. */

/** `setTimeout` fires at once when given more than about 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Clock {
  /** Both are as of the last change. Where a pause and a suspension overlap, it is suspended. */
  suspendedMs = 0;
  pausedMs = 0;
  private isSuspended = false;
  /** 0 unless it is paused. */
  private leaseMs = 0;
  private leftMs = Infinity;
  private countedAtMs = performance.now();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly due: { deadline: () => void; lapse: () => void }) {}

  get countsPause(): boolean {
    return this.leaseMs > 0 && !this.isSuspended;
  }

  setDeadline(inMs: number): void {
    this.change(() => (this.leftMs = inMs));
  }

  setLease(leaseMs: number): void {
    this.change(() => (this.leaseMs = leaseMs));
  }

  /** The worker is suspended too, so a lease begins anew afterwards. */
  setSuspended(isSuspended: boolean): void {
    this.change(() => (this.isSuspended = isSuspended));
  }

  private change(apply: () => void): void {
    const passedMs = performance.now() - this.countedAtMs;
    this.countedAtMs += passedMs;
    if (this.isSuspended) this.suspendedMs += passedMs;
    else if (this.leaseMs > 0) this.pausedMs += passedMs;
    else this.leftMs -= passedMs;
    apply();
    clearTimeout(this.timer);
    if (this.isSuspended) return;
    if (this.leaseMs > 0) this.fireAfter(this.leaseMs, this.due.lapse);
    else if (this.leftMs < Infinity) this.fireAfter(this.leftMs, this.due.deadline);
  }

  private fireAfter(delayMs: number, action: () => void): void {
    const stepMs = Math.min(delayMs, LONGEST_TIMER_MS);
    const next = stepMs < delayMs ? () => this.fireAfter(delayMs - stepMs, action) : action;
    this.timer = setTimeout(next, stepMs);
  }
}
