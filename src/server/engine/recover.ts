/** Brings the store and the claims on disk into agreement when a server starts. */
import { demandOf } from "../../core/scheduler/demand.js";
import { endQuarantine, restoreWorker, workerJoined } from "../../core/scheduler/fleet.js";
import { beginAttempt, runningAttempt, track } from "../../core/scheduler/lifecycle.js";
import {
  awaitsFirstAttempt,
  stateOf,
  type Assignment,
  type Attempt,
} from "../../core/scheduler/run.js";
import { kindOf } from "../../core/scheduler/worker-kind.js";
import { largestAlone, type WorkerRecord, type WorkerState } from "../../core/scheduler/worker.js";
import type { Adopted } from "../../runner/launch.js";
import { bootId } from "../../system/process-identity.js";
import type { Context } from "../context.js";
import type { LocalWorker } from "../launch/local-worker.js";
import { setAsideUnrecorded } from "../logs/unrecorded.js";
import { loseWorker, resumeAttempts } from "./unreported.js";

type Parts = Pick<Context, "home" | "engine" | "store" | "local" | "homeId" | "log">;
type WithWorker = Parts & { local: LocalWorker };

/** It must be the engine's first step. `wasBehind` says that the store is older than the home. */
export async function recover(parts: Parts, wasBehind: boolean): Promise<void> {
  const { engine, store, local } = parts;
  const claims = local?.runner.adopt() ?? [];
  const records = await store.workers();
  if (wasBehind) {
    parts.log.warn("the database is older than its home; run ids go on after the home's last");
    // As after a reboot, an attempt that has no claim may have run all the same.
    for (const record of records) {
      record.identity.boot = null;
      engine.state.out.workerChanged(record.name);
    }
  }
  const before = records.find((record) => isOwn(record, parts.homeId));
  const rebooted = bootId() === null || bootId() !== before?.identity.boot;

  // The host may have had another name, but it was this home's own worker.
  const formerName = local !== null && before?.name !== local.name ? before?.name : undefined;
  const kept = records.filter(({ name }) => name !== formerName);
  const own = await restoreFleet(parts, kept);
  if (formerName !== undefined) engine.state.out.workerChanged(formerName);
  for (const { lane, runs } of await store.laneSizes()) engine.state.lanes.open(lane, runs);
  await restoreAttempts(parts, records, formerName);

  if (local !== null && own !== null) await resumeOwn({ ...parts, local }, own, claims, rebooted);
  else if (before !== undefined) await retire(parts, before.name, rebooted);
  if (wasBehind) await setAsideUnrecorded(parts);
  await engine.unblock(await store.unblocked());
  engine.setMeta({ cleared: [] });
}

/** Another home's embedded worker is like any that is away: its attempts last as its lease does. */
function isOwn(record: WorkerRecord, homeId: string | null): boolean {
  return record.embedded && record.identity.home === homeId;
}

/** Other workers are away until they connect again. Returns the embedded one. */
async function restoreFleet(
  { engine, store, local }: Parts,
  records: WorkerRecord[],
): Promise<WorkerState | null> {
  const { state } = engine;
  for (const record of records) {
    restoreWorker(state, { ...record, awaySince: record.awaySince ?? Date.now() });
  }
  const own = local && workerJoined(state, local.facts());
  if (own !== null) endQuarantine(state, own);
  for (const { labels, validUntil } of await store.queues()) state.queues.add(labels, validUntil);
  return own;
}

/** An attempt that waits in its worker's own queue has not begun, so its run is stored as waiting. */
async function restoreAttempts(
  { engine: { state }, store, local }: Parts,
  records: WorkerRecord[],
  formerName: string | undefined,
): Promise<void> {
  const mayHaveAssigned = records.some(({ room }) => kindOf(room).ownQueue);
  const assigned = mayHaveAssigned
    ? await store.runs({ states: ["waiting"], attemptOpen: true })
    : [];
  for (const run of [...(await store.runs({ states: ["running"] })), ...assigned]) {
    const attempt = run.attempts.at(-1) as Attempt;
    if (local !== null && attempt.worker === formerName) {
      attempt.worker = local.name;
      state.out.attemptChanged(attempt);
    }
    track(state, run, attempt).hasChildren = true;
  }
}

async function resumeOwn(
  parts: WithWorker,
  own: WorkerState,
  claims: Adopted[],
  rebooted: boolean,
): Promise<void> {
  await adoptUncommitted(parts, claims);
  if (rebooted) await assumeClearedBegan(parts, own);
  resumeAttempts(parts, own, { held: claims.map(({ id }) => id), rebooted });
}

/** This home had a worker, and now runs without one. */
async function retire(parts: Parts, name: string, rebooted: boolean): Promise<void> {
  const worker = parts.engine.state.workers.get(name) as WorkerState;
  if (rebooted) await assumeClearedBegan(parts, worker);
  loseWorker(parts, worker);
}

/** A claim that the store does not know is of a run that had a head start, or is left over. */
async function adoptUncommitted({ engine, local }: WithWorker, claims: Adopted[]): Promise<void> {
  for (const claim of claims) {
    // A damaged claim has no note. If its command could have begun, its run was cleared.
    if (runningAttempt(engine.state, claim.id) || claim.note === "") continue;
    const [run] = await engine.currentRuns({ ids: [claim.id.run] });
    if (run && stateOf(run) === "waiting" && claim.id.number === run.attempts.length + 1) {
      const assignment = { ...(JSON.parse(claim.note) as Assignment), worker: local.name };
      beginAttempt(engine.state, run, assignment, claim.startedAt);
    } else {
      local.stop(claim.id, 0);
    }
  }
}

/** Claims are not synced, so after a power loss any cleared run may have begun without a trace. */
async function assumeClearedBegan({ engine, store }: Parts, own: WorkerState): Promise<void> {
  for (const run of await store.runsById(engine.meta.cleared)) {
    if (!awaitsFirstAttempt(run) || engine.state.running.has(run.id)) continue;
    const { need, source, learnedRuns } = demandOf(run, own.room, largestAlone(own), null);
    const assignment = { worker: own.name, grant: need, gpuDevices: [], source, learnedRuns };
    beginAttempt(engine.state, run, assignment, Date.now());
  }
}
