import type { InodeLesson } from "../inodes/scratch.js";
import { MIB } from "../units.js";
import { sustainedCpus } from "./adaptive/cpus.js";
import { openKill, retryMib, settleKills, type OpenKill } from "./adaptive/open-kills.js";
import type { RunFacts } from "./facts.js";
import { followedGrant, type GrantUse } from "./grant-following.js";
import { LEARN_RUNS } from "./percentile.js";
import { expireRaised, RAISE_FACTOR, raiseAfterKill, type Raise } from "./raise.js";
import { sameRequest, type ResourceRequest, type SizingPolicy } from "./request.js";
import { ADAPTIVE_RUNS, appendBounded, type Sample } from "./sample.js";

export interface Timing {
  runtimeMs: number;
  inputBytes: number | null;
}

/** A peak that may be too low. It is only a lower bound. */
export interface Doubt {
  peakBytes: number;
  /** How many runs have been measured since. The doubt is dropped at `LEARN_RUNS`. */
  age: number;
}

/** One run's mean use in each twentieth of its runtime. */
export interface Shape extends RunFacts {
  mib: number[];
}

const KEPT_SHAPES = 10;

/**
 * All that snug has learned about a job, for both policies. It is immutable and bounded in size. It
 * is stored as JSON, so its fields are a stored format. Samples, timings and doubts are oldest
 * first.
 */
export interface JobHistory {
  readonly samples: readonly Sample[];
  /** Kept apart from the samples, because a run with a doubtful peak still has a true runtime. */
  readonly timings: readonly Timing[];
  readonly doubts: readonly Doubt[];
  /** What the percentile policy keeps of out-of-memory kills. */
  readonly raise: Raise | null;
  /** What the adaptive policy keeps of them, largest first. */
  readonly openKills: readonly OpenKill[];
  /** The declared memory at the last kill. */
  readonly raisedUnder: ResourceRequest | null;
  readonly followedGrant: GrantUse | null;
  /** How many samples there have ever been. Absent until one is no longer kept. */
  readonly measuredRuns?: number;
  /** Absent until a run has had `--scratch`. */
  readonly inodeLessons?: readonly InodeLesson[];
  /** Absent until a run has been long enough to have one. */
  readonly shapes?: readonly Shape[];
}

export interface Success extends RunFacts {
  /** Null for an imported run. */
  runId: number | null;
  peakMemoryBytes: number | null;
  /** Pages of mapped files, which are no part of that peak. */
  peakMappedBytes?: number;
  peakCpus: number | null;
  meanCpus: number | null;
  runtimeMs: number | null;
  grantedMemoryMib: number | null;
  grantedCpus: number | null;
  shapeMib?: number[];
  /** The peak may be too low, so it must never lower a request. */
  doubtful: boolean;
}

export interface Kill extends RunFacts {
  runId: number;
  policy: SizingPolicy;
  grantedMemoryMib: number;
  /** The memory that the attempt was using when it was killed, if that was measured. */
  seenBytes: number | null;
  /** How often this run was killed before. */
  earlierKills: number;
  /** The lesser of the declared maximum and the largest eligible worker. */
  capMib: number;
  declaredMemory: ResourceRequest;
}

export const EMPTY_HISTORY: JobHistory = Object.freeze({
  samples: [],
  timings: [],
  doubts: [],
  raise: null,
  openKills: [],
  raisedUnder: null,
  followedGrant: null,
});

