/** `plan.json`: what `snug shard` writes, and the parts of it that execution relies on. */
import { z } from "zod";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { DECISIONS } from "../../core/plans/placement.js";
import { stepCommand } from "../inputs/graph-file.js";

export const PLAN_VERSION = 1;

export const inodes = z.int().min(0).max(STORAGE_LIMITS.inodes);
export const digest = z.string().regex(/^[0-9a-f]{64}$/, "give 64 lower-case hexadecimal digits");
const fileName = z.string().regex(/^\w[\w.-]*$/, "must be a name within the plan's folder");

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
  placement: z.enum(["shared", "node-local"]).optional(),
  storage: STORAGE.optional(),
});

const STEP = z.object({
  id: z.string(),
  /** What `{}` stands for. */
  line: z.string(),
  command: stepCommand.nullable(),
  /** Set when the line's first word is a copy in the plan's folder. */
  copy_sha256: digest.optional(),
});

export const PLAN = z.looseObject({
  schema_version: z.literal(PLAN_VERSION),
  max_concurrent_shards: z.int().min(0).nullable(),
  cpu_prerequisites: PHASE.nullable(),
  prelude: PHASE.nullable(),
  shards: z.array(PHASE),
  steps: z.array(STEP),
});

export type PhaseStorage = z.infer<typeof STORAGE>;
export type PlanPhase = z.infer<typeof PHASE>;
export type PlanStep = z.infer<typeof STEP>;
export type PlanDocument = z.infer<typeof PLAN>;

/** Stages run one after another, and the phases of one stage side by side. */
export function stagesOf(plan: PlanDocument): PlanPhase[][] {
  const single = [plan.cpu_prerequisites, plan.prelude].flatMap((phase) =>
    phase ? [[phase]] : [],
  );
  return plan.shards.length === 0 ? single : [...single, plan.shards];
}
