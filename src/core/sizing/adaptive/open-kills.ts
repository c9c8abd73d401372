import { clamp } from "../../clamp.js";
import { MIB } from "../../units.js";
import { expireRaised, RAISE_FACTOR, type Raise } from "../raise.js";
import type { Sample } from "../sample.js";

const MAX_OPEN_KILLS = 8;
const MAX_GROWTH = 4;
/** A run that was stopped while growing needs more than it was seen to. */
const SEEN_MARGIN = 1.25;
const PEAK_MARGIN = 1.1;

/**
 * An out-of-memory kill whose run has not succeeded yet, so its true need is unknown. Meanwhile the
 * job's other runs get at least as much memory as the killed run's retry.
 */
export interface OpenKill extends Raise {
  grantedMib: number;
  inputBytes: number | null;
}

/** What a killed run should get next: 1.5 times its grant, then twice, then four times. */
export function retryMib(
  samples: readonly Sample[],
  kill: { grantedMemoryMib: number; seenBytes: number | null; earlierKills: number },
): number {
  const growth = clamp(2 ** kill.earlierKills, RAISE_FACTOR, MAX_GROWTH);
  const largestPeakBytes = Math.max(0, ...samples.map((sample) => sample.peakMemoryBytes));
  return Math.max(
    kill.grantedMemoryMib * growth,
    ((kill.seenBytes ?? 0) / MIB) * SEEN_MARGIN,
    (largestPeakBytes / MIB) * PEAK_MARGIN,
  );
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

/** The kill with the largest raise for a run with this input. Those at much larger inputs do not count. */
export function bearingKill(
  kills: readonly OpenKill[],
  inputBytes: number | null,
): OpenKill | undefined {
  return kills.find(
    (kill) => inputBytes === null || inputBytes * RAISE_FACTOR >= (kill.inputBytes ?? 0),
  );
}

export function openKillMib(kills: readonly OpenKill[], inputBytes: number | null): number | null {
  return bearingKill(kills, inputBytes)?.mib ?? null;
}
