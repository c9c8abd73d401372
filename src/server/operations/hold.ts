/** Pausing runs by hand, and letting them go again. A waiting run is held, and a running one frozen. */
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Changed, PauseRequest, Steering } from "../../api/submission.js";
import { holdRun, releaseRun } from "../../core/scheduler/steering.js";
import { hasEnded, isAssigned, stateOf, type Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import { kindOf } from "../../core/scheduler/worker-kind.js";
import type { Running } from "../../core/scheduler/worker.js";
import { OPEN_STATES } from "../../core/states.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { ClientPause } from "../../store/schema.js";
import type { Context } from "../context.js";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../refusal.js";
import { changeAll, newSpecs, stateWords, steeredBy, type Change } from "./steer.js";

type Parts = Pick<Context, "engine" | "store">;

const WAITING: RunQuery = { states: ["waiting"] };
/** A worker that takes longer still obeys, but the caller does not wait for it. */
const CONFIRM = { everyMs: 10, tries: 300 };

const REFUSED =
  "it runs script, su or runuser, which would hang, or it was begun by a snug from before 0.5";

export async function hold({ engine, store }: Parts, steering: Steering): Promise<Changed> {
  const heldSpec = newSpecs(store, (settings) => ({ ...settings, held: true }));
  const change: Change = (run) => {
    if (stateOf(run) !== "waiting") return `it is ${stateWords(run)}`;
    const why = whyUnpausable(engine.state, run);
    if (why === null) holdRun(engine.state, run, heldSpec(run));
    return why;
  };
  return changeAll(engine, await steeredBy(store, steering), WAITING, change);
}

export async function release(parts: Parts, steering: Steering): Promise<Changed> {
  const queries = await steeredBy(parts.store, steering);
  return changeAll(parts.engine, queries, WAITING, releasing(parts, "held"));
}

/** Every run that goes on in spite of it is reported as skipped, even if it was not named. */
export async function pauseRuns(parts: Parts, request: PauseRequest): Promise<Changed> {
  const { engine, store } = parts;
  const { state } = engine;
  const held = request.by_client ? "client" : true;
  const clientPause = request.by_client ? clientPauseOf(request) : null;
  const heldSpec = newSpecs(store, (settings) => ({ ...settings, held }));
  const reasons = new Map<number, string>();
  const frozen: Running[] = [];

  const change: Change = (run) => {
    if (hasEnded(run)) return `it is ${stateWords(run)}`;
    if (run.stage.kind === "cancelling") return "it is being cancelled";
    if ([true, held].includes(run.spec.settings.held ?? false)) return "it is paused already";
    const why = whyUnpausable(state, run);
    if (why !== null) {
      reasons.set(run.id, why);
      return why;
    }
    if (clientPause !== null) noteClientPause(engine, clientPause);
    holdRun(state, run, heldSpec(run));
    const running = state.running.get(run.id);
    if (running !== undefined) frozen.push(running);
    return null;
  };
  // Newest first, or the CPUs that one page frees would start the runs of the next.
  const scope = { states: OPEN_STATES, newestFirst: true };
  const { changed, skipped } = await changeAll(
    engine,
    await steeredBy(store, request),
    scope,
    change,
  );

  await confirmed(state, frozen, ({ sample }) => sample?.freeze !== undefined);
  const refused = frozen.flatMap(({ run, sample }) => (sample?.freeze === "refused" ? run.id : []));
  if (refused.length > 0) await resumeRuns(parts, { runs: refused });
  for (const id of refused) reasons.set(id, REFUSED);
  // Ctrl-Z needs no word on a run that was standing still or ending anyway.
  for (const { id, why } of request.by_client ? [] : skipped) reasons.set(id, why);
  return {
    changed: changed - refused.length,
    skipped: [...reasons].map(([id, why]) => ({ id, why })).sort((a, b) => a.id - b.id),
  };
}

export async function resumeRuns(parts: Parts, request: PauseRequest): Promise<Changed> {
  const { engine, store } = parts;
  const letGo = releasing(parts, "paused");
  const thawed: Running[] = [];
  const change: Change = async (run) => {
    if (request.by_client && run.spec.settings.held === true) return "its client did not pause it";
    const why = await letGo(run);
    const running = engine.state.running.get(run.id);
    if (why === null && running !== undefined) thawed.push(running);
    return why;
  };
  const result = await changeAll(
    engine,
    await steeredBy(store, request),
    { states: OPEN_STATES },
    change,
  );
  await confirmed(engine.state, thawed, ({ sample }) => sample?.freeze === undefined);
  return result;
}

function releasing({ engine, store }: Parts, word: "held" | "paused"): Change {
  const freeSpec = newSpecs(store, (settings) => ({ ...settings, held: undefined }));
  return async (run) => {
    if (hasEnded(run)) return `it is ${stateWords(run)}`;
    if (!run.spec.settings.held) return `it is not ${word}`;
    const comesAfterOthers = await store.hasDependencies(run.id);
    releaseRun(engine.state, run, freeSpec(run), { comesAfterOthers });
    return null;
  };
}

function whyUnpausable(state: State, run: Run): string | null {
  const worker = state.running.get(run.id)?.worker;
  if (worker === undefined || worker.room.canFreeze) return null;
  if (isAssigned(run)) return "it has already gone to Slurm";
  if (kindOf(worker.room).ownQueue) return "it runs as a Slurm job, whose time limit would go on";
  return `${worker.name} cannot freeze a run, which takes Linux and snug 0.6 or later`;
}

/** Waits until each of these attempts has ended, or its worker has obeyed or is away. */
async function confirmed(
  state: State,
  attempts: Running[],
  hasObeyed: (running: Running) => boolean,
): Promise<void> {
  const isAwaited = (running: Running): boolean =>
    state.running.get(running.run.id) === running &&
    running.worker.awaySince === null &&
    !hasObeyed(running);
  for (let tries = 0; tries < CONFIRM.tries && attempts.some(isAwaited); tries++)
    await sleep(CONFIRM.everyMs);
}

function clientPauseOf({ runs = [], batches = [], ranges, all }: Steering): ClientPause {
  const [id, ...others] = [...runs, ...batches];
  if (id === undefined || others.length > 0 || ranges || all)
    throw new Refusal("invalid", "by_client takes one run or one batch");
  return runs.length > 0 ? { runs: [id] } : { batches: [id] };
}

/** It is stored with the first of the runs, so that no restart leaves them paused for good. */
function noteClientPause(engine: Engine, pause: ClientPause): void {
  const { clientPauses } = engine.meta;
  if (!clientPauses.some((other) => isDeepStrictEqual(other, pause)))
    engine.setMeta({ clientPauses: [...clientPauses, pause] });
}
