/** How a job's peaks follow one amount, such as the size of a file or a numeric argument. */
import { MIB } from "../../units.js";
import { amountOf, INPUT, REQUEST } from "../facts.js";
import type { Sample } from "../sample.js";
import { correlationOf, type Point } from "../statistics.js";
import { rulesFor, type KindRules } from "./amount-rules.js";
import { fitPowerCurve, fitStraightCurve, type Curve } from "./curves.js";
import { levelOf, scaled, type Level, type Pricing } from "./headroom.js";

/** A line that fits this well, through this many runs, is also used beyond the amounts seen. */
const TIGHT_CORRELATION = 0.98;
const TIGHT_RUNS = 3;
/** Student's t that an amount must reach: a correlation of 0.96 in 3 runs, and of 0.45 in 50. */
const LEAST_T = 3.5;
/** After one run, memory is assumed to grow with this power of an amount larger than any seen. */
const UNSEEN_POWER = 0.3;
/** A fit may be chance, as to a seed, so it multiplies the job's figure by this at most. */
const MOST_GROWTH = 8;
const SLOPE_ERRORS = 2;

export interface Trend {
  name: string;
  rules: KindRules;
  /** The amount in its unit, and the peak in MiB, of each run that had it. */
  points: readonly Point[];
  least: number;
  largest: number;
  /** Null unless it would have saved clearly more than one figure for those runs. */
  curve: Curve | null;
  /** For an amount outside those seen. It may hold though they were too alike to save much. */
  beyond: Curve | null;
  /** The mean of what it would have given the job's runs, among them those without the amount. */
  heldMib: number;
}

/** Null if no run had the amount. `flat` covers all the samples. */
export function fitTrend(
  name: string,
  samples: readonly Sample[],
  flat: Level,
  pricing: Pricing,
): Trend | null {
  const rules = rulesFor(name);
  const points: Point[] = [];
  let [least, largest, leastPeakMib, largestPeakMib] = [Infinity, 0, Infinity, 0];
  for (const sample of samples) {
    const amount = amountOf(sample, name);
    if (amount === null) continue;
    const x = amount / rules.unit;
    const y = sample.peakMemoryBytes / MIB;
    points.push({ x, y });
    least = Math.min(least, x);
    largest = Math.max(largest, x);
    leastPeakMib = Math.min(leastPeakMib, y);
    largestPeakMib = Math.max(largestPeakMib, y);
  }
  const runs = points.length;
  if (runs === 0) return null;
  const trend: Trend = {
    name,
    rules,
    points,
    least,
    largest,
    curve: null,
    beyond: null,
    heldMib: flat.mib,
  };
  if (least === largest || largestPeakMib - leastPeakMib < rules.leastSpanMib) return trend;
  const believed = name === INPUT || (runs < TIGHT_RUNS ? rules.likely : isBeyondChance(points));
  return believed ? withCurves(trend, samples.length, flat, pricing) : trend;
}

function withCurves(trend: Trend, jobRuns: number, flat: Level, pricing: Pricing): Trend {
  const { points, rules } = trend;
  const runs = points.length;
  const cover = (levelled: number[]): Level => levelOf(levelled, 1, pricing);
  const line = fitStraightCurve(points, cover);
  const power = fitPowerCurve(points, cover, rules.mostPower);
  const peaksMib = points.map(({ y }) => y);
  const ownFlatMib = Math.min(flat.mib, levelOf(peaksMib, 0, pricing).mib);
  let leastMib = (ownFlatMib * runs) / pricing.tuning.inputAdvantage;
  // Both shapes fit any two runs, and the power law errs less between and beyond them.
  for (const curve of runs < TIGHT_RUNS ? [power] : [line, power]) {
    const { at, level } = curve;
    const heldMib = points.reduce((sum, { x }) => sum + Math.min(at(level.mib, x), flat.mib), 0);
    if (heldMib >= leastMib) continue;
    leastMib = heldMib;
    trend.curve = curve;
    trend.heldMib = (heldMib + flat.mib * (jobRuns - runs)) / jobRuns;
  }
  // A line through peaks that quicken would fall short beyond them.
  const straight = rules.mostPower === 1 || trend.curve?.kind !== "power";
  const tight = runs >= TIGHT_RUNS && line.correlation >= TIGHT_CORRELATION && straight;
  trend.beyond = tight ? line : trend.curve;
  return trend;
}

function isBeyondChance(points: readonly Point[]): boolean {
  const correlation = correlationOf(points);
  return (
    correlation > 0 &&
    correlation ** 2 * (points.length - 2) >= LEAST_T ** 2 * (1 - correlation ** 2)
  );
}

export interface TrendEstimate {
  level: Level;
  /** Null where only caution over an unseen amount moved the figure. */
  curve: Curve | null;
  /** The amount is larger than any that the job has had. */
  unseen: boolean;
}

/** Null if the trend has nothing to say of a run with this amount. */
export function followTrend(
  trend: Trend,
  given: number,
  flat: Level,
  advantage: number,
): TrendEstimate | null {
  const amount = given / trend.rules.unit;
  if (amount > trend.largest) return above(trend, amount, flat);
  const { curve } = trend;
  if (curve !== null) return { level: along(curve, amount, flat), curve, unseen: false };
  const estimate = amount < trend.least ? below(trend, amount, flat) : null;
  return estimate !== null && estimate.level.mib * advantage < flat.mib ? estimate : null;
}

/** Far below alike amounts, a small error in the slope is a large one in the figure. */
function below(trend: Trend, amount: number, flat: Level): TrendEstimate | null {
  const curve = trend.beyond;
  if (curve === null) return null;
  const slopeError = Math.sqrt(
    Math.max(0, 1 / curve.correlation ** 2 - 1) / (trend.points.length - 2),
  );
  const doubted = amount + Math.min(1, SLOPE_ERRORS * slopeError) * (trend.least - amount);
  const level = along(curve, doubted, flat);
  const shrunk = ((amount + 1) / (trend.least + 1)) ** trend.rules.mostPower;
  const least = scaled(along(curve, trend.least, flat), shrunk);
  return { level: level.mib > least.mib ? level : least, curve, unseen: false };
}

function above(trend: Trend, amount: number, flat: Level): TrendEstimate | null {
  const { name, rules, beyond: curve, largest } = trend;
  // Only what the user has stated counts before it is seen to matter.
  if (curve === null && name !== INPUT && name !== REQUEST) return null;
  const growth = (amount + 1) / (largest + 1);
  // A larger request says that this run is larger, until requests prove to say nothing.
  const power =
    name === REQUEST && curve === null
      ? 1 / new Set(trend.points.map(({ x }) => x)).size
      : UNSEEN_POWER / trend.points.length;
  // Without this bound, a slope fitted to near-equal amounts would run away.
  const fitted =
    curve === null ? flat : along(curve, amount, scaled(flat, growth ** rules.mostPower));
  const mostMib = Math.max(
    flat.mib * MOST_GROWTH,
    flat.mib + (amount - largest) * rules.mostMibPerUnit,
  );
  return {
    level: scaled(fitted, Math.min(growth ** power, mostMib / fitted.mib)),
    curve,
    unseen: true,
  };
}

/** The curve's figures for an amount, none of them above those of `most`. */
function along({ at, level }: Curve, amount: number, most: Level): Level {
  const peakMib = at(level.peakMib, amount);
  return {
    mib: Math.min(at(level.mib, amount), most.mib),
    peakMib: Math.min(peakMib, most.peakMib),
    spreadMib: () =>
      Math.min(peakMib - at(level.peakMib - level.spreadMib(), amount), most.spreadMib()),
  };
}
