import { OWN_FAILURE } from "./conclude.js";
import { describeObstacle } from "./describe.js";
import { considerHolding, fit, headsFor, offerOf, type Obstacle, type Offer } from "./fit.js";
import type { Sieve } from "./heads.js";
import { queueIdOf } from "./lane-key.js";
import { beginAttempt, endRun, haltMessage } from "./lifecycle.js";
import { cancelRun } from "./steering.js";
import { ancestorsOf, lenderOf, occupancyOf } from "./occupancy.js";
import { reserve } from "./reservation.js";
import { isHalted, labelsOf, type Run } from "./run.js";
import { attendToScratch } from "./scratch-wait.js";
import { spendTicket, tidyAsks } from "./scratch.js";
import { sieveFor } from "./sieve.js";
import { releaseHold, type State } from "./state.js";
import { lineUp } from "./streak.js";
import { isParent, takesWork, type Running, type WorkerState } from "./worker.js";

/**
 * Starts every run that can start. It looks only at workers to which something has happened, and
 * at queues with a new head. It stops early when a lane must first be refilled.
 */
export function dispatch(state: State, now: number): void {
  const { wakeups } = state;
  tidyAsks(state);
  while (wakeups.isAnyDue) {
    const served = new Set<WorkerState>();
    for (const worker of wakeups.dueWorkers()) {
      if (!serve(state, worker, now)) return;
      served.add(worker);
    }
    for (const id of wakeups.dueQueues()) {
      if (!serveQueue(state, id, served, now)) return;
      wakeups.queueServed(id);
    }
    tidyAsks(state);
  }
}

/** Offers a queue's new head to the workers with room that have not just seen it. */
function serveQueue(state: State, id: string, served: Set<WorkerState>, now: number): boolean {
  const workers = state.queues.get(id)?.workers ?? new Set();
  for (const worker of state.wakeups.withRoom(workers)) {
    if (!state.lanes.hasLanes(id)) break;
    if (!served.has(worker) && !serve(state, worker, now)) return false;
  }
  return true;
}

/** Offers a worker to the head of each of its lanes, in order. False if it could not finish. */
function serve(state: State, worker: WorkerState, now: number): boolean {
  const offer = offerOf(state, worker, now);
  const lending = [...worker.running.values()].some(isParent);
  const hasRoom = (): boolean => takesWork(worker) && (offer.occupancy.free.cpus > 0 || lending);
  const blockedChildren: [Run, Obstacle][] = [];
  // A start moves its batch back in line, and so the batch's other heads come round again.
  const refused = new Set<Run>();
  // Most passes fill the worker and refuse nothing, and so need no sieve.
  let sieve: Sieve | null = null;

  for (const run of hasRoom() ? headsFor(offer, () => sieve) : []) {
    if (state.lanes.starved || !hasRoom()) break;
    if (refused.has(run)) continue;
    const obstacle = offerTo(run, offer);
    if (obstacle === null) continue;
    refused.add(run);
    sieve ??= sieveFor(offer);
    if (obstacle.kind === "no_room" && lenderOf(run, worker)) blockedChildren.push([run, obstacle]);
  }
  if (state.lanes.starved) return false;
  breakDeadlock(offer, blockedChildren);

  // A worker that filled up before the pass reached a blocked run stays held as it was.
  if (hasRoom() || offer.reservation !== null) hold(state, worker, offer.reservation?.run);
  state.wakeups.workerServed(worker, hasRoom());
  return true;
}

/** Starts or ends the run, or returns what it waits for. */
function offerTo(run: Run, offer: Offer): Obstacle | null {
  const { state, worker, now } = offer;
  if (run.batch !== null && isHalted(run.batch)) {
    cancelRun(state, run, { message: haltMessage(run.batch), graceMs: null }, now);
    return null;
  }
  const verdict = fit(run, offer);
  if (verdict.kind === "now") {
    verdict.assignment.scratchTicket = spendTicket(state, run, worker);
    const linedUp = lineUp(run, verdict.assignment, offer);
    state.out.start(run, beginAttempt(state, run, verdict.assignment, now), linedUp);
    offer.occupancy = occupancyOf(worker);
    const held = offer.reservation;
    if (held !== null) offer.reservation = reserve(held.run, held.need, worker, offer.occupancy);
    return null;
  }
  if (verdict.kind === "ancestors" && hasOneWorker(state, run)) {
    refuse(offer, run, describeObstacle(verdict, worker.name));
    return null;
  }
  const hopeless = attendToScratch(state, run, worker, verdict);
  if (hopeless !== null) {
    refuse(offer, run, hopeless);
    return null;
  }
  if (verdict.kind === "job_cap") state.wakeups.capReached(run.job.id, queueIdOf(run));
  considerHolding(run, verdict, offer);
  return verdict;
}

function hold(state: State, worker: WorkerState, run: Run | undefined): void {
  if (worker.heldFor === (run?.id ?? null)) return;
  if (worker.heldFor !== null) {
    state.lanes.refresh(worker.heldFor);
    releaseHold(state, worker.heldFor);
  }
  if (run?.stage.kind !== "ready") return;
  worker.heldFor = run.id;
  state.holds.set(run.id, worker);
}

/** When every attempt waits for a child that has no room, none will end. The youngest child fails. */
function breakDeadlock(offer: Offer, blocked: [Run, Obstacle][]): void {
  const { state, worker } = offer;
  const stuck = blocked.filter(([run]) => hasOneWorker(state, run));
  const youngest = stuck.at(-1);
  const waiting = new Set<Running>(stuck.flatMap(([run]) => ancestorsOf(run, worker)));
  if (youngest === undefined || waiting.size < worker.running.size) return;
  const [run, obstacle] = youngest;
  const cause = "every run there is waiting for a run of its own, so none will end";
  refuse(offer, run, `${describeObstacle(obstacle, worker.name)}, and ${cause}`);
}

function hasOneWorker(state: State, run: Run): boolean {
  return state.queues.workersWith(labelsOf(run)).size === 1;
}

function refuse({ state, now }: Offer, run: Run, message: string): void {
  endRun(state, run, { state: "failed", exitCode: OWN_FAILURE, message }, now);
}
