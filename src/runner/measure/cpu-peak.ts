/** A timer may fire a little early, and that must not stretch a window to two seconds. */
const WINDOW_MS = 950;

/** Finds the highest CPU time over wall time in any sampled second. */
export class CpuPeak {
  peakCpus: number | null = null;
  private points: { atMs: number; cpuMs: number }[] = [];
  private lastCpuMs = 0;

  /** `cpuMs` is all that the tree has used so far. */
  add(atMs: number, cpuMs: number): void {
    const fell = cpuMs < this.lastCpuMs;
    this.lastCpuMs = cpuMs;
    if (fell) {
      // A process ended between its parent's reading and its own. Its time returns in the next
      // sample, and would look like a burst.
      this.points = [];
      return;
    }
    const startIndex = this.points.findLastIndex((point) => atMs - point.atMs >= WINDOW_MS);
    const start = this.points[startIndex];
    if (start !== undefined) {
      const cpus = (cpuMs - start.cpuMs) / (atMs - start.atMs);
      this.peakCpus = Math.max(this.peakCpus ?? 0, cpus);
      this.points.splice(0, startIndex);
    }
    this.points.push({ atMs, cpuMs });
  }
}
