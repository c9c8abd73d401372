import { MIB } from "../units.js";
import { isSameWork } from "./adaptive/repeats.js";
import { amountNames, amountOf, INPUT } from "./facts.js";
import type { Sample } from "./sample.js";
import { correlationOf } from "./statistics.js";

const STREAK_RUNS = 8;
/** The least ratio of largest grant to smallest: in three or more runs, and in the first two. */
const GRANT_SPAN = 1.15;
const FIRST_GRANT_SPAN = 1.3;
/** The least that use must move for each MiB that the grant moves. */
const MIN_SLOPE = 0.25;
const DETECT_TOLERANCE = 0.02;
const KEEP_TOLERANCE = 0.05;
/** What a runtime may use beside the part that it sizes from the grant. */
const OVERHEAD_MIB = 64;
const INPUT_CORRELATION = 0.9;
/** An amount that nobody declared, such as a counter, may rise with the grant by chance. */
const FOUND_CORRELATION = 0.98;
const FOUND_RUNS = 3;

/**
 * One run of a job that follows its grant: it uses, say, 800 MiB of 1000 and then 1600 of 2000.
 * Such peaks do not show what the job needs, and learning from them would move its request without
 * end.
 */
export interface GrantUse {
  grantedMib: number;
  peakMib: number;
}

/**
 * The grant to hold a job at, or null if the job does not follow its grant. If every run followed
 * it, the job goes back to its first grant, which learning had not yet moved. Otherwise the job
 * keeps the largest grant among the runs that followed, so that a wrong diagnosis kills no run.
 */
export function followedGrant(held: GrantUse | null, samples: readonly Sample[]): GrantUse | null {
  const latest = useOf(samples.at(-1));
  if (latest === null) return held;
  if (held !== null && inProportion(latest, held, KEEP_TOLERANCE)) return held;

  const streak = proportionalStreak(samples, latest);
  const most = streak.reduce((a, b) => (b.grantedMib > a.grantedMib ? b : a));
  const least = streak.reduce((a, b) => (b.grantedMib < a.grantedMib ? b : a));
  const span = most.grantedMib / least.grantedMib;
  const enough =
    streak.length > 2 ? span >= GRANT_SPAN : samples.length === 2 && span >= FIRST_GRANT_SPAN;
  if (!enough) return null;
  const slope = (most.peakMib - least.peakMib) / (most.grantedMib - least.grantedMib);
  if (slope < MIN_SLOPE || factsExplain(samples, streak.length)) return null;
  return streak.length === samples.length ? useOf(samples[0]) : most;
}

function useOf(sample: Sample | undefined): GrantUse | null {
  if (!sample?.grantedMemoryMib) return null;
  return { grantedMib: sample.grantedMemoryMib, peakMib: sample.peakMemoryBytes / MIB };
}

/** The latest runs, newest first, that all used the same share of their grants. */
function proportionalStreak(samples: readonly Sample[], latest: GrantUse): GrantUse[] {
  const streak = [latest];
  while (streak.length < STREAK_RUNS) {
    const use = useOf(samples.at(-streak.length - 1));
    if (use === null || !streak.every((other) => inProportion(use, other, DETECT_TOLERANCE))) break;
    streak.push(use);
  }
  return streak;
}

function inProportion(a: GrantUse, b: GrantUse, tolerance: number): boolean {
  const [small, large] = a.grantedMib < b.grantedMib ? [a, b] : [b, a];
  const ratio = small.grantedMib / large.grantedMib;
  const surplusMib = small.peakMib - large.peakMib * ratio;
  const slackMib = small.peakMib * tolerance;
  return surplusMib >= -slackMib && surplusMib <= slackMib + OVERHEAD_MIB * (1 - ratio);
}

/** A job that is sized well by its facts also uses a steady share of unlike grants. */
function factsExplain(samples: readonly Sample[], streakRuns: number): boolean {
  const streak = samples.slice(-streakRuns);
  const names = new Set(streak.flatMap(amountNames));
  return [...names].some((name) => follows(streak, name)) || streak.every(repeatsItsPeak);

  function repeatsItsPeak(run: Sample): boolean {
    const first = samples.find((other) => isSameWork(other, run));
    if (first === undefined || first === run) return false;
    const apartBytes = Math.abs(first.peakMemoryBytes - run.peakMemoryBytes);
    return apartBytes <= KEEP_TOLERANCE * run.peakMemoryBytes;
  }
}

function follows(samples: readonly Sample[], name: string): boolean {
  const points = samples.flatMap((sample) => {
    const x = amountOf(sample, name);
    return x === null ? [] : [{ x, y: sample.peakMemoryBytes }];
  });
  if (points.length < (name === INPUT ? 1 : FOUND_RUNS)) return false;
  return correlationOf(points) >= (name === INPUT ? INPUT_CORRELATION : FOUND_CORRELATION);
}
