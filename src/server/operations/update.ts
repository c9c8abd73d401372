/** Changing the settings of runs that wait. */
import type { Changed, UpdateRequest } from "../../api/submission.js";
import { firstChoice } from "../../core/scheduler/deadlines.js";
import { changeChoice } from "../../core/scheduler/lifecycle.js";
import { changeSpec, updateRun } from "../../core/scheduler/steering.js";
import { hasEnded, isAssigned, stateOf, type Run } from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import { OPEN_STATES } from "../../core/states.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";
import { declare } from "../submit/submit.js";
import {
  changeAll,
  newSpecs,
  refuseIfNever,
  resized,
  stateWords,
  steeredBy,
  type Change,
} from "./steer.js";

export async function update(
  { engine, store }: Pick<Context, "engine" | "store">,
  request: UpdateRequest,
): Promise<Changed> {
  const { options = {}, at_once: atOnce } = request;
  if ([...Object.values(options), atOnce].every((value) => value === undefined)) {
    throw new Refusal("invalid", "there is nothing to change; give options or at_once");
  }
  const reordered = (settings: Settings): Settings => ({
    ...settings,
    priority: options.priority ?? settings.priority,
    ...(atOnce !== undefined && { atOnce: atOnce || undefined, maxRunning: atOnce || null }),
  });
  const specFor = newSpecs(store, (settings) => reordered(resized(settings, options)));
  const specForRerun = newSpecs(store, reordered);
  const batches = new Set(request.batches);
  const isResized = options.cpus !== undefined || options.memory !== undefined;

  const check: Change = (run) => {
    if (whyNot(run) === null) refuseIfNever(engine.state, run, specFor(run).settings, "changed");
    return null;
  };
  const change: Change = (run) => {
    const why = whyNot(run);
    // Should a run of the batch have to start again, it must not do so under the old -j or priority.
    if (why !== null && batches.has(run.batch?.id ?? 0) && !hasEnded(run)) {
      changeSpec(engine.state, run, specForRerun(run));
    }
    if (why !== null) return why;
    updateRun(engine.state, run, specFor(run));
    if (isResized) {
      const choice = firstChoice(engine.state, run.spec.settings) ?? run.choice;
      if (choice !== run.choice) changeChoice(engine.state, run, choice);
      declare(engine.state, run.job, run.spec.settings.rules);
      engine.saveJob(run.job);
    }
    return null;
  };
  const queries = await steeredBy(store, request);
  // Every run is checked before any is changed, so that a refusal leaves them all as they were.
  if (isResized) await changeAll(engine, queries, { states: ["waiting"] }, check);
  return changeAll(engine, queries, { states: OPEN_STATES }, change);
}

function whyNot(run: Run): string | null {
  if (stateOf(run) !== "waiting") return `it is ${stateWords(run)}`;
  return isAssigned(run) ? "it has already gone to Slurm" : null;
}
