import type { RecordedRun } from "./record.js";

// A hash table whose slots are five numbers each in one typed array. With a Map of strings in its
// place, `advise` on a million rows takes twice as long, and 330 MB instead of 135.
const [HIGH, LOW, FILE, IN_FILE, COUNTED] = [0, 1, 2, 3, 4];
const SLOT_SIZE = 5;
const FIRST_FILE = 1;
const FULLEST = 0.7;

const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/**
 * Tells a run that comes again from one that only looks the same. Like records within one file
 * are separate runs. In a later file they are the same runs again, as far as their number goes.
 */
export class SeenRuns {
  private slots = new Int32Array(1024 * SLOT_SIZE);
  private filled = 0;
  private file = FIRST_FILE;
  private high = 0;
  private low = 0;
  /**
   * The hashes so far, in pairs, while no run can have been a repeat. Most histories are one file
   * with no repeats, and never pay for the table's scattered reads.
   */
  private pending: Int32Array | null = new Int32Array(1024);
  private pendingLength = 0;

  endFile(): void {
    this.file += 1;
  }

  /** Records a run, and says whether it is yet to be counted. */
  add(run: RecordedRun): boolean {
    this.hash(run.roundedIdentity ?? run.identity);
    if (this.pending !== null && this.file === FIRST_FILE && !run.unique) {
      this.defer(this.pending);
      return true;
    }
    if (this.pending !== null) this.insertPending(this.pending);
    return this.insert(this.high, this.low, this.file, run.unique);
  }

  private defer(hashes: Int32Array): void {
    let pending = hashes;
    if (this.pendingLength === pending.length) {
      pending = this.pending = new Int32Array(hashes.length * 2);
      pending.set(hashes);
    }
    pending[this.pendingLength++] = this.high;
    pending[this.pendingLength++] = this.low;
  }

  private insertPending(hashes: Int32Array): void {
    this.pending = null;
    for (let at = 0; at < this.pendingLength; at += 2) {
      this.insert(hashes[at] ?? 0, hashes[at + 1] ?? 0, FIRST_FILE, false);
    }
  }

  private insert(high: number, low: number, file: number, unique: boolean): boolean {
    if (this.filled > (this.slots.length / SLOT_SIZE) * FULLEST) this.grow();
    const { slots } = this;
    const at = this.find(high, low);
    const counted = slots[at + COUNTED] ?? 0;
    const earlierInFile = slots[at + FILE] === file ? (slots[at + IN_FILE] ?? 0) : 0;
    const occurrence = unique ? 1 : earlierInFile + 1;
    if (counted === 0) this.filled += 1;
    slots[at + HIGH] = high;
    slots[at + LOW] = low;
    slots[at + FILE] = file;
    slots[at + IN_FILE] = unique ? earlierInFile : occurrence;
    slots[at + COUNTED] = Math.max(counted, occurrence);
    return occurrence > counted;
  }

  /** Where the slot with this hash starts, or else the free one that it would take. */
  private find(high: number, low: number): number {
    const { slots } = this;
    const mask = slots.length / SLOT_SIZE - 1;
    for (let slot = low & mask; ; slot = (slot + 1) & mask) {
      const at = slot * SLOT_SIZE;
      const free = slots[at + COUNTED] === 0;
      if (free || (slots[at + HIGH] === high && slots[at + LOW] === low)) return at;
    }
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(old.length * 2);
    for (let from = 0; from < old.length; from += SLOT_SIZE) {
      if (old[from + COUNTED] === 0) continue;
      const to = this.find(old[from + HIGH] ?? 0, old[from + LOW] ?? 0);
      for (let field = 0; field < SLOT_SIZE; field++)
        this.slots[to + field] = old[from + field] ?? 0;
    }
  }

  /** With 64 bits, two of ten million runs share a hash in about one such history of 370,000. */
  private hash(identity: RecordedRun["identity"]): void {
    let high = 0x243f6a88;
    let low = 0x13198a2e;
    for (const part of identity) {
      const isText = typeof part === "string";
      if (!isText) float[0] = part ?? -Infinity;
      // A text's words are its characters and then its length, and a number's are its two halves.
      const last = isText ? part.length : 1;
      for (let index = 0; index <= last; index++) {
        const word = !isText
          ? (floatWords[index] ?? 0)
          : index < last
            ? part.charCodeAt(index)
            : ~last;
        high = Math.imul(high ^ word, 0x85ebca6b);
        low = Math.imul(low ^ word, 0xc2b2ae35);
        high ^= high >>> 13;
        low ^= (low >>> 15) ^ high;
      }
    }
    this.high = high;
    this.low = low;
  }
}
