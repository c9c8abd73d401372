import { clamp } from "../../clamp.js";
import { fitLine, logsOf, type Point } from "../statistics.js";
import type { Cover, Level } from "./headroom.js";

/** Keeps near-equal amounts from giving a power law a steep slope. */
const POWER_RIDGE = 0.1;

/** Memory in MiB as a function of an amount, such as an input's size. */
export interface Curve {
  kind: "line" | "power";
  /** Between amount and peak; for a power law, between their logarithms. */
  correlation: number;
  /** Of the peaks that the fitted runs would have had with the mean amount. */
  level: Level;
  /** Carries a figure of that level to another amount. */
  at: (levelMib: number, amount: number) => number;
}

// A point's x is a run's amount, and its y the run's peak.

/** A fixed part, and a part in proportion to the amount. */
export function fitStraightCurve(points: readonly Point[], cover: Cover): Curve {
  const fit = fitLine(points);
  const slope = Math.max(0, fit.slope);
  return {
    kind: "line",
    correlation: fit.correlation,
    level: cover(points.map(({ x, y }) => y + slope * (fit.meanX - x))),
    at: (levelMib, amount) => Math.max(0, levelMib + slope * (amount - fit.meanX)),
  };
}

/** Growth that slows, as with buffers and indexes, or that quickens, as with a matrix's side. */
export function fitPowerCurve(points: readonly Point[], cover: Cover, mostPower: number): Curve {
  const logs = logsOf(points);
  const fit = fitLine(logs, POWER_RIDGE);
  const power = clamp(fit.slope, 0, mostPower);
  const centre = Math.log(points.reduce((sum, { x }) => sum + x, 0) / points.length + 1);
  return {
    kind: "power",
    correlation: fit.correlation,
    level: cover(logs.map(({ x, y }) => Math.exp(y + power * (centre - x)))),
    at: (levelMib, amount) => levelMib * Math.exp(power * (Math.log(amount + 1) - centre)),
  };
}
