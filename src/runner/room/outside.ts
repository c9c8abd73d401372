/** What work outside snug takes of the machine, over time. */

const SHORTEST_WINDOW_MS = 2000;
const WINDOWS = 5;
const USUAL_MS = 10 * 60 * 1000;

/** The CPU load that is not snug's and that lasts: the median of the last few windows. */
export class OutsideLoad {
  private last: { atMs: number; outsideMs: number } | null = null;
  private readonly loads: number[] = Array<number>(WINDOWS).fill(0);

  /** Both times are totals so far. */
  add(atMs: number, busyMs: number, ownMs: number): void {
    if (this.last !== null && atMs - this.last.atMs < SHORTEST_WINDOW_MS) return;
    const outsideMs = busyMs - ownMs;
    if (this.last !== null) {
      this.loads.shift();
      this.loads.push((outsideMs - this.last.outsideMs) / (atMs - this.last.atMs));
    }
    this.last = { atMs, outsideMs };
  }

  /** A CPU counts as taken from three quarters on, so that background noise takes none. */
  cpus(): number {
    const median = this.loads.toSorted((a, b) => a - b)[Math.floor(WINDOWS / 2)] ?? 0;
    return Math.max(0, Math.floor(median + 0.25));
  }
}

/** The least of the last ten minutes' readings. */
export class UsualLeast {
  /** Rising in both time and value: any other reading can never again be the least. */
  private readings: { atMs: number; value: number }[] = [];

  add(atMs: number, value: number): void {
    this.readings = this.readings.filter((old) => old.value < value && atMs - old.atMs < USUAL_MS);
    this.readings.push({ atMs, value });
  }

  least(): number {
    return this.readings[0]?.value ?? Infinity;
  }
}
