/** Cuts the steps that a list needs into phases. */
import { InputError } from "../errors.js";
import { groupBy } from "../group-by.js";
import type { Needed } from "./closure.js";
import type { ListLine, Step } from "./graph.js";
import { groupSteps } from "./groups.js";
import { INODES_PER_LINE } from "./limits.js";

/** Also the key of a phase's profile in a storage policy. */
export type PhaseKind = "cpu_prerequisites" | "prelude" | "shards";

export interface StepCost {
  weight: number;
  inodes: number;
  requiresRealDisk: boolean;
}

export interface Phase {
  name: string;
  kind: PhaseKind;
  /** In dependency order, each with the lines that name it. */
  steps: { step: Step; lines: ListLine[] }[];
  weight: number;
  footprintInodes: number;
  requiresRealDisk: boolean;
}

export interface CutOptions {
  shards: number;
  liftCpuPrerequisites: boolean;
  costOf(step: Step): StepCost;
}

interface Shard {
  groups: Needed[][];
  weight: number;
}

/** The phases that have steps, in the order in which they run. `order` is the closure of `lines`. */
export function cutPhases(order: Needed[], lines: ListLine[], options: CutOptions): Phase[] {
  const linesByRoot = groupBy(lines, ({ root }) => [root]);
  const lifted = options.liftCpuPrerequisites ? cpuSteps(order) : [];
  const rest = options.liftCpuPrerequisites ? order.filter(({ step }) => step.accelerator) : order;
  const byId = new Map(rest.map((needed) => [needed.step.id, needed]));
  const roots = [...linesByRoot.keys()].flatMap((id) => byId.get(id) ?? []);
  const { shared, groups } = groupSteps(rest, roots);
  const shards = packShards(groups, options);
  const digits = Math.max(2, String(shards.length).length);

  const phase = (name: string, kind: PhaseKind, members: Needed[]): Phase => {
    const steps = members.map(({ step }) => ({ step, lines: linesByRoot.get(step.id) ?? [] }));
    return { name, kind, steps, ...phaseCost(kind, steps, options) };
  };
  return [
    phase("cpu-prerequisites", "cpu_prerequisites", lifted),
    phase("prelude", "prelude", shared),
    ...shards.map((shard, index) =>
      phase(`shard-${String(index + 1).padStart(digits, "0")}`, "shards", shard.groups.flat()),
    ),
  ].filter(({ steps }) => steps.length > 0);
}

function cpuSteps(order: Needed[]): Needed[] {
  const lifted = order.filter(({ step }) => !step.accelerator);
  const conflicts = lifted.flatMap(({ step, needs }) =>
    needs
      .filter((need) => need.step.accelerator)
      .map((need) => `the CPU step ${step.id} needs the accelerator step ${need.step.id}`),
  );
  if (conflicts.length === 0) return lifted;
  throw new InputError(
    `cannot lift CPU prerequisites: ${conflicts.join(", ")}; mark both alike, or do not lift`,
  );
}

/** Heaviest group first, onto the lightest shard. */
function packShards(groups: Needed[][], options: CutOptions): Shard[] {
  const weighed = groups.map((steps) => ({
    steps,
    weight: steps.reduce((sum, { step }) => sum + options.costOf(step).weight, 0),
  }));
  const length = Math.min(options.shards, groups.length);
  const shards = Array.from({ length }, (): Shard => ({ groups: [], weight: 0 }));
  for (const group of weighed.sort((a, b) => b.weight - a.weight)) {
    const lightest = shards.reduce((best, shard) => (isLighter(shard, best) ? shard : best));
    lightest.groups.push(group.steps);
    lightest.weight += group.weight;
  }
  return shards;
}

function isLighter(a: Shard, b: Shard): boolean {
  return a.weight === b.weight ? a.groups.length < b.groups.length : a.weight < b.weight;
}

/** Steps run one at a time and their work files are then removed, so only the largest counts. */
function phaseCost(
  kind: PhaseKind,
  steps: Phase["steps"],
  options: CutOptions,
): Pick<Phase, "weight" | "footprintInodes" | "requiresRealDisk"> {
  const costs = steps.map(({ step }) => options.costOf(step));
  const largest = costs.reduce((most, { inodes }) => Math.max(most, inodes), 0);
  const lineCount = kind === "shards" ? steps.reduce((sum, { lines }) => sum + lines.length, 0) : 1;
  return {
    weight: costs.reduce((sum, { weight }) => sum + weight, 0),
    footprintInodes: largest + lineCount * INODES_PER_LINE,
    requiresRealDisk: costs.some((cost) => cost.requiresRealDisk),
  };
}

/** How many of the largest shards fit a quota at once. Refuses a phase that could never start. */
export function maxConcurrentShards(
  phases: Phase[],
  quotaInodes: number,
  marginInodes: number,
  placedBy = "--storage-policy",
): number {
  const spendable = Math.max(0, quotaInodes - marginInodes);
  const tooLarge = phases.filter(({ footprintInodes }) => footprintInodes > spendable);
  if (tooLarge.length > 0) {
    const needs = tooLarge.map((phase) => `${phase.name} needs ${phase.footprintInodes} inodes`);
    throw new InputError(
      `${needs.join(", ")}, but the quota of ${quotaInodes} less the margin of ${marginInodes} ` +
        `leaves ${spendable}; raise the quota, or use node-local disks with ${placedBy}`,
    );
  }
  const footprints = phases
    .filter(({ kind }) => kind === "shards")
    .map(({ footprintInodes }) => footprintInodes)
    .sort((a, b) => b - a);
  let remaining = spendable;
  let fitting = 0;
  for (const footprint of footprints) {
    if (footprint > remaining) break;
    remaining -= footprint;
    fitting += 1;
  }
  return fitting;
}
