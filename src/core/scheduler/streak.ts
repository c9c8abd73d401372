/**
 * A run of a millisecond takes less time than the server needs to answer its end with the next
 * start. So such a run may have others lined up behind it, which take its room one after another.
 * They are out of their lane meanwhile, and become attempts when the worker says that they began.
 */
import { likelyMs } from "./demand.js";
import { fit, type Offer } from "./fit.js";
import { sizeOf, type Lane } from "./lanes.js";
import { beginAttempt, enqueue, withdraw } from "./lifecycle.js";
import type { Assignment, Run } from "./run.js";
import type { LinedUp, State } from "./state.js";

const BRIEF_RUN_MS = 5;
/** Other work that arrives waits about this long for the room. */
const STREAK_MS = 50;
const MOST_LINED_UP = 31;

/** Takes the runs that follow `leader` out of their lane. It must be called before that begins. */
export function lineUp(leader: Run, assignment: Assignment, offer: Offer): LinedUp[] {
  const { state, worker } = offer;
  if (!state.out.mayLineUp?.(leader, worker.name) || !canTakeTurns(leader, assignment)) return [];
  const lane = soleLane(offer);
  if (lane === null) return [];
  // Enough must be left for every other place, or one streak would make the batch's end late.
  const share = Math.min(lane.window.length, sizeOf(lane) / worker.room.capacity.cpus) / 2;
  let leftMs = STREAK_MS;
  const lined: LinedUp[] = [];
  for (const run of lane.window.slice(1, 1 + Math.min(MOST_LINED_UP, share))) {
    leftMs -= likelyMs(run) ?? Infinity;
    if (leftMs < 0 || run.spec !== leader.spec || !state.out.mayLineUp(run, worker.name)) break;
    const verdict = fit(run, offer);
    if (verdict.kind !== "now" || !canTakeTurns(run, verdict.assignment)) break;
    const { cpus, memoryMib } = verdict.assignment.grant;
    if (cpus > assignment.grant.cpus || memoryMib > assignment.grant.memoryMib) break;
    lined.push({ run, assignment: verdict.assignment });
  }
  for (const one of lined) {
    withdraw(state, one.run);
    state.linedUp.set(one.run.id, one);
  }
  return lined;
}

export function linedUpBegan(state: State, runId: number, now: number): void {
  const { run, assignment } = take(state, runId);
  run.stage = { kind: "assigned" };
  beginAttempt(state, run, assignment, now);
}

/** It has not begun, and will not. It goes back to its place in its lane. */
export function linedUpReturned(state: State, runId: number): void {
  enqueue(state, take(state, runId).run);
}

function take(state: State, runId: number): LinedUp {
  const one = state.linedUp.get(runId) as LinedUp;
  state.linedUp.delete(runId);
  return one;
}

/** Whether it is brief, and nothing need be decided or handed out at the moment of its start. */
function canTakeTurns(run: Run, { overlaps, gpuDevices }: Assignment): boolean {
  const { scratch, inScratch, parent } = run.spec.settings;
  if (overlaps || gpuDevices.length > 0 || run.slotPlaces || run.files?.creates) return false;
  if (scratch || inScratch || parent) return false;
  return run.batch?.maxFailures === null && (likelyMs(run) ?? Infinity) <= BRIEF_RUN_MS;
}

/** With a second lane, the next turn may be that one's. */
function soleLane({ state, worker }: Offer): Lane | null {
  let sole: Lane | null = null;
  for (const { id } of state.queues.queuesOf(worker)) {
    for (const lane of state.lanes.inQueue(id)) {
      if (sole !== null) return null;
      sole = lane;
    }
  }
  return sole;
}
