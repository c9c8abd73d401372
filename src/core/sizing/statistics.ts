import { clamp } from "../clamp.js";

/** Keeps a product such as `0.95 × 20` at rank 19, however floating point rounds it. */
const RANK_TOLERANCE = 1e-9;

/**
 * The nearest-rank percentile, with `p` from 0 to 1: the least of the values that has at least
 * that share of them at or below it. Null for no values.
 */
export function percentile(values: readonly number[], p: number): number | null {
  return largest(values, values.length - nearestRank(values.length, p) + 1).at(-1) ?? null;
}

/** As `percentile`, for many values that are sorted once and asked several times. */
export function percentileOfSorted(ascending: ArrayLike<number>, p: number): number | null {
  return ascending[nearestRank(ascending.length, p) - 1] ?? null;
}

function nearestRank(values: number, p: number): number {
  return clamp(Math.ceil(p * values - RANK_TOLERANCE), 1, values);
}

/** An ascending copy. A typed array sorts without a comparator, which is several times faster. */
export function sorted(values: readonly number[]): Float64Array {
  return new Float64Array(values).sort();
}

/** The `amount` largest values, in falling order. For a few, this is much faster than a sort. */
export function largest(values: readonly number[], amount: number): number[] {
  if (amount > 32) return Array.from(sorted(values).subarray(-amount).reverse());
  const top: number[] = [];
  for (const value of values) {
    let place = top.length;
    while (place > 0 && (top[place - 1] ?? Infinity) < value) {
      if (place < amount) top[place] = top[place - 1] ?? value;
      place -= 1;
    }
    if (place < amount) top[place] = value;
  }
  return top;
}

/** Null for no values. */
export function mean(values: readonly number[]): number | null {
  if (values.length === 0) return null;
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export interface Point {
  x: number;
  y: number;
}

export interface LineFit {
  meanX: number;
  meanY: number;
  /** 0 where `x` does not vary. */
  slope: number;
  /** From -1 to 1; 0 where either does not vary. */
  correlation: number;
}

/** The least-squares line through at least one point. `ridge` pulls its slope towards 0. */
export function fitLine(points: readonly Point[], ridge = 0): LineFit {
  const meanX = points.reduce((sum, point) => sum + point.x, 0) / points.length;
  const meanY = points.reduce((sum, point) => sum + point.y, 0) / points.length;
  let xx = 0;
  let xy = 0;
  let yy = 0;
  for (const { x, y } of points) {
    xx += (x - meanX) ** 2;
    xy += (x - meanX) * (y - meanY);
    yy += (y - meanY) ** 2;
  }
  // The mean of equal values can be off by a rounding error, which is no variation.
  const varies = xx > 1e-20 * meanX ** 2 && yy > 1e-20 * meanY ** 2;
  if (!varies) return { meanX, meanY, slope: 0, correlation: 0 };
  return { meanX, meanY, slope: xy / (xx + ridge), correlation: xy / Math.sqrt(xx * yy) };
}

/** How well a line or a power law fits, whichever does better. No coordinate may be negative. */
export function correlationOf(points: readonly Point[]): number {
  return Math.max(fitLine(points).correlation, fitLine(logsOf(points)).correlation);
}

/** The points on the scale on which a power law is a line. */
export function logsOf(points: readonly Point[]): Point[] {
  return points.map(({ x, y }) => ({ x: Math.log(x + 1), y: Math.log(y + 1) }));
}

export function known(values: readonly (number | null)[]): number[] {
  return values.filter((value) => value !== null);
}
