/** What a step weighs and how many inodes it takes: as stated, else as measured, else by default. */
import { clamp } from "../clamp.js";
import type { Step } from "./graph.js";
import { DEFAULT_STEP_INODES, DEFAULT_WEIGHT, STORAGE_LIMITS } from "./limits.js";
import type { StepCost } from "./phases.js";

export interface FootprintRow {
  inodes: number | null;
  requiresRealDisk: boolean;
}

export interface Footprints {
  default: FootprintRow | null;
  /** By a step's name, or by its whole id. */
  rows: ReadonlyMap<string, FootprintRow>;
}

/** One successful build of a step. */
export interface StepMeasurement {
  runtimeMs: number;
  peakInodes: number | null;
}

/** The latest measurements of each step, oldest first. */
export type StepHistory = ReadonlyMap<string, StepMeasurement[]>;

export interface CostSources {
  weights: ReadonlyMap<string, number>;
  footprints: Footprints;
  history: StepHistory;
}

export const MEASUREMENTS_KEPT = 5;
/** Peaks are sampled, so the true one may be higher than any that was seen. */
const INODE_HEADROOM = 1.25;

export function stepCost(step: Step, { weights, footprints, history }: CostSources): StepCost {
  const { id } = step;
  const measured = history.get(id) ?? [];
  const row = footprintRow(step, footprints);
  const inodes = row?.inodes ?? learnedInodes(measured) ?? footprints.default?.inodes;
  return {
    weight: Math.ceil(weights.get(id) ?? learnedSeconds(measured) ?? DEFAULT_WEIGHT),
    inodes: inodes ?? DEFAULT_STEP_INODES,
    requiresRealDisk: (row ?? footprints.default)?.requiresRealDisk ?? false,
  };
}

/** The name comes before `/` in a module's id, and before `@` in a Spack spec. */
function footprintRow({ id, software }: Step, { rows }: Footprints): FootprintRow | undefined {
  const keys = [id, software ?? id, id.replace(/\/.*/, ""), id.replace(/@.*/, "")];
  return keys.map((key) => rows.get(key)).find((row) => row !== undefined);
}

function learnedSeconds(measured: StepMeasurement[]): number | null {
  const times = measured.map(({ runtimeMs }) => runtimeMs).sort((a, b) => a - b);
  const medianMs = times[Math.floor(times.length / 2)];
  if (medianMs === undefined) return null;
  return clamp(medianMs / 1000, 1, STORAGE_LIMITS.weight);
}

function learnedInodes(measured: StepMeasurement[]): number | null {
  const peaks = measured.flatMap(({ peakInodes }) => peakInodes ?? []);
  return peaks.length === 0 ? null : Math.ceil(Math.max(...peaks) * INODE_HEADROOM);
}
