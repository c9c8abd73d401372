import { clamp } from "../../clamp.js";
import { fitLine, type Point } from "../statistics.js";

/** Keeps near-equal inputs from giving a power law a steep slope. */
const POWER_RIDGE = 0.1;

/** Memory as a function of input size, both in MiB. It lies above the peak of every fitted run. */
export interface Curve {
  kind: "line" | "power";
  /** Between input and peak; for a power law, between their logarithms. */
  correlation: number;
  at: (inputMib: number) => number;
  /** The same without headroom: it passes through the highest of those peaks. */
  peakAt: (inputMib: number) => number;
}

/** Gives the allocation that covers some peaks. */
type Cover = (peaksMib: number[]) => number;

// Each fit works out what every run's peak would have been with the mean input, and adds headroom
// to those peaks. A point's x is a run's input, and its y the run's peak.

/** A fixed part, and a part in proportion to the input. */
export function fitStraightCurve(points: readonly Point[], cover: Cover): Curve {
  const fit = fitLine(points);
  const slope = Math.max(0, fit.slope);
  const peaksMib = points.map(({ x, y }) => y + slope * (fit.meanX - x));
  const through =
    (atMeanMib: number): Curve["at"] =>
    (inputMib) =>
      Math.max(0, atMeanMib + slope * (inputMib - fit.meanX));
  return {
    kind: "line",
    correlation: fit.correlation,
    at: through(cover(peaksMib)),
    peakAt: through(Math.max(...peaksMib)),
  };
}

/** Growth that slows as the input grows, as with buffers and indexes. */
export function fitPowerCurve(points: readonly Point[], cover: Cover): Curve {
  const logs = points.map(({ x, y }) => ({ x: Math.log(x + 1), y: Math.log(y + 1) }));
  const fit = fitLine(logs, POWER_RIDGE);
  const power = clamp(fit.slope, 0, 1);
  const centre = Math.log(points.reduce((sum, { x }) => sum + x, 0) / points.length + 1);
  const peaksMib = logs.map(({ x, y }) => Math.exp(y + power * (centre - x)));
  const through =
    (atMeanMib: number): Curve["at"] =>
    (inputMib) =>
      atMeanMib * Math.exp(power * (Math.log(inputMib + 1) - centre));
  return {
    kind: "power",
    correlation: fit.correlation,
    at: through(cover(peaksMib)),
    peakAt: through(Math.max(...peaksMib)),
  };
}
