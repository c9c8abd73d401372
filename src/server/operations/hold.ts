/** Keeping waiting runs from starting, and letting them go again. */
import type { Changed, Selection } from "../../api/submission.js";
import { holdRun, releaseRun } from "../../core/scheduler/lifecycle.js";
import { hasEnded, isAssigned, stateOf, type Run, type Spec } from "../../core/scheduler/run.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { Store } from "../../store/store.js";
import type { Context } from "../context.js";
import { changeAll, stateWords, steeredBy, type Change } from "./steer.js";

type Parts = Pick<Context, "engine" | "store">;

const WAITING: RunQuery = { states: ["waiting"] };

export async function hold({ engine, store }: Parts, selection: Selection): Promise<Changed> {
  const heldSpec = specsWith(store, true);
  const change: Change = (run) => {
    if (stateOf(run) !== "waiting") return `it is ${stateWords(run)}`;
    if (isAssigned(run)) return "it has already gone to Slurm";
    holdRun(engine.state, run, heldSpec(run));
    return null;
  };
  return changeAll(engine, await steeredBy(store, selection), WAITING, change);
}

export async function release({ engine, store }: Parts, selection: Selection): Promise<Changed> {
  const freeSpec = specsWith(store, undefined);
  const change: Change = async (run) => {
    if (hasEnded(run)) return `it is ${stateWords(run)}`;
    if (!run.spec.settings.held) return "it is not held";
    const comesAfterOthers = await store.hasDependencies(run.id);
    releaseRun(engine.state, run, freeSpec(run), { comesAfterOthers });
    return null;
  };
  return changeAll(engine, await steeredBy(store, selection), WAITING, change);
}

/** Runs that share a spec share the new one, which is made once. */
function specsWith(store: Store, held: true | undefined): (run: Run) => Spec {
  const made = new Map<string, Spec>();
  return ({ spec: { id, settings, environment } }) => {
    const spec = made.get(id) ?? store.catalog.newSpec({ ...settings, held }, environment);
    made.set(id, spec);
    return spec;
  };
}
