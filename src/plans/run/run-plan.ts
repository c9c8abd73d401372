/** `snug plan run`: submits what is left of a plan, and follows it to its end. */
import { statSync } from "node:fs";
import { join } from "node:path";
import type { PhaseView } from "../../api/plans.js";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { count } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { attach } from "../../shell/follow/attach.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { tableLines, titled } from "../../shell/output/table.js";
import { currentConfig } from "../../shell/project.js";
import { phaseStateText, PLAN_UNFINISHED, resumeCommand, stepsText } from "../../wording/plan.js";
import { checkCopies, checkLists } from "../exec/check-plan.js";
import { PLAN_FILE } from "../format/folder.js";
import { stagesOf, type PlanPhase } from "../format/plan-file.js";
import { readInput } from "../inputs/input-file.js";
import { PhaseProgress, refuseIfRunning } from "../progress.js";
import { openPlan, tasksOf, type OpenPlan, type Task } from "../tasks.js";
import { followPhases } from "./follow-phases.js";
import { stageSubmissions, type ExecFlags } from "./phase-job.js";
import { submitPhases, type PhaseSubmission } from "./submit-phases.js";

export interface PlanRunOptions extends ExecFlags {
  restart?: boolean;
  detach?: boolean;
  json?: boolean;
}

interface Tracked {
  phase: PlanPhase;
  tasks: Task[];
  progress: PhaseProgress;
}

/** Returns the exit status. */
export async function runPlan(place: string, options: PlanRunOptions): Promise<number> {
  const plan = planAt(place);
  const stages = stagesOf(plan.document).map((phases) =>
    phases.map((phase) => track(plan, phase, options.command ?? null)),
  );
  const all = stages.flat();
  if (options.restart) {
    await refuseIfRunning(plan.folder);
    for (const { progress } of all) await progress.forget();
  }
  const finished = await Promise.all(all.map(finishedSteps));
  const unfinished = all.filter(({ tasks }, index) => finished[index] !== tasks.length);
  const doneSteps = sum(finished);
  if (unfinished.length === 0) {
    say("every step is finished; --restart builds them again");
    return report(plan, all, new Map(), new Map(), options);
  }
  if (doneSteps > 0) say(`resuming after ${count(doneSteps, "finished step")}`);

  const client = connect();
  const left = stages.map((stage) => stage.filter((tracked) => unfinished.includes(tracked)));
  const submissions = await submissionsOf(client, plan, left, options);
  if (options.detach) {
    await report(plan, all, await submitPhases(client, submissions), new Map(), options);
    return 0;
  }
  return attach(client, {
    goesOnWhileStopped: true,
    async submit() {
      const runs = await submitPhases(client, submissions);
      const ids = [...runs.values()];
      return { id: String(ids[0]), name: "the plan", selection: { runs: ids }, runs };
    },
    async follow({ runs }) {
      const ended = await followPhases(client, {
        runs,
        totalSteps: sum(all.map(({ tasks }) => tasks.length)),
        countFinishedSteps: async () => sum(await Promise.all(all.map(finishedSteps))),
      });
      const status = await report(plan, all, runs, ended, options);
      if (status !== 0) say(`${PLAN_UNFINISHED}: ${resumeCommand({ ...options, place })}`);
      return status;
    },
  });
}

function planAt(place: string): OpenPlan {
  const isFolder = statSync(place, { throwIfNoEntry: false })?.isDirectory() ?? false;
  return openPlan(readInput(isFolder ? join(place, PLAN_FILE) : place));
}

/** Each phase checks its lists again when it starts, but a fault found now wastes no queue time. */
function track(plan: OpenPlan, phase: PlanPhase, template: string | null): Tracked {
  checkLists(plan, phase, null);
  const tasks = tasksOf(plan, phase, template);
  checkCopies(tasks);
  return { phase, tasks, progress: new PhaseProgress(plan.folder, phase.name) };
}

async function finishedSteps({ tasks, progress }: Tracked): Promise<number> {
  const keys = await progress.finishedKeys();
  return tasks.filter(({ key }) => keys.has(key)).length;
}

async function submissionsOf(
  client: Client,
  plan: OpenPlan,
  stages: Tracked[][],
  flags: ExecFlags,
): Promise<PhaseSubmission[][]> {
  const config = await currentConfig();
  const submissions: PhaseSubmission[][] = [];
  for (const stage of stages) {
    const phases = stage.map(({ phase }) => phase);
    submissions.push(await stageSubmissions(client, plan, phases, flags, config));
  }
  return submissions;
}

/** Prints how each phase stands, and returns 0 if all have succeeded. */
async function report(
  plan: OpenPlan,
  all: Tracked[],
  runs: Map<string, number>,
  ended: Map<number, RunView>,
  options: PlanRunOptions,
): Promise<number> {
  const unended = options.detach ? "submitted" : "not started";
  const phases = await Promise.all(
    all.map(async (tracked) => {
      const run = runs.get(tracked.phase.name) ?? null;
      return {
        phase: tracked.phase.name,
        run,
        state: run === null ? "succeeded" : (ended.get(run)?.state ?? unended),
        steps: tracked.tasks.length,
        finished_steps: await finishedSteps(tracked),
      };
    }),
  );
  const columns = titled("PHASE", "RUN", "STATE", "STEPS");
  const rows = phases.map((row) => {
    const run = row.run === null ? null : runOfPhase(row.run, ended);
    const state = row.state === "submitted" ? row.state : phaseStateText({ ...row, run });
    return [row.phase, row.run, state, stepsText(row)];
  });
  if (options.json) printJson({ plan: plan.path, plan_sha256: plan.sha256, phases });
  else printLines(tableLines(columns, rows));
  return phases.every(({ state }) => state === "succeeded") ? 0 : 1;
}

/** A run that was not seen to end stood behind a failure, and has been cancelled. */
function runOfPhase(id: number, ended: Map<number, RunView>): PhaseView["run"] {
  const { state = "cancelled", attempts = [] } = ended.get(id) ?? {};
  return { id, state, paused_by_hand: false, started: attempts.length > 0 };
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}
