/** A `map`'s `{%}`: a number from 1 that no other running attempt of the batch has. */
import type { Run, SlotPlace } from "./run.js";

/** What a command shows where its slot will be. */
export const SLOT_TEXT = "{%}";

export function lowestFreeSlot(running: Iterable<{ run: Run }>, { batch }: Run): number {
  const taken = new Set<number | undefined>();
  for (const { run } of running) {
    if (run.batch?.id === batch?.id) taken.add(run.attempts.at(-1)?.slot);
  }
  let slot = 1;
  while (taken.has(slot)) slot += 1;
  return slot;
}

export function withSlot(argv: string[], places: SlotPlace[] | undefined, slot = 1): string[] {
  if (places === undefined) return argv;
  const offsets = new Set(places.map(String));
  return argv.map((argument, index) =>
    argument.replaceAll(SLOT_TEXT, (text, offset: number) =>
      offsets.has(`${index},${offset}`) ? String(slot) : text,
    ),
  );
}
