import { MIB } from "../../units.js";
import { amountOf, INPUT, REQUEST, type RunFacts } from "../facts.js";
import { expireRaised, RAISE_FACTOR, type Raise } from "../raise.js";
import type { ResourceRequest } from "../request.js";
import type { Sample } from "../sample.js";

const MAX_OPEN_KILLS = 8;
const MAX_GROWTH = 4;
/** A run that was stopped while growing needs more than it was seen to. */
const SEEN_MARGIN = 1.25;
const PEAK_MARGIN = 1.1;
/** A figure that was learned from this many runs is seldom far too low, so it grows by less. */
const SETTLED_RUNS = 10;
const SETTLED_GROWTH = 1.25;

/**
 * An out-of-memory kill whose run has not succeeded yet, so its true need is unknown. Meanwhile the
 * job's other runs get at least as much memory as the killed run's retry.
 */
export interface OpenKill extends Raise, RunFacts {
  grantedMib: number;
}

interface Killed extends RunFacts {
  grantedMemoryMib: number;
  seenBytes: number | null;
  earlierKills: number;
  declaredMemory: ResourceRequest;
}

/**
 * What a killed run should get next: a little more than its grant, then twice it, and from the fourth
 * kill four times. On its way up it tries what its user asked for, which may well have been right.
 */
export function retryMib(samples: readonly Sample[], kill: Killed): number {
  const settled = kill.declaredMemory.kind === "auto" && samples.length >= SETTLED_RUNS;
  const growth = [settled ? SETTLED_GROWTH : RAISE_FACTOR, 2, 2][kill.earlierKills] ?? MAX_GROWTH;
  const largestPeakBytes = Math.max(0, ...samples.map((sample) => sample.peakMemoryBytes));
  const seenMib = (kill.seenBytes ?? 0) / MIB;
  const grownMib = Math.max(
    kill.grantedMemoryMib * growth,
    seenMib * SEEN_MARGIN,
    (largestPeakBytes / MIB) * PEAK_MARGIN,
  );
  const requestMib = (amountOf(kill, REQUEST) ?? 0) / MIB;
  const untried = requestMib > Math.max(kill.grantedMemoryMib, seenMib);
  return untried ? Math.min(grownMib, requestMib) : grownMib;
}

/** Adds a kill in place of any earlier one of the same run, and keeps only the largest few. */
export function openKill(kills: readonly OpenKill[], kill: OpenKill): OpenKill[] {
  const others = kills.filter((other) => other.runId !== kill.runId);
  return [kill, ...others].sort((a, b) => b.mib - a.mib).slice(0, MAX_OPEN_KILLS);
}

/**
 * The kills that stay open after a run succeeds. A run that was killed at 2 GB and then peaks at 3
 * GB closes its kill, since the history now has its need. A peak of 1.5 GB does not explain the
 * kill (a heap limit, or a spike between samples), so that kill stays until it expires like any
 * raise.
 */
export function settleKills(
  kills: readonly OpenKill[],
  runId: number,
  peakBytes: number | null,
): OpenKill[] {
  return kills.flatMap((kill) => {
    if (kill.runId === runId && (peakBytes ?? 0) > kill.grantedMib * MIB) return [];
    const left = expireRaised(kill, [runId]);
    return left === null ? [] : [{ ...kill, ...left }];
  });
}

/**
 * The kill with the largest raise for a run. Kills at a much larger input do not count, nor those
 * with much more of the amount that the job's memory `follows`.
 */
export function bearingKill(
  kills: readonly OpenKill[],
  facts: RunFacts,
  follows = INPUT,
): OpenKill | null {
  const bears = (kill: OpenKill, name: string): boolean =>
    (amountOf(facts, name) ?? Infinity) * RAISE_FACTOR >= (amountOf(kill, name) ?? 0);
  return kills.find((kill) => bears(kill, INPUT) && bears(kill, follows)) ?? null;
}
