/** From the inputs to every byte of a plan. Nothing is written here. */
import { basename, dirname } from "node:path";
import { InputError } from "../../core/errors.js";
import { stepCost, type StepHistory } from "../../core/plans/costs.js";
import { argumentOf } from "../../core/plans/graph.js";
import {
  DEFAULT_STEP_INODES,
  DEFAULT_WEIGHT,
  INODES_PER_LINE,
  STORAGE_LIMITS,
} from "../../core/plans/limits.js";
import {
  cutPhases,
  maxConcurrentShards,
  type Phase,
  type PhaseKind,
} from "../../core/plans/phases.js";
import { formatBytes } from "../../core/units.js";
import { formatTime } from "../../input/time.js";
import { sha256 } from "../../system/sha256.js";
import { PLAN_FILE, type PlanFiles } from "../format/folder.js";
import { PLAN_VERSION, type BudgetedPlan, type PlanDocument } from "../format/plan-file.js";
import { readPolicy } from "../inputs/policy.js";
import { applyPolicy, type AppliedPolicy, type PolicyRecord } from "./apply-policy.js";
import { gatherCopies, type Copies } from "./copies.js";
import { lineRecords } from "./line-records.js";
import { writePhase, type WrittenPhase } from "./lists.js";
import { readInputs, type InputPaths, type Inputs } from "./read-inputs.js";

export interface ShardRequest extends InputPaths {
  shards: number;
  liftCpuPrerequisites?: boolean;
  materialize?: boolean;
  filesDir?: string;
  storagePolicy?: string;
  inodeQuota?: number;
  inodeMargin: number;
  generatedAtMs: number;
}

export interface MadePlan {
  document: PlanDocument;
  sha256: string;
  files: PlanFiles;
  inputs: Inputs;
  policy: PolicyRecord | null;
  notices: string[];
}

interface Budget {
  /** The keys without a unit are eb-stack's. */
  inode_budget: {
    quota_inodes: number;
    margin_inodes: number;
    quota: number;
    margin: number;
    budget: number;
    default_footprint: number;
    line_overhead: number;
    footprints_sha256: string | null;
  } | null;
  max_concurrent_shards: number | null;
}

type Entry = WrittenPhase["entry"];

export function makePlan(request: ShardRequest, history: StepHistory): MadePlan {
  const { storagePolicy, inodeMargin, generatedAtMs, liftCpuPrerequisites = false } = request;
  const inputs = readInputs(request, history);
  const phases = cutPhases(inputs.order, inputs.lines, {
    shards: request.shards,
    liftCpuPrerequisites,
    costOf: (step) => stepCost(step, inputs.costs),
  });
  const budget = budgetOf(request, phases, inputs);
  const copies = copiesFor(request, inputs);
  const policy =
    storagePolicy === undefined
      ? null
      : applyPolicy(readPolicy(storagePolicy, inodeMargin, generatedAtMs), phases);
  const record = policy?.record ?? null;

  const notices = [...inputs.notices, ...(policy?.notices ?? [])];
  if (copies?.size === 0) notices.push("no step has a file to copy; see --files-dir");

  const written = phases.map((phase) => writePhase(phase, inputs, copies));
  const document: BudgetedPlan = {
    schema_version: PLAN_VERSION,
    generated_at: formatTime(generatedAtMs),
    inputs: inputsJson(inputs, record),
    shards_requested: request.shards,
    default_weight: DEFAULT_WEIGHT,
    lift_cpu_prerequisites: liftCpuPrerequisites,
    ...budget,
    ...phaseEntries(written, policy),
    storage_policy: policy?.record,
    robot_paths: inputs.recipes?.robotPaths,
    steps: written.flatMap((phase) => phase.steps),
    lines: lineRecords(inputs, phases),
    opaque: [],
    warnings: notices,
  };
  const text = planText(document);
  const files = filesOf(written, copies).set(PLAN_FILE, text);
  return { document, sha256: sha256(text), files, inputs, policy: record, notices };
}

function budgetOf(request: ShardRequest, phases: Phase[], { costs, digests }: Inputs): Budget {
  const { inodeQuota: quota, inodeMargin: margin } = request;
  if (quota === undefined) return { inode_budget: null, max_concurrent_shards: null };
  const budget = {
    quota_inodes: quota,
    margin_inodes: margin,
    quota,
    margin,
    budget: Math.max(0, quota - margin),
    default_footprint: costs.footprints.default?.inodes ?? DEFAULT_STEP_INODES,
    line_overhead: INODES_PER_LINE,
    footprints_sha256: digests.footprints_sha256 ?? null,
  };
  return {
    inode_budget: budget,
    max_concurrent_shards: maxConcurrentShards(phases, quota, margin),
  };
}

function copiesFor(request: ShardRequest, inputs: Inputs): Copies | null {
  if (!request.materialize) return null;
  const steps = inputs.order.map(({ step }) => step);
  return gatherCopies(steps, dirname(request.graph ?? "."), request.filesDir ?? null);
}

function inputsJson(inputs: Inputs, policy: PolicyRecord | null): object {
  const { recipes, order } = inputs;
  const files = { ...inputs.digests, storage_policy_sha256: policy?.policy_sha256 ?? null };
  const read = order.flatMap(({ step }) => {
    const recipe = argumentOf(step) ?? "";
    const digest = recipes?.digests.get(recipe);
    return digest === undefined ? [] : [[basename(recipe), digest] as const];
  });
  const fromRecipes = {
    easyconfigs: Object.fromEntries(read),
    filter_deps: recipes?.filterDeps ?? [],
  };
  return {
    sha256: sha256(JSON.stringify(recipes === null ? files : { ...files, ...fromRecipes })),
    ...files,
    ...fromRecipes,
    installed_modules: inputs.installedCount,
    trees: {},
  };
}

function phaseEntries(
  written: WrittenPhase[],
  policy: AppliedPolicy | null,
): { cpu_prerequisites: Entry | null; prelude: Entry | null; shards: Entry[] } {
  const entriesOf = (wanted: PhaseKind): Entry[] =>
    written
      .filter(({ kind }) => kind === wanted)
      .map(({ entry }) => ({ ...entry, ...policy?.storageOf(entry, wanted) }));
  return {
    cpu_prerequisites: entriesOf("cpu_prerequisites")[0] ?? null,
    prelude: entriesOf("prelude")[0] ?? null,
    shards: entriesOf("shards"),
  };
}

function planText(document: PlanDocument): string {
  const text = `${JSON.stringify(document, null, 2)}\n`;
  if (Buffer.byteLength(text) <= STORAGE_LIMITS.inputBytes) return text;
  const limit = formatBytes(STORAGE_LIMITS.inputBytes);
  throw new InputError(`the plan would pass the limit of ${limit}; split the build list`);
}

function filesOf(written: WrittenPhase[], copies: Copies | null): PlanFiles {
  const files: PlanFiles = new Map(written.flatMap(({ lists }) => [...lists]));
  for (const { path, source } of copies?.values() ?? []) files.set(path, source.bytes);
  return files;
}
