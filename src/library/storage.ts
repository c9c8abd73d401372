/** Where each phase's work files go, and whether a domain's inodes admit it. */
import { InputError } from "../core/errors.js";
import * as admission from "../core/inodes/admission.js";
import type { Observation, Verdict } from "../core/inodes/admission.js";
import { STORAGE_LIMITS } from "../core/plans/limits.js";
import type { PhaseKind } from "../core/plans/phases.js";
import * as placement from "../core/plans/placement.js";
import type { Budget, Placed, RouteAdvice } from "../core/plans/placement.js";
import { quoted } from "../core/safe-text.js";
import * as read from "../input/fields.js";
import { anyNumber, checked, having, listOf, omittable, oneOf, text } from "./arguments.js";

export interface PhaseToPlace {
  name: string;
  kind: PhaseKind;
  footprintInodes: number;
}

export interface PlacedPhase extends PhaseToPlace, Placed {}

export interface PhasePlacement {
  /** In the order in which they were given. */
  phases: PlacedPhase[];
  /** Their names, in the order in which they were decided. */
  order: string[];
  spendableInodes: number;
  /** What the phases that fit the shared budget take of it. */
  assignedInodes: number;
  /** The footprints of the phases that must wait for shared inodes. */
  awaitingInodes: number;
}

/** What is left out counts as 0. */
export interface InodeDemand {
  footprintInodes: number;
  marginInodes: number;
  /** The part of the footprint that is on disk already. */
  writtenInodes?: number;
  /** The other live holders of reservations. */
  others?: readonly { footprintInodes: number; writtenInodes?: number }[];
  /** The live writers that hold no reservation. With any, `inodesPerWriter` is needed too. */
  writers?: number;
  inodesPerWriter?: number;
}

const inodes = read.wholeNumber(0, Number.MAX_SAFE_INTEGER);
const inodesOrNone = read.withDefault(inodes, 0);

const phaseList = listOf(
  having<PhaseToPlace>({
    name: read.name,
    kind: oneOf(["cpu_prerequisites", "prelude", "shards"]),
    footprintInodes: inodes,
  }),
  STORAGE_LIMITS.lines,
);

const sharedBudget = having<Budget>({
  availableInodes: inodes,
  reservedInodes: inodes,
  marginInodes: inodes,
});

const advice = omittable(
  having<RouteAdvice>({
    usable_for_placement: read.yesOrNo,
    queue_fitting_nodes: read.optional(read.wholeNumber(0)),
  }),
);

const adviceByKind = read.object({ cpu_prerequisites: advice, prelude: advice, shards: advice });

/**
 * The smallest phases spend the shared budget first. One that does not fit goes node-local if
 * `nodeLocal` has, for its kind, a capacity report with a fitting node.
 */
export function placePhases(
  phases: readonly PhaseToPlace[],
  budget: Budget,
  nodeLocal: Partial<Record<PhaseKind, RouteAdvice>> = {},
): PhasePlacement {
  const given = read.field("phases", phaseList, phases);
  refuseRepeats(given);
  const routes = read.field("nodeLocal", adviceByKind, nodeLocal);
  const { phases: placed, ...sums } = placement.placePhases(
    given,
    read.field("budget", sharedBudget, budget),
    (kind) => placement.hasFittingNode(routes[kind]),
  );
  return {
    phases: given.map((phase) => ({ ...phase, ...(placed.get(phase.name) as Placed) })),
    order: [...placed.keys()],
    ...sums,
  };
}

function refuseRepeats(phases: PhaseToPlace[]): void {
  const seen = new Set<string>();
  for (const { name } of phases) {
    if (seen.has(name)) throw new InputError(`phases: two are named ${quoted(name)}; rename one`);
    seen.add(name);
  }
}

/** Reads one member of a union, as its `kind` says. */
function byKind(members: Record<string, read.Reader<unknown>>): read.Reader<unknown> {
  const tagged = having({ kind: oneOf(Object.keys(members)) });
  return (value) => members[tagged(value).kind]?.(value);
}

const unknownInodes = having({ cause: text });

const observed = byKind({
  known: having({ availableInodes: inodes, source: text }),
  unknown: unknownInodes,
}) as read.Reader<Observation>;

const HOLDING = { footprintInodes: inodes, writtenInodes: inodesOrNone };

const demanded = read.object<admission.Demand>({
  ...HOLDING,
  marginInodes: inodes,
  others: read.withDefault(listOf(having(HOLDING), STORAGE_LIMITS.holders), []),
  writers: read.withDefault(read.wholeNumber(0, STORAGE_LIMITS.holders), 0),
  inodesPerWriter: inodesOrNone,
});

/** Admits when available − reserved − footprint − margin ≥ 0, and never on an unknown count. */
export function decideAdmission(observation: Observation, demand: InodeDemand): Verdict {
  const asked = read.field("demand", demanded, demand);
  if (asked.writers > 0) read.field("demand.inodesPerWriter", inodes, demand.inodesPerWriter);
  return admission.decideAdmission(read.field("observation", observed, observation), asked);
}

const arithmetic = having<admission.Arithmetic>({
  availableInodes: inodes,
  source: text,
  reservedInodes: read.fraction,
  holders: read.fraction,
  writers: read.fraction,
  askedInodes: inodes,
  marginInodes: inodes,
  leftInodes: anyNumber,
});

const verdict = byKind({ admitted: arithmetic, short: arithmetic, unknown: unknownInodes });

export const verdictText = checked(admission.verdictText, { verdict });
export const isWorthWaiting = checked(admission.isWorthWaiting, { verdict });
