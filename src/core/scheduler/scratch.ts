/**
 * Admission to a domain takes time, and only a worker can do it. So when the head of a lane would
 * otherwise start, its worker is asked for a ticket, and the lane's next run starts once it has one.
 */
import {
  scratchNeed,
  type AwaitedDomain,
  type ScratchAnswer,
  type ScratchNeed,
} from "../inodes/scratch.js";
import type { ScratchOrder } from "./attempt.js";
import { laneKey, queueIdOfLane } from "./lane-key.js";
import type { Run } from "./run.js";
import type { Ask, State } from "./state.js";
import { takesWork, type WorkerState } from "./worker.js";

export function scratchOrderOf(run: Run, ticket: number | null): ScratchOrder | undefined {
  const { scratch } = run.spec.settings;
  return scratch && { ...needOf(run), domains: scratch.domains, ticket };
}

/** One worker is asked at a time, or several might each reserve on a domain that they share. */
export function askWorker(state: State, run: Run, worker: WorkerState): void {
  if (currentAsk(state, run, worker) !== undefined) return;
  const key = laneKey(run);
  withdrawAsk(state, key, worker);
  const asks = state.scratch.byLane.get(key) ?? new Map<WorkerState, Ask>();
  if ([...asks.values()].some(({ answer }) => answer === null)) return;
  const ticket = (state.scratch.lastTicket += 1);
  state.scratch.byLane.set(key, asks.set(worker, { ...needOf(run), run, ticket, answer: null }));
  state.out.askScratch(worker.name, scratchOrderOf(run, ticket) as ScratchOrder);
}

export function scratchAnswered(
  state: State,
  workerName: string,
  ticket: number,
  answer: ScratchAnswer,
): void {
  const worker = state.workers.get(workerName);
  if (worker === undefined) return;
  for (const [key, asks] of state.scratch.byLane) {
    const ask = asks.get(worker);
    if (ask?.ticket !== ticket) continue;
    reviewHold(state, ask);
    ask.answer = answer;
    state.wakeups.workerChanged(worker);
    state.wakeups.headChanged(queueIdOfLane(key));
  }
}

/** Takes the ticket that a run starts with, and gives up what its lane asked of other workers. */
export function spendTicket(state: State, run: Run, worker: WorkerState): number | undefined {
  if (run.spec.settings.scratch === undefined) return undefined;
  const key = laneKey(run);
  const asks = state.scratch.byLane.get(key);
  const ticket = asks?.get(worker)?.ticket;
  asks?.delete(worker);
  for (const other of asks?.keys() ?? []) withdrawAsk(state, key, other);
  state.scratch.byLane.delete(key);
  return ticket;
}

export function withdrawAsk(state: State, key: string, worker: WorkerState): void {
  const asks = state.scratch.byLane.get(key);
  const ask = asks?.get(worker);
  if (asks === undefined || ask === undefined) return;
  reviewHold(state, ask);
  asks.delete(worker);
  if (asks.size === 0) state.scratch.byLane.delete(key);
  state.out.withdrawScratch(worker.name, ask.ticket);
  state.wakeups.headChanged(queueIdOfLane(key));
}

export function withdrawAsksOf(state: State, worker: WorkerState): void {
  for (const key of state.scratch.byLane.keys()) withdrawAsk(state, key, worker);
}

/** Gives up the asks that no run can use. */
export function tidyAsks(state: State): void {
  for (const [key, asks] of state.scratch.byLane) {
    for (const worker of asks.keys()) {
      if (!state.lanes.has(key) || !takesWork(worker)) withdrawAsk(state, key, worker);
    }
  }
}

export function needOf(run: Run): ScratchNeed {
  const { scratch, rules } = run.spec.settings;
  const lessons = rules.learn ? run.job.history.inodeLessons : undefined;
  return scratchNeed(scratch?.inodes ?? null, lessons ?? []);
}

/** An ask counts only while it is for what the job is known to need. */
export function currentAsk(state: State, run: Run, worker: WorkerState): Ask | undefined {
  const ask = state.scratch.byLane.get(laneKey(run))?.get(worker);
  const { wantInodes, leastInodes } = needOf(run);
  return ask?.wantInodes === wantInodes && ask.leastInodes === leastInodes ? ask : undefined;
}

export function awaitedBy({ answer }: Ask): AwaitedDomain[] {
  return (answer?.kind === "refused" && answer.awaited) || [];
}

/** An ask is about to change or go, so the runs that it held back are offered again. */
function reviewHold(state: State, ask: Ask): void {
  if (awaitedBy(ask).length > 0) state.wakeups.needsChanged();
}
