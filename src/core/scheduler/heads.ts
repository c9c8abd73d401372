import type { SetIndex } from "../set-index.js";
import { expectedMs, wantOf, type Want } from "./demand.js";
import { comparePlaces, type Place } from "./order.js";
import type { Job, Run } from "./run.js";
import { kindFor } from "./worker-kind.js";

/** A pass looks at every block, so with small ones it would spend most of its time there. */
const MOST_IN_BLOCK = 512;

/**
 * A summary of some runs: the least that any of them wants. For runs of 300 MB and 2 GB it says
 * 300 MB, so a worker with 200 MB free can pass over both. It holds until one of their jobs learns.
 */
export interface Gist extends Want {
  /** The same for runs that differ only in their memory and duration. */
  kind: string;
  /** One of the runs. */
  run: Run;
  durationMs: number;
}

/** Whether none of the runs that a gist stands for need be offered. */
export type Sieve = (gist: Gist) => boolean;

/** Gists are worked out when a sieve first needs them. */
export interface Head extends Place {
  block: Block;
  gist: Gist | null;
}

/** Consecutive heads, never none. `least` sums up their gists, and is null until it is needed. */
interface Block {
  heads: Head[];
  least: Gist[] | null;
}

/** The heads of some lanes, in order. They are kept in blocks, which a sieve can pass over. */
export class Heads {
  private readonly blocks: Block[] = [];

  /** `noted` has, by job, the heads of any queue that have a gist. */
  constructor(private readonly noted: SetIndex<Head>) {}

  get isEmpty(): boolean {
    return this.blocks.length === 0;
  }

  add(place: Place): void {
    const { run, running, stamp } = place;
    const at = Math.max(0, Math.min(this.blockOf(place), this.blocks.length - 1));
    const block = (this.blocks[at] ??= { heads: [], least: null });
    block.heads.splice(indexIn(block, place), 0, { run, running, stamp, block, gist: null });
    block.least = null;
    if (block.heads.length <= MOST_IN_BLOCK) return;
    const later = { heads: block.heads.splice(MOST_IN_BLOCK / 2), least: null };
    for (const head of later.heads) head.block = later;
    this.blocks.splice(at + 1, 0, later);
  }

  remove(place: Place): void {
    const at = this.blockOf(place);
    const block = this.blocks[at] as Block;
    for (const head of block.heads.splice(indexIn(block, place), 1))
      this.noted.delete(head.run.job.id, head);
    block.least = null;
    if (block.heads.length === 0) this.blocks.splice(at, 1);
  }

  /** The first that comes after `previous`, which need not be here, and that the sieve lets by. */
  after(previous: Place | null, sieve: Sieve | null): Place | undefined {
    const isLater = (head: Head): boolean => previous === null || comparePlaces(head, previous) > 0;
    const gistIn = (head: Head): Gist => head.gist ?? this.note(head);
    const first = firstIndex(this.blocks, ({ heads }) => isLater(heads.at(-1) as Head));
    for (let at = first; at < this.blocks.length; at += 1) {
      const block = this.blocks[at] as Block;
      if (sieve && (block.least ??= leastOf(block.heads.map(gistIn))).every(sieve)) continue;
      const { heads } = block;
      for (let index = firstIndex(heads, isLater); index < heads.length; index += 1) {
        const head = heads[index] as Head;
        if (!sieve?.(gistIn(head))) return head;
      }
    }
    return undefined;
  }

  private note(head: Head): Gist {
    this.noted.add(head.run.job.id, head);
    return (head.gist = gistOf(head.run));
  }

  private blockOf(place: Place): number {
    return firstIndex(this.blocks, ({ heads }) => comparePlaces(heads.at(-1) as Head, place) >= 0);
  }
}

export function dropGists(noted: SetIndex<Head>, job: Job): void {
  for (const head of noted.get(job.id)) {
    head.gist = null;
    head.block.least = null;
    noted.delete(job.id, head);
  }
}

function indexIn({ heads }: Block, place: Place): number {
  return firstIndex(heads, (head) => comparePlaces(head, place) >= 0);
}

function gistOf(run: Run): Gist {
  const { settings } = run.spec;
  const { parent, scratch } = settings;
  const want = wantOf(run);
  const { declared, cpus, shareCpus, mostShareMib } = want;
  const mostAttempts = kindFor(settings).ownQueue?.mostAttempts(settings);
  const ties = [parent?.run, parent?.tied, mostAttempts, scratch && run.id];
  const kind = [declared.cpus, declared.gpus, cpus, shareCpus, mostShareMib, ...ties].join();
  return { ...want, kind, run, durationMs: expectedMs(run) ?? Infinity };
}

/** Merges the gists of each kind into one, which passes a sieve if any of them would. */
function leastOf(gists: Gist[]): Gist[] {
  const byKind = new Map<string, Gist>();
  for (const gist of gists) {
    const least = byKind.get(gist.kind) ?? { ...gist, declared: { ...gist.declared } };
    least.declared.memoryMib = Math.min(least.declared.memoryMib, gist.declared.memoryMib);
    least.memoryMib = Math.min(least.memoryMib, gist.memoryMib);
    least.durationMs = Math.min(least.durationMs, gist.durationMs);
    byKind.set(gist.kind, least);
  }
  return [...byKind.values()];
}

/** The first index that passes a test which all later items pass too. */
export function firstIndex<Item>(items: readonly Item[], passes: (item: Item) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}
