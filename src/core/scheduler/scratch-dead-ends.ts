/** Tells when waiting can never get a run its scratch. */
import type { ScratchAnswer } from "../inodes/scratch.js";
import { declaredNeed } from "./largest.js";
import { ancestorsOf } from "./occupancy.js";
import { covers } from "./resources.js";
import { labelsOf, type Run } from "./run.js";
import { currentAsk } from "./scratch.js";
import type { State, WorkerState } from "./state.js";

export function isRefusedByAll(state: State, run: Run): boolean {
  return answersTo(state, run).every((answer) => answer?.kind === "never");
}

/**
 * Whether all the holders in its way may be attempts on this worker that will never end, because
 * they wait for it or for other children that are refused too.
 */
export function isDeadlocked(state: State, run: Run, worker: WorkerState): boolean {
  if (holdersAbove([run], worker) === 0) return false;
  return [[run], refusedChildren(state, worker)].some((children) => {
    const stuck = holdersAbove(children, worker);
    const answers = children.flatMap((child) => answersTo(state, child));
    return answers.every((answer) => answer?.kind === "never" || isShortBeside(answer, stuck));
  });
}

/** From each worker that could take the run. One that is too small is never asked. */
function answersTo(state: State, run: Run): (ScratchAnswer | null)[] {
  const need = declaredNeed(run.spec.settings);
  return [...state.queues.workersWith(labelsOf(run))]
    .filter((worker) => covers(worker.room.capacity, need))
    .map((worker) => currentAsk(state, run, worker)?.answer ?? null);
}

/** How many attempts with scratch wait for these runs. */
function holdersAbove(children: Run[], worker: WorkerState): number {
  const ancestors = children.flatMap((child) => ancestorsOf(child, worker));
  return new Set(ancestors.filter(({ run }) => run.spec.settings.scratch)).size;
}

function refusedChildren(state: State, worker: WorkerState): Run[] {
  return [...state.scratch.byLane.values()]
    .flatMap((asks) => asks.get(worker) ?? [])
    .filter(({ answer, run }) => answer?.kind === "refused" && state.lanes.find(run.id))
    .map(({ run }) => run)
    .filter((run) => holdersAbove([run], worker) > 0);
}

/** Whether it is a refusal in which some holders had a part, and no more than this many. */
function isShortBeside(answer: ScratchAnswer | null, mostHolders: number): boolean {
  if (answer?.kind !== "refused") return false;
  let holders = 0;
  for (const { verdict } of answer.refusals) {
    if (verdict.kind === "unknown") return false;
    holders += verdict.holders + verdict.writers;
  }
  return holders > 0 && holders <= mostHolders;
}
