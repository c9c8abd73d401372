/** `plan.json`: `snug shard` writes it, `snug plan` runs it, and the server shows it. */
import { z } from "zod";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import type { PhaseKind } from "../../core/plans/phases.js";
import { DECISIONS, PLACEMENTS } from "../../core/plans/placement.js";

export const PLAN_VERSION = 1;

const inodes = z.int().min(0).max(STORAGE_LIMITS.inodes);
export const digest = z.string().regex(/^[0-9a-f]{64}$/, "give 64 lower-case hexadecimal digits");
const fileName = z.string().regex(/^\w[\w.-]*$/, "must be a name within the plan's folder");
const word = z.string().refine((text) => !text.includes("\0"), "holds a zero byte");

export const stepCommand = z.union([word.min(1), z.array(word).min(1)], {
  error: "give shell text, or an array of arguments",
});

/** What a policy says of the shared disk. */
export const OBSERVED_BUDGET = z.strictObject({
  observed_at: z.string(),
  available_inodes: inodes,
  reserved_inodes: inodes,
  margin_inodes: inodes,
});

/** A policy's request is kept as it was written. */
export const REQUEST = z.looseObject({
  partition: z.string(),
  host_target: z.string(),
  features: z.array(z.string()).optional(),
  cpus: z.int().positive(),
  memory_mib: z.int().positive(),
  gpus: z.int().min(0).nullish(),
  gpu_type: z.string().nullish(),
  exclusive_node: z.boolean().nullish(),
});

const LISTS = { list_sha256: digest, execution_list_file: fileName, execution_list_sha256: digest };

const STORAGE = z.object({
  phase_id: z.string(),
  decision: z.enum(DECISIONS),
  compile_target: z.string(),
  request: REQUEST,
  execution_route: z.string(),
  requires_real_disk: z.boolean(),
  requires_node_local_disk: z.boolean(),
  admission_required: z.literal(true),
  admission_bypass: z.literal(false),
  execution_storage_verification_required: z.literal(true),
  placement_guarantee: z.literal(false).optional(),
  list_file: fileName,
  ...LISTS,
});

const PHASE = z.object({
  name: fileName,
  file: fileName,
  ...LISTS,
  weight: z.number(),
  modules: z.array(z.string()),
  inode_footprint: z.int().min(0),
  requires_real_disk: z.boolean(),
  placement: z.enum(PLACEMENTS).optional(),
  storage: STORAGE.optional(),
});

/** A line of the build list. */
export interface RootRecord {
  line: number;
  text: string;
  easyconfig: string;
  module: string;
}

/** How a phase came about, under eb-stack's keys. Nothing reads them back. */
export interface PhaseOrigin {
  inode_peak_module: string;
  inode_overhead: number;
  /** Of a shard. */
  lines?: number[];
  /** Of the CPU prerequisites. */
  roots?: RootRecord[];
}

const STEP = z.object({
  id: z.string(),
  /** What `{}` stands for. */
  line: z.string(),
  command: stepCommand.nullable(),
  /** Set when the line's first word is a copy in the plan's folder. */
  copy_sha256: digest.optional(),
  /** The folder of a copied recipe, where EasyBuild must still find its patches. */
  recipe_folder: word.optional(),
});

/** The parts that execution relies on. */
export const PLAN = z.looseObject({
  schema_version: z.literal(PLAN_VERSION),
  max_concurrent_shards: z.int().min(0).nullable(),
  cpu_prerequisites: PHASE.nullable(),
  prelude: PHASE.nullable(),
  shards: z.array(PHASE),
  steps: z.array(STEP),
  /** Where EasyBuild looked for recipes when it was asked for the graph. */
  robot_paths: z.array(word).optional(),
});

const SHARED_BUDGET = z.object({
  ...OBSERVED_BUDGET.shape,
  spendable_inodes: z.number(),
  assigned_inodes: z.number(),
  remaining_inodes: z.number(),
  awaiting_inodes: z.number(),
});

/** A plan also records the budget that it was cut for: a quota, or a policy's. */
export const BUDGETED_PLAN = PLAN.extend({
  inode_budget: z.object({ quota_inodes: inodes, margin_inodes: inodes }).nullable(),
  storage_policy: z.object({ shared_budget: SHARED_BUDGET }).optional(),
});

export type SharedBudget = z.infer<typeof SHARED_BUDGET>;
export type BudgetedPlan = z.infer<typeof BUDGETED_PLAN>;
export type PhaseStorage = z.infer<typeof STORAGE>;
export type PlanPhase = z.infer<typeof PHASE>;
export type PlanStep = z.infer<typeof STEP>;
export type PlanDocument = z.infer<typeof PLAN>;

/** Stages run one after another, and the phases of one stage side by side. */
export function stagesOf(plan: Pick<PlanDocument, PhaseKind>): PlanPhase[][] {
  const single = [plan.cpu_prerequisites, plan.prelude].flatMap((phase) =>
    phase ? [[phase]] : [],
  );
  return plan.shards.length === 0 ? single : [...single, plan.shards];
}
