/** The plans whose phases have run here, read from their own files. */
import { access } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { z } from "zod";
import { DEFAULT_PLAN_WAIT_MS } from "../../api/defaults.js";
import type { InodeBudgetView, PhaseView, PlanView } from "../../api/plans.js";
import type { RunView } from "../../api/views.js";
import { stateOf, type Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import { PLAN_FILE } from "../../plans/format/folder.js";
import { BUDGETED_PLAN, stagesOf, type PlanPhase } from "../../plans/format/plan-file.js";
import { progressPath, STANDING } from "../../plans/format/standing.js";
import { sha256 } from "../../system/sha256.js";
import { resumeCommand } from "../../wording/plan.js";
import type { Context } from "../context.js";
import { runView, timeText } from "../views.js";
import {
  flagIn,
  jsonIn,
  phaseOf,
  PLAN_JOB_PREFIX,
  readPlanFile,
  type PhaseRef,
} from "./phase-run.js";

const LISTED_PLANS = 20;
const RUNS_PER_JOB = 1000;

/** The steps are not shown, and are most of a large plan. */
const PLAN = BUDGETED_PLAN.omit({ steps: true });

type Plan = z.infer<typeof PLAN>;
type Progress = Pick<PhaseView, "finished_steps" | "step">;
type PhaseRun = PhaseRef & { run: Run };

/** The latest plan at each path, the most recently submitted first. */
export async function listPlans({
  engine,
  store,
}: Pick<Context, "engine" | "store">): Promise<PlanView[]> {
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
    plans.push(await planView(newest, own, engine.state));
  }
  return plans;
}

async function planView(newest: PhaseRun, runs: PhaseRun[], state: State): Promise<PlanView> {
  const plan = await readPlan(newest);
  const known = {
    path: newest.planPath,
    sha256: newest.planSha256,
    submitted_at: timeText(newest.run.submittedAt),
  };
  if (typeof plan === "string") {
    const nothing = { max_concurrent_shards: null, budget: null, phases: [], resume_command: null };
    return { ...known, problem: plan, ...nothing };
  }
  const phases: PhaseView[] = [];
  for (const [index, stage] of stagesOf(plan).entries()) {
    for (const phase of stage) {
      const run = runs.find((one) => one.phase === phase.name)?.run;
      phases.push({
        ...phaseView(phase, index + 1, run && runView(run, state)),
        ...(await progressOf(phase, run, newest)),
      });
    }
  }
  return {
    ...known,
    problem: null,
    max_concurrent_shards: plan.max_concurrent_shards,
    budget: budgetOf(plan),
    phases,
    resume_command: phases.some(isStranded) ? resumeCommandOf(newest) : null,
  };
}

/** Whether a phase is unfinished, and has no run that could finish it. */
function isStranded({ run, steps, finished_steps: finished }: PhaseView): boolean {
  if (finished === steps) return false;
  return run === null ? finished !== null : run.state === "failed" || run.state === "cancelled";
}

function resumeCommandOf({ planPath, run: { argv, spec } }: PhaseRun): string {
  return resumeCommand({
    cwd: spec.settings.cwd,
    place: basename(planPath) === PLAN_FILE ? dirname(planPath) : planPath,
    command: flagIn(argv, "command"),
    hostProof: flagIn(argv, "host-proof"),
    executor: spec.settings.slurm && "slurm",
    wait: parseFloat(flagIn(argv, "wait") ?? String(DEFAULT_PLAN_WAIT_MS)),
  });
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

function phaseView(
  phase: PlanPhase,
  stage: number,
  run: RunView | undefined,
): Omit<PhaseView, keyof Progress> {
  return {
    name: phase.name,
    stage,
    steps: phase.modules.length,
    inode_footprint: phase.inode_footprint,
    placement: phase.placement ?? null,
    decision: phase.storage?.decision ?? null,
    run: run
      ? {
          id: run.id,
          state: run.state,
          paused_by_hand: run.paused_by_hand,
          started: run.attempts.length > 0,
        }
      : null,
  };
}

/** Under the command of the phase's own run, or else under that of the plan's latest. */
async function progressOf(
  phase: PlanPhase,
  run: Run | undefined,
  newest: PhaseRun,
): Promise<Progress> {
  const steps = phase.modules.length;
  if (run && stateOf(run) === "succeeded") return { finished_steps: steps, step: null };
  const folder = dirname(newest.planPath);
  const bytes = await readPlanFile(progressPath(folder, phase.name, "standing"));
  const told = STANDING.safeParse(jsonIn(bytes)).data;
  if (told === undefined) {
    const hasFinishedSome = await access(progressPath(folder, phase.name, "done")).then(
      () => true,
      () => false,
    );
    return { finished_steps: hasFinishedSome ? null : 0, step: null };
  }
  const command = flagIn((run ?? newest.run).argv, "command") ?? null;
  const isSameWork = told.plan_sha256 === newest.planSha256 && told.command === command;
  if (!isSameWork) return { finished_steps: 0, step: null };
  const hasBegun = run !== undefined && run.attempts.length > 0 && stateOf(run) !== "waiting";
  return { finished_steps: told.finished_steps, step: hasBegun ? told.step : null };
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
