/** A domain admits work when available − reserved − footprint − margin ≥ 0. */

export interface Holding {
  footprintInodes: number;
  /** The part of the footprint that is on disk. The count of available inodes already lacks it. */
  writtenInodes: number;
}

export type Observation =
  { kind: "known"; availableInodes: number; source: string } | { kind: "unknown"; cause: string };

export interface Demand extends Holding {
  marginInodes: number;
  /** The other live holders. */
  others: Holding[];
  /** The live writers that hold no reservation, and what each counts for. */
  writers: number;
  inodesPerWriter: number;
}

export interface Arithmetic {
  availableInodes: number;
  source: string;
  reservedInodes: number;
  holders: number;
  writers: number;
  /** The footprint less what is written. */
  askedInodes: number;
  marginInodes: number;
  /** Negative when the domain has too few inodes. */
  leftInodes: number;
}

export type Verdict =
  | ({ kind: "admitted" } & Arithmetic)
  | ({ kind: "short" } & Arithmetic)
  | { kind: "unknown"; cause: string };

export function stillToWrite({ footprintInodes, writtenInodes }: Holding): number {
  return Math.max(0, footprintInodes - writtenInodes);
}

export function decideAdmission(observation: Observation, demand: Demand): Verdict {
  if (observation.kind === "unknown") return observation;
  const { availableInodes, source } = observation;
  const { others, writers, marginInodes } = demand;
  const heldInodes = others.reduce((sum, other) => sum + stillToWrite(other), 0);
  const reservedInodes = heldInodes + writers * demand.inodesPerWriter;
  const askedInodes = stillToWrite(demand);
  const leftInodes = availableInodes - reservedInodes - askedInodes - marginInodes;
  return {
    kind: leftInodes >= 0 ? "admitted" : "short",
    availableInodes,
    source,
    reservedInodes,
    holders: others.length,
    writers,
    askedInodes,
    marginInodes,
    leftInodes,
  };
}

/** Whether asking again may help: others are at work on the domain, and may free their inodes. */
export function isWorthWaiting(verdict: Verdict): boolean {
  return verdict.kind === "short" && verdict.holders + verdict.writers > 0;
}

/** `9000 available - 4000 reserved - 3000 footprint - 1000 margin = 1000`, or why it is unknown. */
export function verdictText(verdict: Verdict): string {
  if (verdict.kind === "unknown") return `its inodes are unknown: ${verdict.cause}`;
  const { availableInodes, reservedInodes, askedInodes, marginInodes, leftInodes } = verdict;
  return (
    `${availableInodes} available - ${reservedInodes} reserved - ${askedInodes} footprint - ` +
    `${marginInodes} margin = ${leftInodes}`
  );
}

type Figure = `${"available" | "footprint" | "margin" | "left"}_inodes`;

/** The keys are the same for every verdict, and null where the figure is unknown. */
export function verdictJson(
  verdict: Verdict,
): Record<string, unknown> & Record<Figure, number | null> {
  const known = verdict.kind === "unknown" ? null : verdict;
  return {
    admitted: verdict.kind === "admitted",
    unknown_because: verdict.kind === "unknown" ? verdict.cause : null,
    source: known?.source ?? null,
    available_inodes: known?.availableInodes ?? null,
    reserved_inodes: known?.reservedInodes ?? null,
    footprint_inodes: known?.askedInodes ?? null,
    margin_inodes: known?.marginInodes ?? null,
    left_inodes: known?.leftInodes ?? null,
    other_holders: known?.holders ?? null,
    unreserved_writers: known?.writers ?? null,
  };
}
