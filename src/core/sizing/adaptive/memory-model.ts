import { MIB } from "../../units.js";
import { LEARN_RUNS } from "../percentile.js";
import type { Sample } from "../sample.js";
import type { Point } from "../statistics.js";
import { fitPowerCurve, fitStraightCurve, type Curve } from "./curves.js";
import { coverMib, killCostOf, padMib } from "./headroom.js";
import type { AdaptiveTuning } from "./tuning.js";

const MIN_CURVE_RUNS = 2;
/** A line that fits this well, through this many runs, is also used beyond the largest input. */
const TIGHT_CORRELATION = 0.98;
const TIGHT_RUNS = 3;
/** After one run, memory is assumed to grow with this power of an input larger than any seen. */
const UNSEEN_INPUT_POWER = 0.3;
/** Older runs are ignored if a model of the latest runs alone asks for less than this share. */
const DROP_SHARE = 0.6;

/** How much memory a job needs, fitted to its runs. Asking it takes constant time. */
export interface MemoryModel {
  runs: number;
  largestPeakMib: number;
  /** Covers every run, whatever its input. */
  flatMib: number;
  padMib: number;
  /** Null where no input size is known. */
  inputs: InputModel | null;
}

interface InputModel {
  runs: number;
  largestMib: number;
  /** Null unless sizing by input would have saved clearly more than one figure for all runs. */
  curve: Curve | null;
  tightLine: Curve | null;
}

export interface MemoryEstimate {
  mib: number;
  /** The peak that it may reach, without headroom or padding. */
  peakMib: number;
  basis: "peaks" | Curve["kind"];
  /** The input is larger than any that the model has seen. */
  unseenInput: boolean;
}

/** Fits all the samples, or only the latest if the job's need has fallen. Null for no samples. */
export function fitMemory(samples: readonly Sample[], tuning: AdaptiveTuning): MemoryModel | null {
  if (samples.length === 0) return null;
  const killCost = killCostOf(samples, tuning);
  const whole = fitWindow(samples, killCost, tuning);
  if (samples.length <= LEARN_RUNS) return whole;
  const latest = samples.slice(-LEARN_RUNS);
  const limitMib = DROP_SHARE * totalMib(whole, latest);
  const usedMib = latest.reduce((sum, sample) => sum + sample.peakMemoryBytes / MIB, 0);
  // No model allocates less than was used, so most jobs need no second fit.
  if (usedMib >= limitMib) return whole;
  const recent = fitWindow(latest, killCost, tuning);
  return totalMib(recent, latest) < limitMib ? recent : whole;
}

export function estimateMemory(model: MemoryModel, inputBytes: number | null): MemoryEstimate {
  const { inputs, flatMib, largestPeakMib } = model;
  if (inputs === null || inputBytes === null) {
    return {
      mib: flatMib + model.padMib,
      peakMib: largestPeakMib,
      basis: "peaks",
      unseenInput: false,
    };
  }
  const inputMib = inputBytes / MIB;
  const unseenInput = inputMib > inputs.largestMib;
  const curve = (unseenInput ? inputs.tightLine : null) ?? inputs.curve;
  const growth = unseenInput ? (inputMib + 1) / (inputs.largestMib + 1) : 1;
  // Without this bound, a slope fitted to near-equal inputs would run away.
  const fittedMib = curve === null ? flatMib : Math.min(curve.at(inputMib), flatMib * growth);
  const peakMib = Math.min(curve?.peakAt(inputMib) ?? largestPeakMib, largestPeakMib * growth);
  const caution = unseenInput ? growth ** (UNSEEN_INPUT_POWER / inputs.runs) : 1;
  return {
    mib: fittedMib * caution + model.padMib,
    peakMib: peakMib * caution,
    basis: curve?.kind ?? "peaks",
    unseenInput,
  };
}

function fitWindow(
  samples: readonly Sample[],
  killCost: number,
  tuning: AdaptiveTuning,
): MemoryModel {
  const peaksMib = samples.map((sample) => sample.peakMemoryBytes / MIB);
  const flatMib = coverMib(peaksMib, 0, killCost, tuning);
  const points: Point[] = [];
  for (const { inputBytes, peakMemoryBytes } of samples) {
    if (inputBytes !== null) points.push({ x: inputBytes / MIB, y: peakMemoryBytes / MIB });
  }
  return {
    runs: samples.length,
    largestPeakMib: Math.max(...peaksMib),
    flatMib,
    padMib: padMib(killCost),
    inputs: points.length === 0 ? null : fitInputs(points, flatMib, killCost, tuning),
  };
}

function fitInputs(
  points: readonly Point[],
  flatMib: number,
  killCost: number,
  tuning: AdaptiveTuning,
): InputModel {
  const runs = points.length;
  const largestMib = points.reduce((most, { x }) => Math.max(most, x), 0);
  const inputsVary = points.some(({ x }) => x < largestMib);
  if (runs < MIN_CURVE_RUNS || !inputsVary) {
    return { runs, largestMib, curve: null, tightLine: null };
  }

  const cover = (peaksMib: number[]): number => coverMib(peaksMib, 1, killCost, tuning);
  const line = fitStraightCurve(points, cover);
  const power = fitPowerCurve(points, cover);
  // Both shapes fit any two runs, and the power law errs less between and beyond them.
  const candidates = runs < TIGHT_RUNS ? [power] : [line, power];
  let curve: Curve | null = null;
  let leastMib = (flatMib * runs) / tuning.inputAdvantage;
  for (const candidate of candidates) {
    const heldMib = points.reduce((sum, { x }) => sum + Math.min(candidate.at(x), flatMib), 0);
    if (heldMib < leastMib) {
      curve = candidate;
      leastMib = heldMib;
    }
  }
  const tight = runs >= TIGHT_RUNS && line.correlation >= TIGHT_CORRELATION;
  return { runs, largestMib, curve, tightLine: tight ? line : null };
}

function totalMib(model: MemoryModel, samples: readonly Sample[]): number {
  return samples.reduce((sum, sample) => sum + estimateMemory(model, sample.inputBytes).mib, 0);
}
