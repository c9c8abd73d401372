import { clamp } from "../clamp.js";
import type { JobHistory, Timing } from "./history.js";
import { fitLine, percentile } from "./statistics.js";

/** Keeps near-equal inputs from giving a steep slope. */
const RIDGE = 0.1;
const MAX_POWER = 2;

type RuntimeModel = (inputBytes: number | null) => number | null;

const models = new WeakMap<readonly Timing[], RuntimeModel>();

/** The median of the latest runtimes, scaled to this input as far as they follow input size. */
export function expectedRuntimeMs(history: JobHistory, inputBytes: number | null): number | null {
  let model = models.get(history.timings);
  if (model === undefined) {
    model = fitRuntime(history.timings);
    models.set(history.timings, model);
  }
  return model(inputBytes);
}

function fitRuntime(timings: readonly Timing[]): RuntimeModel {
  const medianMs = median(timings.map((timing) => timing.runtimeMs));
  const logs = timings.flatMap(({ inputBytes, runtimeMs }) =>
    inputBytes === null ? [] : [{ x: Math.log1p(inputBytes), y: Math.log1p(runtimeMs) }],
  );
  if (logs.length < 2) return () => medianMs;
  const fit = fitLine(logs, RIDGE);
  // The looser the fit, the less the estimate follows the input.
  const power = clamp(fit.slope * fit.correlation ** 2, 0, MAX_POWER);
  const offset = median(logs.map(({ x, y }) => y - power * x));
  if (offset === null || power === 0) return () => medianMs;
  return (inputBytes) => {
    if (inputBytes === null) return medianMs;
    return Math.max(0, Math.round(Math.expm1(offset + power * Math.log1p(inputBytes))));
  };
}

function median(values: readonly number[]): number | null {
  return percentile(values, 0.5);
}
