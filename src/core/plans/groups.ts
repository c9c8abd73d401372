/** Finds the groups of lines and what they share, in time that is linear in the graph. */
import type { Needed } from "./closure.js";

export interface Grouping {
  /** The steps that two or more groups need. */
  shared: Needed[];
  /** Each group's own steps. Groups are in the order of their first lines. */
  groups: Needed[][];
}

const SEVERAL = Symbol("several groups");

/** `order` has each step after its needs, and so has every list in the result. */
export function groupSteps(order: Needed[], roots: Needed[]): Grouping {
  const sets = joinRoots(order, new Set(roots));
  const owners = new Map<Needed, Needed | typeof SEVERAL>();
  const groups = new Map<Needed, Needed[]>();
  for (const root of roots) {
    owners.set(root, sets.leader(root));
    groups.set(sets.leader(root), []);
  }
  for (const step of order.toReversed()) {
    const owner = owners.get(step) ?? SEVERAL;
    for (const need of step.needs) {
      owners.set(need, (owners.get(need) ?? owner) === owner ? owner : SEVERAL);
    }
  }
  const shared: Needed[] = [];
  for (const step of order) {
    const owner = owners.get(step) ?? SEVERAL;
    (owner === SEVERAL ? shared : groups.get(owner))?.push(step);
  }
  return { shared, groups: [...groups.values()] };
}

/**
 * Every step is in some line's closure, so all the roots at or below one step belong to one group.
 * It is therefore enough to carry one of them upward, in place of the closure.
 */
function joinRoots(order: Needed[], roots: Set<Needed>): DisjointSets<Needed> {
  const sets = new DisjointSets<Needed>();
  const rootBelow = new Map<Needed, Needed>();
  for (const step of order) {
    let carried = roots.has(step) ? step : undefined;
    for (const need of step.needs) {
      const below = rootBelow.get(need);
      if (below === undefined) continue;
      carried ??= below;
      sets.join(below, carried);
    }
    if (carried !== undefined) rootBelow.set(step, carried);
  }
  return sets;
}

class DisjointSets<Item> {
  private readonly parents = new Map<Item, Item>();

  leader(item: Item): Item {
    const trail: Item[] = [];
    let leader = item;
    for (let up = this.parents.get(leader); up !== undefined; up = this.parents.get(leader)) {
      trail.push(leader);
      leader = up;
    }
    for (const passed of trail) this.parents.set(passed, leader);
    return leader;
  }

  join(first: Item, second: Item): void {
    const [kept, joined] = [this.leader(first), this.leader(second)];
    if (kept !== joined) this.parents.set(joined, kept);
  }
}
