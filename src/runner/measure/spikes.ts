/**
 * Finds the private memory in peaks that passed between two samples. The kernel's high-water mark
 * shows such a peak, but counts the pages of mapped files too. Two things bound the private part:
 * the mark less the files that stayed mapped, and the page faults, as each gives one private page.
 */
import { readFileSync } from "node:fs";
import { MIB } from "../../core/units.js";
import { orNull } from "../../system/system-error.js";
import { numberAfter } from "../kernel-files.js";
import { pageBytes } from "./proc.js";
import type { Part } from "./tree-memory.js";

/** Fewer mapped pages than this are the program and its libraries, and count as its own. */
export const LIBRARY_BYTES = 16 * MIB;
/** A fault in a mapped file brings in this much at once. */
const FAULT_AROUND_BYTES = 64 * 1024;
const HUGE_PAGES_STALE_MS = 100;

const UNSEEN = { neededBytes: 0, fileBytes: 0, highWaterBytes: 0, pageFaults: 0 };

export class Spikes {
  /** The most private memory that one process can have had. */
  peakBytes = 0;
  /** The most that one process had mapped. */
  mappedBytes = 0;
  private seen = new Map<number, Part>();
  private highestMarkBytes = 0;
  /** The most that the tree's faults could have given it in any stretch between samples. */
  private ceilingBytes = 0;
  private tree = { memoryBytes: 0, pageFaults: 0 };

  private hugeBytes: number;

  /**
   * `readHugeBytes` gives the running total of huge pages, each of which takes a single fault. Any of
   * them may belong to a tree that `ranUnwatched`.
   */
  constructor(
    ranUnwatched: boolean,
    private readonly readHugeBytes: (exact: boolean) => number = hostHugeBytes,
  ) {
    this.hugeBytes = ranUnwatched ? 0 : readHugeBytes(false);
  }

  /** `pageFaults` counts the whole tree's, with those of processes that have ended. */
  sample(parts: Part[], memoryBytes: number, pageFaults: number): void {
    const isLarge = parts.some((part) => part.highWaterBytes - part.neededBytes > LIBRARY_BYTES);
    const hugeBytes = this.takeHugeBytes(isLarge);
    for (const part of parts) {
      const before = this.seen.get(part.pid) ?? UNSEEN;
      this.mappedBytes = Math.max(this.mappedBytes, part.fileBytes);
      this.highestMarkBytes = Math.max(this.highestMarkBytes, part.highWaterBytes);
      if (part.highWaterBytes <= before.highWaterBytes) continue;
      const touchedBytes = (part.pageFaults - before.pageFaults) * pageBytes() + hugeBytes;
      const stayedBytes = Math.min(before.fileBytes, part.fileBytes);
      const byFaultsBytes = before.neededBytes + touchedBytes;
      this.note(part.highWaterBytes, stayedBytes, byFaultsBytes, part.neededBytes);
    }
    this.seen = new Map(parts.map((part) => [part.pid, part]));
    this.raiseCeiling(pageFaults, hugeBytes);
    this.tree = { memoryBytes, pageFaults };
  }

  /** Takes the highest mark of all the tree's processes, sampled or not. */
  ended(highWaterBytes: number, pageFaults: number): void {
    if (highWaterBytes <= this.highestMarkBytes) return;
    this.raiseCeiling(pageFaults, this.takeHugeBytes(highWaterBytes > LIBRARY_BYTES));
    // The mark is taken for that of the largest process that was last seen.
    const [largest = UNSEEN] = [...this.seen.values()].sort(
      (a, b) => b.highWaterBytes - a.highWaterBytes,
    );
    this.note(highWaterBytes, largest.fileBytes, this.ceilingBytes, largest.neededBytes);
  }

  private note(
    highWaterBytes: number,
    stayedBytes: number,
    byFaultsBytes: number,
    seenBytes: number,
  ): void {
    // What the faults cannot account for was newly mapped, and took some of them.
    const newlyMappedBytes = Math.max(0, highWaterBytes - stayedBytes - byFaultsBytes);
    const itsFaultsBytes = (newlyMappedBytes * pageBytes()) / FAULT_AROUND_BYTES;
    const privateBytes = Math.min(highWaterBytes - stayedBytes, byFaultsBytes - itsFaultsBytes);
    const mappedBytes = highWaterBytes - Math.max(seenBytes, Math.round(privateBytes));
    this.mappedBytes = Math.max(this.mappedBytes, mappedBytes);
    const ownBytes = mappedBytes < LIBRARY_BYTES ? highWaterBytes : highWaterBytes - mappedBytes;
    // A file may come in larger pieces, so that taking off its faults leaves nothing.
    const leastBytes = Math.min(highWaterBytes, byFaultsBytes, LIBRARY_BYTES);
    this.peakBytes = Math.max(this.peakBytes, ownBytes, leastBytes);
  }

  private raiseCeiling(pageFaults: number, hugeBytes: number): void {
    const touchedBytes = Math.max(0, pageFaults - this.tree.pageFaults) * pageBytes() + hugeBytes;
    this.ceilingBytes = Math.max(this.ceilingBytes, this.tree.memoryBytes + touchedBytes);
  }

  /** Bytes of huge pages taken since the last call. A stale total delays some until the next. */
  private takeHugeBytes(exact: boolean): number {
    const before = this.hugeBytes;
    this.hugeBytes = this.readHugeBytes(exact);
    return this.hugeBytes - before;
  }
}

let hostHuge = { bytes: 0, readAtMs: -Infinity };

/** The kernel counts them only for the whole host, which can only make a private peak look larger. */
function hostHugeBytes(exact: boolean): number {
  if (exact || performance.now() - hostHuge.readAtMs > HUGE_PAGES_STALE_MS) {
    const pages =
      numberAfter(
        orNull(() => readFileSync("/proc/vmstat", "latin1")),
        "thp_fault_alloc ",
      ) ?? 0;
    // One page of eight-byte entries maps a huge page.
    hostHuge = { bytes: (pages * pageBytes() ** 2) / 8, readAtMs: performance.now() };
  }
  return hostHuge.bytes;
}
