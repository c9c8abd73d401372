import { clamp } from "../clamp.js";
import { MIB } from "../units.js";

/** A new high counts as growth once it is this far above the last that did. */
const STEP = { share: 1.03, bytes: MIB };
/** How long a young attempt must stand still to count as settled. A tiny one shows it sooner. */
const CALM = { msPerMib: 20, leastMs: 20, mostMs: 250 };
/** An older one must stand still for this part of the time that it took to grow. */
const CALM_SHARE = 0.25;
/** An attempt that is first seen later than this was adopted, and did its growing long before. */
const LATEST_FIRST_SAMPLE_MS = 1000;

/** Whether an attempt's memory is still rising. Its times leave out pauses. */
export class Growth {
  peakBytes: number;
  private markBytes: number;
  private grewAtMs: number;

  constructor(
    useBytes: number,
    private ageMs: number,
  ) {
    this.peakBytes = this.markBytes = useBytes;
    this.grewAtMs = Math.min(ageMs, LATEST_FIRST_SAMPLE_MS);
  }

  get isGrowing(): boolean {
    const youngMs = clamp((this.peakBytes / MIB) * CALM.msPerMib, CALM.leastMs, CALM.mostMs);
    return this.ageMs - this.grewAtMs < Math.max(youngMs, this.grewAtMs * CALM_SHARE);
  }

  /** Says whether it has just grown. */
  note(useBytes: number, ageMs: number): boolean {
    this.ageMs = ageMs;
    this.peakBytes = Math.max(this.peakBytes, useBytes);
    if (useBytes <= this.markBytes * STEP.share + STEP.bytes) return false;
    this.markBytes = useBytes;
    this.grewAtMs = ageMs;
    return true;
  }
}
