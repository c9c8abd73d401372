/**
 * The order of waiting runs. Children that a running parent waits for go first, and then the higher
 * priority. Beyond that the parties take turns: each batch is one, and the single runs together are one.
 */
import type { Run, Turn } from "./run.js";
import type { Running } from "./worker.js";

/** A run with its party's turn as that was at one moment. */
export interface Place extends Readonly<Turn> {
  readonly run: Run;
}

/** Negative when `a` goes first, whatever the turns. */
export function compareRanks(a: Run, b: Run): number {
  const first = a.spec.settings;
  const second = b.spec.settings;
  const tied = Number(second.parent?.tied ?? false) - Number(first.parent?.tied ?? false);
  return tied || second.priority - first.priority;
}

/** Negative when `a` goes first. Within a party that is the older. */
export function comparePlaces(a: Place, b: Place): number {
  const turn = a.running - b.running || a.stamp - b.stamp;
  return compareRanks(a.run, b.run) || turn || a.run.id - b.run.id;
}

export function inOneParty(a: Run, b: Run): boolean {
  return a.batch?.id === b.batch?.id;
}

/** Whether an attempt has passed a run that waits, or took its turn while that waited. */
export function hasPassed({ run, attempt }: Running, waiting: Run): boolean {
  const rank = compareRanks(run, waiting);
  if (rank !== 0) return rank > 0;
  if (run.id > waiting.id) return true;
  return !inOneParty(run, waiting) && attempt.startedAt >= waiting.submittedAt;
}

/** Each party's turn. None is stored: after a restart, ties go by age. */
export class Turns {
  private clock = 0;
  private singlesStamp = 0;

  /** `holds` has the ids of the runs for which a worker is held. */
  constructor(private readonly holds: ReadonlyMap<number, unknown>) {}

  /**
   * A single run counts only its own job's attempts, so that others' long runs do not hold it back.
   * Once a worker is held for it, the single runs that slip past it do not cost it its turn.
   */
  placeOf(run: Run): Place {
    if (run.batch !== null) return { running: 0, stamp: 0, ...run.batch.turn, run };
    const stamp = this.holds.has(run.id) ? 0 : this.singlesStamp;
    return { running: run.job.runningSingly ?? 0, stamp, run };
  }

  /** Negative when `a` goes first as things stand. */
  compare(a: Run, b: Run): number {
    if (inOneParty(a, b)) return compareRanks(a, b) || a.id - b.id;
    return comparePlaces(this.placeOf(a), this.placeOf(b));
  }

  /** Sends a run's party to the back, as it arrives (0) or an attempt begins (1) or ends (-1). */
  move({ batch, job }: Run, change: -1 | 0 | 1): void {
    const stamp = (this.clock += 1);
    if (batch !== null) {
      batch.turn = { running: (batch.turn?.running ?? 0) + change, stamp };
    } else {
      // The run that has ended may have nothing to do with those that wait.
      if (change >= 0) this.singlesStamp = stamp;
      job.runningSingly = (job.runningSingly ?? 0) + change;
    }
  }
}
