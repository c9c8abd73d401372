/** Puts each phase on shared or node-local storage. It is advice: execution still asks the gate. */
import type { CapacityReport } from "../capacity/index.js";
import { compareText } from "./graph.js";
import type { Phase, PhaseKind } from "./phases.js";

export const DECISIONS = [
  "fits_observed_shared_budget",
  "shared_budget_exhausted_queue_eligible",
  "awaiting_shared_admission",
] as const;
export type Decision = (typeof DECISIONS)[number];

export const PLACEMENTS = ["shared", "node-local"] as const;

export interface Budget {
  availableInodes: number;
  reservedInodes: number;
  marginInodes: number;
}

export interface Placed {
  placement: (typeof PLACEMENTS)[number];
  decision: Decision;
}

export interface Placement {
  /** By phase name, in the order in which they were decided. */
  phases: Map<string, Placed>;
  spendableInodes: number;
  assignedInodes: number;
  awaitingInodes: number;
}

type Sized = Pick<Phase, "name" | "kind" | "footprintInodes">;

/** What placement reads of the report on a node-local request. */
export type RouteAdvice = Pick<CapacityReport, "usable_for_placement" | "queue_fitting_nodes">;

/** A node that is busy counts too, since a phase can wait for it in the queue. */
export function hasFittingNode(advice: RouteAdvice | undefined): boolean {
  return advice?.usable_for_placement === true && (advice.queue_fitting_nodes ?? 0) > 0;
}

/** The smallest phases spend the shared budget first, which keeps the most of them off the queue. */
export function placePhases(
  phases: Sized[],
  budget: Budget,
  hasNodeLocalRoute: (kind: PhaseKind) => boolean,
): Placement {
  const { availableInodes, reservedInodes, marginInodes } = budget;
  const result: Placement = {
    phases: new Map(),
    spendableInodes: Math.max(0, availableInodes - reservedInodes - marginInodes),
    assignedInodes: 0,
    awaitingInodes: 0,
  };
  const smallestFirst = phases.toSorted(
    (a, b) => a.footprintInodes - b.footprintInodes || compareText(a.name, b.name),
  );
  for (const { name, kind, footprintInodes } of smallestFirst) {
    if (result.assignedInodes + footprintInodes <= result.spendableInodes) {
      result.assignedInodes += footprintInodes;
      result.phases.set(name, { placement: "shared", decision: "fits_observed_shared_budget" });
    } else if (hasNodeLocalRoute(kind)) {
      const decision = "shared_budget_exhausted_queue_eligible";
      result.phases.set(name, { placement: "node-local", decision });
    } else {
      result.awaitingInodes += footprintInodes;
      result.phases.set(name, { placement: "shared", decision: "awaiting_shared_admission" });
    }
  }
  return result;
}
