/** What a run is expected to use, as opposed to what it is granted: no headroom, and over time. */
import { MIB } from "../units.js";
import { estimateMemory, type MemoryModel } from "./adaptive/memory-model.js";
import { asFacts, type GivenFacts, type RunFacts } from "./facts.js";
import type { JobHistory } from "./history.js";
import { mean } from "./statistics.js";
import { memoryModelOf, suggest } from "./suggest.js";

export interface Forecast {
  /** The peak that it is expected to reach, with a small margin. */
  needMib: number;
  /** Its mean use in each twentieth of its runtime. Null until enough runs have had a shape. */
  shapeMib: number[] | null;
}

const LEAST_SHAPES = 3;
const MARGIN = 0.05;
/** The further margin after one run. After n runs it is this over n². */
const FIRST_MARGIN = 0.5;

interface Fitted {
  model: MemoryModel;
  /** As shares of the peak that the model gives for a run's facts. */
  shape: number[] | null;
  /** Every scheduling pass asks again for each running attempt. */
  forecasts: WeakMap<RunFacts, Forecast>;
}

const fits = new WeakMap<JobHistory, Fitted | null>();

/** Null if no run of the job has been measured. */
export function forecastMemory(history: JobHistory, given: GivenFacts): Forecast | null {
  const facts = asFacts(given);
  let fitted = fits.get(history);
  if (fitted === undefined) fits.set(history, (fitted = fitHistory(history)));
  if (fitted === null) return null;
  const known = fitted.forecasts.get(facts);
  if (known !== undefined) return known;
  const peakMib = peakMibOf(fitted.model, facts);
  const needMib = withFloors(history, facts, withMargin(peakMib, fitted.model.samples.length));
  const shapeMib = fitted.shape?.map((share) => Math.min(needMib, Math.ceil(share * peakMib)));
  const forecast = { needMib, shapeMib: shapeMib ?? null };
  fitted.forecasts.set(facts, forecast);
  return forecast;
}

/** The need that goes with the largest peak of so many runs. */
function withMargin(peak: number, runs: number): number {
  return peak * (1 + MARGIN + FIRST_MARGIN / runs ** 2);
}

/** Kills and doubtful peaks raise a need as they raise a grant, and it is never above the grant. */
function withFloors(history: JobHistory, facts: RunFacts, needMib: number): number {
  const { memoryMib, basis, kill } = suggest(history, { policy: "adaptive" }, facts);
  const raisedMib = kill?.mib ?? 0;
  const doubtfulMib = (history.doubts[0]?.peakBytes ?? 0) / MIB;
  const wantedMib = basis.kind === "model" ? Math.max(needMib, raisedMib, doubtfulMib) : Infinity;
  return Math.max(1, Math.ceil(Math.min(wantedMib, memoryMib ?? needMib)));
}

function fitHistory(history: JobHistory): Fitted | null {
  const { shapes = [] } = history;
  const model = memoryModelOf(history);
  if (model === null) return null;
  if (shapes.length < LEAST_SHAPES) return { model, shape: null, forecasts: new WeakMap() };
  const shares = shapes.map((run) => {
    const peakMib = peakMibOf(model, run);
    return run.mib.map((part) => part / peakMib);
  });
  const shape = shares[0]?.map((_, part) => mean(shares.map((run) => run[part] ?? 0)) ?? 0);
  return { model, shape: shape ?? null, forecasts: new WeakMap() };
}

function peakMibOf(model: MemoryModel, facts: RunFacts): number {
  return Math.max(1, estimateMemory(model, facts).peakMib);
}
