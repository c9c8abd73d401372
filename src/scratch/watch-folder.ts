/** One scratch folder, from its attempt's start until it is gone. */
import { setTimeout as sleep } from "node:timers/promises";
import { clamp } from "../core/clamp.js";
import type { Hold } from "../inodes/hold.js";
import { countInodes, observeDomain, removeTree } from "../inodes/index.js";
import { systemCause } from "../system/system-error.js";
import type { ScratchRecord } from "./records.js";

const MOST_COUNTED_INODES = 10_000_000;
const SHORTEST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;
/** Counting takes at most a twentieth of the time, however large the folder. */
const PAUSE_PER_COUNT = 19;
const SAVE_MS = 1000;
const WRITTEN_STEPS = 20;
/** A program that is refused an inode may remove a few files of its own before it ends. */
const FULL_BELOW_INODES = 10;

export interface FolderInUse {
  record: ScratchRecord;
  hold: Hold | null;
  /** Aborted when the attempt has ended. */
  ended: AbortSignal;
  save: () => void;
}

/** Samples the folder until its attempt ends, then frees it. It never throws. */
export async function watchFolder(inUse: FolderInUse): Promise<void> {
  const { record, hold, save } = inUse;
  await sampleUntilEnd(inUse);
  await countInto(record);
  if (record.reserved !== null) {
    const left = await observeDomain(record.reserved.domain);
    record.use.filledDomain = left.kind === "known" && left.availableInodes < FULL_BELOW_INODES;
  }
  // A crash during the removal must not lose the last count.
  save();
  try {
    await removeTree(record.path);
  } catch (error) {
    record.trouble = `cannot remove its scratch ${record.path}: ${systemCause(error)}`;
  }
  await hold?.release();
  record.warden = null;
  save();
}

async function sampleUntilEnd({ record, hold, ended, save }: FolderInUse): Promise<void> {
  const startedAtMs = performance.now();
  let savedAtMs = startedAtMs;
  let countMs = 0;
  for (;;) {
    const ageMs = performance.now() - startedAtMs;
    const byAgeMs = clamp(ageMs / 20, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    const pauseMs = Math.max(byAgeMs, countMs * PAUSE_PER_COUNT);
    await sleep(pauseMs, undefined, { signal: ended }).catch(() => {});
    if (ended.aborted) return;

    const countedAtMs = performance.now();
    const inodes = await countInto(record);
    countMs = performance.now() - countedAtMs;
    if (countedAtMs - savedAtMs < SAVE_MS) continue;
    savedAtMs = countedAtMs;
    save();
    if (record.reserved === null) continue;
    const { domain, claim } = record.reserved;
    await hold?.setWritten(domain, inSteps(inodes, claim.footprintInodes));
  }
}

/**
 * Rounds down to a twentieth of the footprint, because each change costs a write under the domain's
 * lock. Reporting too few written inodes is safe: it only keeps more reserved.
 */
function inSteps(writtenInodes: number, footprintInodes: number): number {
  const step = Math.ceil(footprintInodes / WRITTEN_STEPS);
  return Math.min(footprintInodes, writtenInodes - (writtenInodes % step));
}

async function countInto({ path, use }: ScratchRecord): Promise<number> {
  const { inodes, isComplete } = await countInodes(path, MOST_COUNTED_INODES);
  const withFolder = inodes + 1;
  use.peakInodes = Math.max(use.peakInodes, withFolder);
  use.isPartial ||= !isComplete;
  return withFolder;
}
