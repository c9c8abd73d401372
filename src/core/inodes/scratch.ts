/** A run's scratch folder: how many inodes it asks for, and what its use teaches. */
import { DEFAULT_STEP_INODES } from "../plans/limits.js";
import { shortDigest } from "../queues/hash.js";
import { appendBounded } from "../sizing/sample.js";
import { count } from "../units.js";
import { verdictText, type Verdict } from "./admission.js";
import type { Domain } from "./domain.js";

export interface ScratchSettings {
  /** The declared footprint; null to learn it from the job's earlier runs. */
  inodes: number | null;
  /** The submitter's domains, for a run on the same machine; null to use the worker's. */
  domains: Domain[] | null;
}

export interface ScratchNeed {
  wantInodes: number;
  /** The least that the run accepts if it has a domain to itself; null with no history. */
  leastInodes: number | null;
}

export interface DomainRefusal {
  domain: string;
  verdict: Verdict;
}

/** A domain that may admit a need once the runs that have scratch there have ended. */
export type AwaitedDomain = Pick<Domain, "name" | "scope">;

/** A worker's answer to a need. After `refused` the worker keeps trying, and answers again. */
export type ScratchAnswer =
  | { kind: "admitted" }
  | { kind: "refused"; refusals: DomainRefusal[]; awaited?: AwaitedDomain[] }
  | { kind: "never"; message: string };

export interface ScratchUse {
  /** These two are null in the temporary folder, which has no budget. */
  domain: string | null;
  reservedInodes: number | null;
  /** Counts the scratch folder itself too. */
  peakInodes: number;
  /** Part of the folder went uncounted, so the peak is only a lower bound. */
  isPartial: boolean;
  /** The domain had no inode left when the attempt ended. */
  filledDomain: boolean;
}

/** One attempt's peak, and the footprint that it calls for. */
export interface InodeLesson {
  peakInodes: number;
  wantInodes: number;
}

const LESSONS = 20;
const HEADROOM = 1.25;
/** Samples miss short-lived files, which matters most where few were seen. */
const LEAST_HEADROOM_INODES = 100;
const RAISE_FACTOR = 2;

export function scratchNeed(declared: number | null, lessons: readonly InodeLesson[]): ScratchNeed {
  if (declared !== null) return { wantInodes: declared, leastInodes: declared };
  if (lessons.length === 0) return { wantInodes: DEFAULT_STEP_INODES, leastInodes: null };
  return {
    wantInodes: Math.max(...lessons.map((lesson) => lesson.wantInodes)),
    leastInodes: Math.max(...lessons.map((lesson) => lesson.peakInodes)),
  };
}

/** Two runs of a job have the same key if one reservation would suit either. */
export function scratchKey({ inodes, domains }: ScratchSettings): string {
  return `scratch:${inodes ?? "auto"}:${shortDigest(domains)}`;
}

/**
 * Adds what an attempt's scratch teaches, or returns `lessons` itself if it teaches nothing. Only a
 * success whose folder was fully counted may lower the footprint.
 */
export function withScratchUse(
  lessons: readonly InodeLesson[],
  use: ScratchUse,
  succeeded: boolean,
): readonly InodeLesson[] {
  const wasCutShort = use.filledDomain && !succeeded;
  // Count the inode that the attempt was refused, or its retry would accept the same room again.
  const peakInodes = use.peakInodes + Number(wasCutShort);
  const factor = wasCutShort ? RAISE_FACTOR : HEADROOM;
  let wantInodes = Math.max(Math.ceil(peakInodes * factor), peakInodes + LEAST_HEADROOM_INODES);
  if (!succeeded || use.isPartial) {
    const earlierInodes = use.reservedInodes ?? scratchNeed(null, lessons).wantInodes;
    if (!wasCutShort && peakInodes <= earlierInodes) return lessons;
    wantInodes = Math.max(wantInodes, earlierInodes);
  }
  return appendBounded(lessons, { peakInodes, wantInodes }, LESSONS);
}

export function describeLessons(lessons: readonly InodeLesson[]): string | null {
  if (lessons.length === 0) return null;
  const { wantInodes, leastInodes } = scratchNeed(null, lessons);
  const runs = count(lessons.length, "run");
  return `learned from ${runs}: ${wantInodes} inodes, for a highest peak of ${leastInodes}`;
}

export function describeRefusals(refusals: DomainRefusal[]): string {
  return refusals
    .map(({ domain, verdict }) => `domain ${domain}: ${verdictText(verdict)}`)
    .join("; ");
}

/** What the user of a failed attempt should know about its scratch. */
export function filledNotice(use: ScratchUse | undefined): string | null {
  if (!use?.filledDomain) return null;
  return `domain ${use.domain} ran out of inodes, with ${use.peakInodes} in this run's scratch`;
}
