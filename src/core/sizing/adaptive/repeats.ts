/** What a command line's own earlier peaks say of its next run. */
import { MIB } from "../../units.js";
import { amountOf, isFileAmount, type RunFacts } from "../facts.js";
import type { Sample } from "../sample.js";
import { levelOf, SCALE_OFFSET_MIB, type Level, type Pricing } from "./headroom.js";

/** A command whose file has grown or shrunk by more than this is other work. */
const SAME_SIZE = 0.1;

const changesCache = new WeakMap<readonly Sample[], number[]>();

export interface Repeat {
  runs: number;
  /** The largest peak of those runs. */
  ownMib: number;
  level: Level;
}

/**
 * The largest peak of the same work, with headroom for how the job's repeats have differed from the
 * runs before them. Null if the work is new, or if the job has done no other.
 */
export function repeatOf(
  samples: readonly Sample[],
  facts: RunFacts,
  pricing: Pricing,
): Repeat | null {
  const same = samples.filter((sample) => isSameWork(sample, facts));
  if (same.length === 0 || same.length === samples.length) return null;
  const ownMib = Math.max(...same.map((sample) => sample.peakMemoryBytes)) / MIB;
  const likeRepeatsMib = changesOf(samples).map(
    (change) => scaleOf(ownMib) * change - SCALE_OFFSET_MIB,
  );
  return { runs: same.length, ownMib, level: levelOf([ownMib, ...likeRepeatsMib], 0, pricing) };
}

/** By what factor each repeat's peak differed, up or down, from the run of that work before it. */
function changesOf(samples: readonly Sample[]): number[] {
  let changes = changesCache.get(samples);
  if (changes !== undefined) return changes;
  changes = samples.flatMap((sample, place) => {
    const before = samples.findLast((other, at) => at < place && isSameWork(other, sample));
    if (before === undefined) return [];
    const change = scaleOf(sample.peakMemoryBytes / MIB) / scaleOf(before.peakMemoryBytes / MIB);
    return Math.max(change, 1 / change);
  });
  changesCache.set(samples, changes);
  return changes;
}

/** A file that only one of the two names is taken for an output, which the first run made. */
export function isSameWork(a: RunFacts, b: RunFacts): boolean {
  if (a.line === undefined || a.line !== b.line) return false;
  for (const name in a.amounts) {
    if (isFileAmount(name) && differ(amountOf(a, name), amountOf(b, name))) return false;
  }
  return !differ(a.inputBytes, b.inputBytes);
}

function differ(bytes: number | null, otherBytes: number | null): boolean {
  if (bytes === null || otherBytes === null) return false;
  return Math.abs(bytes - otherBytes) > SAME_SIZE * Math.max(bytes, otherBytes);
}

function scaleOf(peakMib: number): number {
  return peakMib + SCALE_OFFSET_MIB;
}
