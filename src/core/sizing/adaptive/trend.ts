/** How a job's peaks follow one amount, such as the size of a file or a numeric argument. */
import { MIB } from "../../units.js";
import { amountOf, amountParts, INPUT, REQUEST } from "../facts.js";
import type { Sample } from "../sample.js";
import type { Point } from "../statistics.js";
import { fitPowerCurve, fitStraightCurve, type Curve } from "./curves.js";
import { levelOf, MIN_PAD_MIB, scaled, type Level, type Pricing } from "./headroom.js";

/** A line that fits this well, through this many runs, is also used beyond the largest amount. */
const TIGHT_CORRELATION = 0.98;
const TIGHT_RUNS = 3;
/** Student's t that an amount must reach: a correlation of 0.96 in 3 runs, and of 0.45 in 50. */
const LEAST_T = 3.5;
/** After one run, memory is assumed to grow with this power of an amount larger than any seen. */
const UNSEEN_POWER = 0.3;

interface KindRules {
  /** Amounts far below this all count as about the same. */
  unit: number;
  mostPower: number;
  /** Two runs may give a curve. Any two that differ fit one, so it needs a likely cause. */
  likely: boolean;
}

const FILES: KindRules = { unit: 1024, mostPower: 1, likely: true };
const KINDS: Partial<Record<string, KindRules>> = {
  input: { unit: MIB, mostPower: 1, likely: true },
  file: FILES,
  files: FILES,
  request: { unit: MIB, mostPower: 1, likely: true },
  step: { unit: MIB, mostPower: 1, likely: false },
  took: { unit: 1000, mostPower: 1, likely: false },
};
const NUMBER: KindRules = { unit: 1, mostPower: 3, likely: false };

export interface Trend {
  name: string;
  rules: KindRules;
  /** How many runs had the amount, and how many unlike values it had in them. */
  runs: number;
  values: number;
  largest: number;
  /** Null unless it would have saved clearly more than one figure for those runs. */
  curve: Curve | null;
  tightLine: Curve | null;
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
  const rules = KINDS[amountParts(name).kind] ?? NUMBER;
  const points: Point[] = [];
  for (const sample of samples) {
    const amount = amountOf(sample, name);
    if (amount !== null) points.push({ x: amount / rules.unit, y: sample.peakMemoryBytes / MIB });
  }
  const runs = points.length;
  if (runs === 0) return null;
  const amounts = points.map(({ x }) => x);
  const peaksMib = points.map(({ y }) => y);
  const [values, largest] = [new Set(amounts).size, Math.max(...amounts)];
  const none = { name, rules, runs, values, largest, curve: null, tightLine: null };
  const trend: Trend = { ...none, heldMib: flat.mib };
  const spanMib = Math.max(...peaksMib) - Math.min(...peaksMib);
  if (values < 2 || (name !== INPUT && spanMib < MIN_PAD_MIB)) return trend;

  const cover = (levelled: number[]): Level => levelOf(levelled, 1, pricing);
  const line = fitStraightCurve(points, cover);
  const power = fitPowerCurve(points, cover, rules.mostPower);
  const correlation = Math.max(line.correlation, power.correlation);
  const believed = runs < TIGHT_RUNS ? rules.likely : isBeyondChance(correlation, runs);
  if (name !== INPUT && !believed) return trend;

  const ownFlatMib = Math.min(flat.mib, levelOf(peaksMib, 0, pricing).mib);
  let leastMib = (ownFlatMib * runs) / pricing.tuning.inputAdvantage;
  // Both shapes fit any two runs, and the power law errs less between and beyond them.
  for (const curve of runs < TIGHT_RUNS ? [power] : [line, power]) {
    const { at, level } = curve;
    const heldMib = amounts.reduce((sum, x) => sum + Math.min(at(level.mib, x), flat.mib), 0);
    if (heldMib >= leastMib) continue;
    leastMib = heldMib;
    trend.curve = curve;
    trend.heldMib = (heldMib + flat.mib * (samples.length - runs)) / samples.length;
  }
  // A line through peaks that quicken would fall short beyond them.
  const straight = rules.mostPower === 1 || trend.curve?.kind !== "power";
  if (runs >= TIGHT_RUNS && line.correlation >= TIGHT_CORRELATION && straight) {
    trend.tightLine = line;
  }
  return trend;
}

function isBeyondChance(correlation: number, runs: number): boolean {
  return correlation > 0 && correlation ** 2 * (runs - 2) >= LEAST_T ** 2 * (1 - correlation ** 2);
}

export interface TrendEstimate {
  level: Level;
  /** Null where only caution over an unseen amount moved the figure. */
  curve: Curve | null;
  /** The amount is larger than any that the job has had. */
  unseen: boolean;
}

/** Null if the trend has nothing to say of a run with this amount. */
export function followTrend(trend: Trend, given: number, flat: Level): TrendEstimate | null {
  const amount = given / trend.rules.unit;
  const unseen = amount > trend.largest;
  const curve = (unseen ? trend.tightLine : null) ?? trend.curve;
  // Only what the user has stated counts before it is seen to matter.
  const stated = trend.name === INPUT || trend.name === REQUEST;
  if (curve === null && !(unseen && stated)) return null;

  const growth = unseen ? (amount + 1) / (trend.largest + 1) : 1;
  // A larger request says that this run is larger, until requests prove to say nothing.
  const power = trend.name === REQUEST && !curve ? 1 / trend.values : UNSEEN_POWER / trend.runs;
  const caution = growth ** power;
  if (curve === null) return { level: scaled(flat, caution), curve, unseen };

  // Without this bound, a slope fitted to near-equal amounts would run away.
  const most = scaled(flat, growth ** trend.rules.mostPower);
  const { at, level } = curve;
  const peakMib = at(level.peakMib, amount);
  const fitted = {
    mib: Math.min(at(level.mib, amount), most.mib),
    peakMib: Math.min(peakMib, most.peakMib),
    spreadMib: Math.min(peakMib - at(level.peakMib - level.spreadMib, amount), most.spreadMib),
  };
  return { level: scaled(fitted, caution), curve, unseen };
}
