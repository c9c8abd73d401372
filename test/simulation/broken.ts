/** The promises of docs/durability.md, the rules of packing, and what must hold once all is calm. */
export type Rule =
  `promise ${1 | 2 | 3 | 4 | 5}` | "the room" | "progress" | "no kill" | "pausing" | "the end";

export function insist(rule: Rule, holds: unknown, complaint: () => string) {
  if (!holds) throw new Error(`${rule}: ${complaint()}`);
}
