import type { Resources } from "./attempt.js";
import { withDebt, type Occupancy } from "./occupancy.js";
import { hasPassed } from "./order.js";
import { covers, least, minus, plus, usable } from "./resources.js";
import type { Run } from "./run.js";
import type { Running, WorkerState } from "./worker.js";

/** A worker held for the first run that is blocked on it. */
export interface Reservation {
  run: Run;
  need: Resources;
  /** When enough should have ended for it to start, if that is known. */
  startsAt: number | null;
  /** What others may take without delaying it. */
  spare: Resources;
}

export function reserve(
  run: Run,
  need: Resources,
  worker: WorkerState,
  occupancy: Occupancy,
): Reservation {
  let freeThen = withDebt(occupancy);
  let startsAt: number | null = null;
  for (const [running, counted] of byExpectedEnd(occupancy)) {
    if (covers(freeThen, need)) break;
    freeThen = plus(freeThen, counted);
    startsAt = running.expectedEndAt;
  }

  // Estimates can be wrong, so the later runs that have started must in any case fit beside it.
  let beside = minus(usable(worker.room), need);
  for (const [running, counted] of occupancy.counted) {
    if (hasPassed(running, run)) beside = minus(beside, counted);
  }
  return { run, need, startsAt, spare: least(minus(freeThen, need), beside) };
}

/** Soonest first; those with no estimate last, oldest first. No end is expected of a frozen one. */
export function byExpectedEnd(occupancy: Occupancy): [Running, Resources][] {
  const endOf = (running: Running): number => running.expectedEndAt ?? Number.MAX_SAFE_INTEGER;
  return [...occupancy.counted]
    .filter(([running]) => !occupancy.frozen.has(running))
    .sort(([a], [b]) => endOf(a) - endOf(b) || a.run.id - b.run.id);
}
