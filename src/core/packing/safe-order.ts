/**
 * The banker's algorithm. A worker is safe if its attempts can end one after another: each reaches
 * its need with what is free and what those before it have given back.
 */

/** Both figures are in any one unit, and the need is at least the use. */
export interface Holding {
  use: number;
  need: number;
  /** It may be waiting for one of the others, so nobody counts on what it would give back. */
  isWaiting?: boolean;
}

export interface Turn<Held> {
  holding: Held;
  /** What would be left of the room while it is at its need. The worker is unsafe below 0. */
  spare: number;
}

/** The order that is safe if any is: whichever is closest to its need goes first. */
export function safeOrder<Held extends Holding>(holdings: Held[], room: number): Turn<Held>[] {
  const rank = ({ isWaiting }: Held): number => Number(isWaiting ?? false);
  let free = holdings.reduce((left, { use }) => left - use, room);
  return holdings
    .toSorted((a, b) => rank(a) - rank(b) || a.need - a.use - (b.need - b.use))
    .map((holding) => {
      free += holding.use;
      return { holding, spare: free - holding.need };
    });
}