export function recordSuccess(history: JobHistory, run: Success): JobHistory {
  const peakBytes = measurement(run.peakMemoryBytes);
  const runtimeMs = measurement(run.runtimeMs);
  const facts = keptFacts(run);
  const { inputBytes } = facts;
  const next = { ...history };
  if (runtimeMs !== null) {
    next.timings = appendBounded(history.timings, { runtimeMs, inputBytes }, LEARN_RUNS);
  }
  if (run.doubtful) {
    // A doubtful run does not count towards ending a raise, since that would lower the request.
    next.doubts = withDoubt(history.doubts, peakBytes ?? 0);
    return next;
  }
  if (run.runId !== null) {
    next.raise = expireRaised(history.raise, [run.runId]);
    next.openKills = settleKills(history.openKills, run.runId, peakBytes);
  }
  if (peakBytes === null) return next;

  const sample: Sample = {
    peakMemoryBytes: peakBytes,
    peakCpus: measurement(run.peakCpus),
    sustainedCpus: measurement(sustainedCpus(run)),
    runtimeMs,
    inputBytes,
    grantedMemoryMib: measurement(run.grantedMemoryMib),
  };
  Object.assign(sample, facts);
  if (run.peakMappedBytes) sample.peakMappedBytes = run.peakMappedBytes;
  next.samples = appendBounded(history.samples, sample, ADAPTIVE_RUNS);
  if (history.samples.length === ADAPTIVE_RUNS) next.measuredRuns = measuredRuns(history) + 1;
  if (run.shapeMib) {
    const shape = { mib: run.shapeMib, ...facts };
    next.shapes = appendBounded(history.shapes ?? [], shape, KEPT_SHAPES);
  }
  next.followedGrant = followedGrant(history.followedGrant, next.samples);
  next.doubts = history.doubts
    .map((doubt) => ({ ...doubt, age: doubt.age + 1 }))
    .filter((doubt) => doubt.age < LEARN_RUNS);
  return next;
}

/** `floorMib` is the least that the killed run's next attempt gets, whatever is learned by then. */
export function recordKill(
  before: JobHistory,
  kill: Kill,
): { history: JobHistory; floorMib: number } {
  const history = recordDeclared(before, kill.declaredMemory);
  const { runId, grantedMemoryMib: grantedMib, capMib } = kill;
  const capped = (mib: number): number => Math.min(Math.ceil(mib), capMib);
  const percentileMib = capped(Math.max(grantedMib * RAISE_FACTOR, (kill.seenBytes ?? 0) / MIB));
  const adaptiveMib = capped(retryMib(history.samples, kill));
  const opened = { mib: adaptiveMib, runId, laterSuccesses: 0, grantedMib, ...keptFacts(kill) };
  return {
    history: {
      ...history,
      raise: raiseAfterKill(history.raise, runId, grantedMib, capMib),
      openKills: openKill(history.openKills, opened),
      raisedUnder: kill.declaredMemory,
      followedGrant: null,
    },
    floorMib: kill.policy === "adaptive" ? adaptiveMib : percentileMib,
  };
}

/** Drops the raises if the declared memory has changed. Otherwise returns the same object. */
export function recordDeclared(history: JobHistory, memory: ResourceRequest): JobHistory {
  if (history.raisedUnder === null || sameRequest(history.raisedUnder, memory)) return history;
  return { ...history, raise: null, openKills: [], raisedUnder: null };
}

/** The last 20 trusted peaks, oldest first. */
export function recentPeaksBytes(history: JobHistory): number[] {
  return history.samples.slice(-LEARN_RUNS).map((sample) => sample.peakMemoryBytes);
}

/** How many trusted peaks are kept: at most `ADAPTIVE_RUNS`. */
export function learnedRuns(history: JobHistory): number {
  return history.samples.length;
}

/** How many trusted peaks there have been, kept or not. */
export function measuredRuns(history: JobHistory): number {
  return history.measuredRuns ?? history.samples.length;
}

/** The facts alone, and only what JSON can store of them. */
function keptFacts({ inputBytes, amounts, line }: RunFacts): RunFacts {
  const facts: RunFacts = { inputBytes: measurement(inputBytes) };
  const kept: Record<string, number> = {};
  for (const name in amounts) {
    const amount = measurement(amounts[name] ?? null);
    if (amount === null) continue;
    kept[name] = amount;
    facts.amounts = kept;
  }
  if (line !== undefined) facts.line = line;
  return facts;
}

/** Adds a doubt, and drops any that a larger and no older one makes useless. At most 20 remain. */
function withDoubt(doubts: readonly Doubt[], peakBytes: number): readonly Doubt[] {
  const larger = doubts.filter((doubt) => doubt.peakBytes > peakBytes);
  return larger.at(-1)?.age === 0 ? larger : [...larger, { peakBytes, age: 0 }];
}

/** Null for NaN or Infinity, as from CPU time over a runtime of 0. JSON could not store them. */
function measurement(value: number | null): number | null {
  return value !== null && Number.isFinite(value) && value >= 0 ? Math.abs(value) : null;
}
