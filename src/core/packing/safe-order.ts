/**
 * The banker's algorithm. A worker is safe if its attempts can end one after another: each reaches
 * its need with what is free and what those before it have given back. But a run of a minute must
 * not stand still for the end of a run of a day, so it counts only on those that end soon enough.
 */

/** Use and need are in any one unit, and the need is at least the use. */
export interface Holding {
  use: number;
  need: number;
  /** It may be waiting for one of the others, so nobody counts on what it would give back. */
  isWaiting?: boolean;
  /** Absent if its job's runtime is unknown. Then it counts on no other's end, nor any on its. */
  timing?: Timing;
}

export interface Timing {
  runtimeMs: number;
  unpausedMs: number;
}

export interface Turn<Held> {
  holding: Held;
  /** What would be left of the room while it is at its need. The worker is unsafe below 0. */
  spare: number;
  /** The part of that which it counts on those before it to give back. */
  givenBack: number;
}

/** An attempt counts on the ends that are due within so many of its own runtimes. */
const PATIENCE = 2;

/** The order that is safe if any is: whichever is closest to its need goes first. */
export function safeOrder<Held extends Holding>(holdings: Held[], room: number): Turn<Held>[] {
  const rank = ({ isWaiting }: Held): number => Number(isWaiting ?? false);
  const free = holdings.reduce((left, { use }) => left - use, room);
  const order = holdings.toSorted((a, b) => rank(a) - rank(b) || a.need - a.use - (b.need - b.use));
  // The attempts of one job are equally patient, so each carries on the sum of the one before.
  const sums = new Map<number, { upTo: number; givenBack: number }>();
  return order.map((holding, place) => {
    const { use, need, timing } = holding;
    if (timing === undefined) return { holding, spare: free + use - need, givenBack: 0 };
    const sum = sums.get(timing.runtimeMs) ?? { upTo: 0, givenBack: 0 };
    sums.set(timing.runtimeMs, sum);
    for (; sum.upTo < place; sum.upTo += 1) {
      const earlier = order[sum.upTo] as Held;
      if (endsInMs(earlier) <= timing.runtimeMs * PATIENCE) sum.givenBack += earlier.use;
    }
    const { givenBack } = sum;
    return { holding, spare: free + givenBack + use - need, givenBack };
  });
}

/** An attempt that is overdue is expected to go on for as long again. */
function endsInMs({ timing }: Holding): number {
  return timing === undefined ? Infinity : Math.abs(timing.runtimeMs - timing.unpausedMs);
}
