import type { Decision } from "../../core/plans/placement.js";
import { count } from "../../core/units.js";
import { factLines, tableLines, type Cell, type Column } from "../../shell/output/table.js";
import { stagesOf, type PlanPhase } from "../format/plan-file.js";
import type { MadePlan, ShardRequest } from "./make-plan.js";

const STEPS_SHOWN = 3;

const REASONS: Record<Decision, string> = {
  fits_observed_shared_budget: "fits the shared budget",
  shared_budget_exhausted_queue_eligible: "the shared budget is spent, and a node fits",
  awaiting_shared_admission: "awaits admission: the budget is spent, and no node is known to fit",
};

const FORMATS: Record<MadePlan["inputs"]["format"], string> = {
  json: "JSON",
  easyconfigs: "the recipes, as EasyBuild reads them",
  easybuild: "EasyBuild's DOT",
  spack: "Spack's DOT",
  cmake: "CMake's DOT",
  snakemake: "Snakemake's DOT",
  needs: "DOT, where a -> b says that a needs b (else give --dialect feeds)",
  feeds: "DOT, where a -> b says that b needs a",
};

export function summaryLines(plan: MadePlan, request: ShardRequest, path: string): string[] {
  const phases = stagesOf(plan.document).flat();
  const columns: Column[] = [
    { title: "PHASE" },
    { title: "STEPS", align: "right" },
    { title: "WEIGHT", align: "right" },
    { title: "INODES", align: "right" },
    ...(plan.policy === null
      ? [{ title: "BUILDS", shrinks: true }]
      : [{ title: "PLACEMENT" }, { title: "WHY", shrinks: true }]),
  ];
  const table = phases.length === 0 ? ["nothing to build"] : tableLines(columns, phases.map(rowOf));
  const { history } = plan.inputs.costs;
  const facts = factLines([
    ["graph", FORMATS[plan.inputs.format]],
    ["measured", history.size === 0 ? null : `${count(history.size, "step")}, in earlier builds`],
    ["budget", budgetText(plan, request)],
    ["plan", path],
    ["sha256", plan.sha256],
  ]);
  return [...table, "", ...facts];
}

function rowOf({ name, modules, weight, inode_footprint, placement, storage }: PlanPhase): Cell[] {
  const figures = [name, modules.length, weight, inode_footprint];
  if (storage !== undefined) return [...figures, placement ?? null, REASONS[storage.decision]];
  const earlier = modules.length > STEPS_SHOWN ? ["…"] : [];
  return [...figures, [...earlier, ...modules.slice(-STEPS_SHOWN)].join(", ")];
}

function budgetText({ document, policy }: MadePlan, request: ShardRequest): string | null {
  if (policy !== null) {
    const { assigned_inodes, spendable_inodes, awaiting_inodes } = policy.shared_budget;
    const awaiting = awaiting_inodes === 0 ? "" : `; ${awaiting_inodes} await admission`;
    return `${assigned_inodes} of ${spendable_inodes} spendable inodes assigned${awaiting}`;
  }
  if (document.max_concurrent_shards === null) return null;
  const atOnce = `${count(document.max_concurrent_shards, "shard")} at a time`;
  return `${atOnce}, in ${request.inodeQuota} inodes less a margin of ${request.inodeMargin}`;
}
