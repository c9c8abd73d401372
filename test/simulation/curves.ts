/** What a simulated command does with its time and its memory. */

/** It travels as the command's only argument. */
export interface Script {
  /** Names the submission. */
  tag: number;
  ms: number;
  /** Its peak. */
  mib: number;
  failsOften: boolean;
  curve?: keyof typeof CURVES;
  /** From this share of its work to its end, it holds its machine's one lock. */
  locksAt?: number;
}

/** About as fast as one thread can touch fresh memory. A steeper leg takes longer. */
const FASTEST_MIB_PER_MS = 1.5;

/** Straight legs, each with its share of the time and the share of the peak at which it ends. */
const CURVES = {
  flat: { shares: [0, 1], levels: [1, 1] },
  ramp: { shares: [0.95, 0.05], levels: [1, 1] },
  late: { shares: [0, 0.7, 0.2, 0.1], levels: [0.15, 0.15, 1, 1] },
  early: { shares: [0.2, 0.1, 0.05, 0.65], levels: [1, 1, 0.15, 0.15] },
  spike: { shares: [0, 0.1, 0.02, 0.88], levels: [1, 1, 0.02, 0.02] },
};

export class Curve {
  private readonly points = [{ ms: 0, mib: 0 }];

  constructor({ ms, mib, curve = "flat" }: Script) {
    const { shares, levels } = CURVES[curve];
    shares.forEach((share, leg) => {
      const last = this.points.at(-1)!;
      const level = levels[leg]! * mib;
      const legMs = Math.max(1, share * ms, (level - last.mib) / FASTEST_MIB_PER_MS);
      this.points.push({ ms: last.ms + Math.ceil(legMs), mib: level });
    });
  }

  get totalMs() {
    return this.points.at(-1)!.ms;
  }

  mibAt(workedMs: number) {
    const index = this.points.findIndex(({ ms }) => ms > workedMs);
    if (index === -1) return this.points.at(-1)!.mib;
    const [from, to] = [this.points[index - 1]!, this.points[index]!];
    return from.mib + ((to.mib - from.mib) * (workedMs - from.ms)) / (to.ms - from.ms);
  }

  peakMibBy(workedMs: number) {
    const passed = this.points.filter(({ ms }) => ms <= workedMs);
    return Math.max(this.mibAt(workedMs), ...passed.map(({ mib }) => mib));
  }
}
