import type { Random } from "./random.js";

const EPOCH_MS = Date.UTC(2026, 0, 1);

/** A simulated process. Once it is dead none of its events happen, as after `kill -9`. */
export class Process {
  alive = true;
  pausedUntil = 0;

  constructor(readonly machine: { name: string; boot: number; skewMs: number }) {}
}

/** An event to come, in the shape of Node's timers. */
class Timer {
  at = 0;
  repeats = false;

  constructor(
    private readonly clock: Clock,
    readonly owner: Process | null,
    readonly delayMs: number,
    readonly action: () => unknown,
  ) {}

  refresh() {
    this.clock.queue(this, this.clock.now + this.delayMs);
    return this;
  }

  unref() {
    return this;
  }
}

/**
 * Simulated time. Each event belongs to one process and runs until all its promises have settled,
 * so whatever sets a timer or reads the time meanwhile is that process.
 */
export class Clock {
  now = 0;
  current: Process | null = null;
  /** The last to happen comes first. */
  private readonly timers: Timer[] = [];
  private readonly realImmediate = setImmediate;

  after(delayMs: number, owner: Process | null, action: () => unknown) {
    return new Timer(this, owner, delayMs, action).refresh();
  }

  sleep(delayMs: number) {
    return new Promise<void>((wake) => this.after(delayMs, this.current, wake));
  }

  /** What a machine's wall clock shows. */
  dateOn(machine: Process["machine"] | undefined) {
    return EPOCH_MS + this.now + (machine?.skewMs ?? 0);
  }

  queue(timer: Timer, at: number) {
    this.cancel(timer);
    timer.at = at;
    this.timers.splice(this.timers.findLastIndex((other) => other.at > at) + 1, 0, timer);
  }

  cancel(timer: Timer | undefined) {
    const index = this.timers.lastIndexOf(timer!);
    if (index !== -1) this.timers.splice(index, 1);
  }

  /** Lets the next event happen. */
  async step() {
    const timer = this.timers.pop()!;
    this.now = timer.at;
    this.current = timer.owner;
    if (timer.owner?.alive === false) return;
    if (timer.owner && timer.owner.pausedUntil > this.now) {
      return this.queue(timer, timer.owner.pausedUntil);
    }
    if (timer.repeats) timer.refresh();
    timer.action();
    await new Promise((settled) => this.realImmediate(settled));
  }

  /** Takes over the global timers, clocks and randomness. Returns the way to give them back. */
  install(random: Random) {
    const timeout = (action, ms = 0) =>
      this.after(Math.max(1, Math.ceil(ms)), this.current, action);
    const restorers = [
      replace(globalThis, "setTimeout", timeout),
      replace(globalThis, "setInterval", (action, ms) =>
        Object.assign(timeout(action, ms), { repeats: true }),
      ),
      replace(globalThis, "setImmediate", (action) => this.after(0, this.current, action)),
      replace(globalThis, "clearTimeout", (timer) => this.cancel(timer)),
      replace(globalThis, "clearInterval", (timer) => this.cancel(timer)),
      replace(globalThis, "clearImmediate", (timer) => this.cancel(timer)),
      replace(Date, "now", () => this.dateOn(this.current?.machine)),
      replace(performance, "now", () => this.now),
      replace(Math, "random", () => random.next()),
      replace(process, "cpuUsage", () => ({ user: 0, system: 0 })),
    ];
    return () => restorers.forEach((restore) => restore());
  }
}

function replace(holder, name: string, fake: unknown) {
  const real = holder[name];
  holder[name] = fake;
  return () => (holder[name] = real);
}
