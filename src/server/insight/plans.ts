/** The plans whose phases have run here, read from their own files. */
import type { z } from "zod";
import type { InodeBudgetView, PhaseView, PlanView } from "../../api/plans.js";
import { stateOf, type Run } from "../../core/scheduler/run.js";
import { BUDGETED_PLAN, stagesOf, type PlanPhase } from "../../plans/format/plan-file.js";
import { sha256 } from "../../system/sha256.js";
import type { Context } from "../context.js";
import { timeText } from "../views.js";
import { jsonIn, phaseOf, PLAN_JOB_PREFIX, readPlanFile, type PhaseRef } from "./phase-run.js";

const LISTED_PLANS = 20;
const RUNS_PER_JOB = 1000;

/** The steps are not shown, and are most of a large plan. */
const PLAN = BUDGETED_PLAN.omit({ steps: true });

type Plan = z.infer<typeof PLAN>;
type PhaseRun = PhaseRef & { run: Run };

/** The latest plan at each path, the most recently submitted first. */
export async function listPlans({ store }: Pick<Context, "store">): Promise<PlanView[]> {
  const runs: PhaseRun[] = [];
  for (const jobId of await store.finder.jobIdsStartingWith(PLAN_JOB_PREFIX)) {
    const { ids } = await store.finder.page({ jobId, limit: RUNS_PER_JOB, scan: RUNS_PER_JOB });
    for (const run of await store.runsById(ids)) {
      const phase = phaseOf(run);
      if (phase !== null) runs.push({ ...phase, run });
    }
  }
  runs.sort((a, b) => b.run.id - a.run.id);
  const latest = new Map<string, PhaseRun>();
  for (const run of runs) if (!latest.has(run.planPath)) latest.set(run.planPath, run);

  const plans: PlanView[] = [];
  for (const newest of [...latest.values()].slice(0, LISTED_PLANS)) {
    const own = runs.filter(
      ({ planPath, planSha256 }) =>
        planPath === newest.planPath && planSha256 === newest.planSha256,
    );
    plans.push(await planView(newest, own));
  }
  return plans;
}

async function planView(newest: PhaseRun, runs: PhaseRun[]): Promise<PlanView> {
  const plan = await readPlan(newest);
  const known = {
    path: newest.planPath,
    sha256: newest.planSha256,
    submitted_at: timeText(newest.run.submittedAt),
  };
  if (typeof plan === "string") {
    return { ...known, problem: plan, max_concurrent_shards: null, budget: null, phases: [] };
  }
  const phases = stagesOf(plan).flatMap((stage, index) =>
    stage.map((phase) => phaseView(phase, index + 1, runs)),
  );
  const { max_concurrent_shards } = plan;
  return { ...known, problem: null, max_concurrent_shards, budget: budgetOf(plan), phases };
}

/** The plan, or why it cannot be shown. */
async function readPlan({ planPath, planSha256 }: PhaseRef): Promise<Plan | string> {
  const bytes = await readPlanFile(planPath);
  if (bytes === null) return "the server cannot read this plan's file";
  if (sha256(bytes) !== planSha256) {
    return "another plan has replaced the one that ran; `snug plan run` starts it";
  }
  return PLAN.safeParse(jsonIn(bytes)).data ?? "this snug cannot read that plan's format";
}

function phaseView(phase: PlanPhase, stage: number, runs: PhaseRun[]): PhaseView {
  const run = runs.find((one) => one.phase === phase.name)?.run;
  return {
    name: phase.name,
    stage,
    steps: phase.modules.length,
    inode_footprint: phase.inode_footprint,
    placement: phase.placement ?? null,
    decision: phase.storage?.decision ?? null,
    run: run ? { id: run.id, state: stateOf(run) } : null,
  };
}

function budgetOf(plan: Plan): InodeBudgetView | null {
  if (plan.storage_policy) {
    const { available_inodes, reserved_inodes, margin_inodes, assigned_inodes } =
      plan.storage_policy.shared_budget;
    return { available_inodes, reserved_inodes, margin_inodes, planned_inodes: assigned_inodes };
  }
  if (plan.inode_budget === null) return null;
  const shards = plan.shards.map((shard) => shard.inode_footprint).sort((a, b) => b - a);
  const together = shards.slice(0, plan.max_concurrent_shards ?? undefined);
  return {
    available_inodes: plan.inode_budget.quota_inodes,
    reserved_inodes: 0,
    margin_inodes: plan.inode_budget.margin_inodes,
    planned_inodes: Math.max(
      plan.cpu_prerequisites?.inode_footprint ?? 0,
      plan.prelude?.inode_footprint ?? 0,
      together.reduce((sum, inodes) => sum + inodes, 0),
    ),
  };
}
