/** From a graph and the steps that are wanted to the phases that `snug shard` would write. */
import { InputError } from "../core/errors.js";
import { closureOf, FaultList, type Fault } from "../core/plans/closure.js";
import { stepCost, type FootprintRow, type Footprints } from "../core/plans/costs.js";
import { graphOf, newStep, type Graph, type ListLine } from "../core/plans/graph.js";
import { DEFAULT_MARGIN_INODES, STORAGE_LIMITS } from "../core/plans/limits.js";
import { StepNames } from "../core/plans/names.js";
import {
  cutPhases,
  maxConcurrentShards,
  type Phase,
  type PhaseKind,
} from "../core/plans/phases.js";
import * as read from "../input/fields.js";
import { isObject } from "../input/json-values.js";
import { having, listOf, numberThat, table, text } from "./arguments.js";

export interface GraphStep {
  needs?: readonly string[] | null;
  /** Planning does not read it. */
  command?: string | readonly string[] | null;
  /** A further name for the step. */
  file?: string | null;
  accelerator?: boolean | null;
}

export type StepFootprint =
  number | { inodes?: number; requires_real_disk?: boolean; comment?: string };

type FootprintRows = Readonly<Record<string, StepFootprint>>;

/** A step is named by its id or its file. `Name-version.eb` also names `Name/version`. */
export interface PlanInput {
  graph: { steps: Readonly<Record<string, GraphStep>> };
  /** The steps to build, with all that they need. */
  wanted: readonly string[];
  installed?: readonly string[];
  /** The most shards to make. */
  shards: number;
  /** Seconds, by step. A step without one weighs 1. */
  weights?: Readonly<Record<string, number>>;
  /** Inodes, by a step's id or by the part of it before `/` or `@`, and a `default`. */
  footprints?: FootprintRows | { default?: StepFootprint; footprints: FootprintRows };
  liftCpuPrerequisites?: boolean;
  inodeQuota?: number;
  inodeMargin?: number;
}

export interface PlannedPhase {
  name: string;
  kind: PhaseKind;
  /** Ids, each after those that it needs. */
  steps: string[];
  /** Those of its steps that are wanted. */
  roots: string[];
  weight: number;
  footprintInodes: number;
  requiresRealDisk: boolean;
}

export interface PhasePlan {
  /** In the order in which they run, though the shards may run side by side. */
  phases: PlannedPhase[];
  /** How many shards fit `inodeQuota` at once; null without one. */
  maxConcurrentShards: number | null;
  /** The wanted names that were left out, as they are installed. */
  alreadyInstalled: string[];
}

const inodes = read.wholeNumber(0, STORAGE_LIMITS.inodes);
const names = listOf(read.name, STORAGE_LIMITS.lines);
const flag = read.withDefault(read.yesOrNo, false);

const step = read.object({
  needs: read.withDefault(listOf(text, STORAGE_LIMITS.edges), []),
  command: () => null,
  file: read.optional(text),
  accelerator: flag,
});

function graph(value: unknown): Graph {
  const { steps } = having({ steps: table(step) })(value);
  try {
    return graphOf([...steps].map(([id, fields]) => newStep(id, fields)));
  } catch (error) {
    throw error instanceof InputError ? new InputError(`input.graph: ${error.message}`) : error;
  }
}

const rowFields = read.object({
  inodes: read.optional(inodes),
  requires_real_disk: flag,
  comment: read.optional(text),
});

function footprintRow(value: unknown): FootprintRow {
  if (!isObject(value)) return { inodes: inodes(value), requiresRealDisk: false };
  const row = rowFields(value);
  return { inodes: row.inodes, requiresRealDisk: row.requires_real_disk };
}

const footprintRows = table(footprintRow);

const nestedFootprints = read.object({
  default: read.optional(footprintRow),
  footprints: footprintRows,
});

function footprints(value: unknown): Footprints {
  if (isObject(value) && "footprints" in value) {
    const nested = nestedFootprints(value);
    return { default: nested.default, rows: nested.footprints };
  }
  const rows = footprintRows(value ?? {});
  return { default: rows.get("default") ?? null, rows };
}

const weight = numberThat(
  (seconds) => seconds >= 0 && seconds <= STORAGE_LIMITS.weight,
  `seconds from 0 to ${STORAGE_LIMITS.weight}`,
);

const readInput = read.object({
  graph,
  wanted: names,
  installed: read.withDefault(names, []),
  shards: read.wholeNumber(1, STORAGE_LIMITS.shards),
  weights: (value) => table(weight)(value ?? {}),
  footprints,
  liftCpuPrerequisites: flag,
  inodeQuota: read.optional(inodes),
  inodeMargin: read.withDefault(inodes, DEFAULT_MARGIN_INODES),
});

/** Cuts all that the wanted steps need, and that is not installed, into phases. */
export function planPhases(input: PlanInput): PhasePlan {
  const given = read.field("input", readInput, input);
  const stepNames = new StepNames(given.graph);
  const idsOf = (name: string): string[] => stepNames.find(name);
  const installed = new Set(given.installed.flatMap((name) => [name, ...onlyOne(idsOf(name))]));
  const { lines, faults, alreadyInstalled } = linesOf(given.wanted, idsOf, installed);
  const closure = closureOf(given.graph, lines, (id) => installed.has(id));
  faults.push(...closure.faults);
  if (faults.length > 0) throw new InputError(faults.map(faultText).join("; "));

  const weights = new Map(
    [...given.weights].flatMap(([name, seconds]) =>
      idsOf(name).map((id) => [id, seconds] as const),
    ),
  );
  const costs = { weights, footprints: given.footprints, history: new Map() };
  const phases = cutPhases(closure.order, lines, {
    shards: given.shards,
    liftCpuPrerequisites: given.liftCpuPrerequisites,
    costOf: (one) => stepCost(one, costs),
  });
  const { inodeQuota, inodeMargin } = given;
  return {
    phases: phases.map(plannedPhase),
    maxConcurrentShards:
      inodeQuota === null
        ? null
        : maxConcurrentShards(phases, inodeQuota, inodeMargin, "placePhases"),
    alreadyInstalled,
  };
}

function faultText({ cause, lines }: Fault): string {
  return `input.wanted[${lines.map((line) => line - 1).join(", ")}]: ${cause}`;
}

/** A name that fits several steps proves nothing of any. */
function onlyOne(ids: string[]): string[] {
  return ids.length === 1 ? ids : [];
}

function linesOf(
  wanted: string[],
  idsOf: (name: string) => string[],
  installed: Set<string>,
): { lines: ListLine[]; faults: Fault[]; alreadyInstalled: string[] } {
  const lines: ListLine[] = [];
  const faults = new FaultList();
  const alreadyInstalled: string[] = [];
  for (const [index, name] of wanted.entries()) {
    const ids = idsOf(name);
    const [root = name] = ids;
    if (ids.length > 1) faults.add(`${name} fits ${ids.length} steps (write the id)`, index + 1);
    else if (installed.has(root)) alreadyInstalled.push(name);
    else lines.push({ number: index + 1, text: name, root });
  }
  return { lines, faults: faults.all(), alreadyInstalled };
}

function plannedPhase(phase: Phase): PlannedPhase {
  const { name, kind, steps, weight, footprintInodes, requiresRealDisk } = phase;
  return {
    name,
    kind,
    steps: steps.map(({ step }) => step.id),
    roots: steps.filter(({ lines }) => lines.length > 0).map(({ step }) => step.id),
    weight,
    footprintInodes,
    requiresRealDisk,
  };
}
