/** What dispatch does for a run that waits for scratch, and when such a wait is hopeless. */
import { describeRefusals, type ScratchAnswer } from "../inodes/scratch.js";
import type { Obstacle } from "./fit.js";
import { laneKey } from "./lane-key.js";
import { ancestorsOf } from "./occupancy.js";
import { covers, declaredNeed } from "./resources.js";
import { labelsOf, type Run } from "./run.js";
import { askWorker, currentAsk, withdrawAsk } from "./scratch.js";
import type { State } from "./state.js";
import type { WorkerState } from "./worker.js";

/** Does what an obstacle calls for. Returns why the run must fail, if it could never start. */
export function attendToScratch(
  state: State,
  run: Run,
  worker: WorkerState,
  obstacle: Obstacle,
): string | null {
  if (run.spec.settings.scratch === undefined) return null;
  const asked = currentAsk(state, run, worker);
  if (asked !== undefined) asked.run = run;
  switch (obstacle.kind) {
    case "scratch_asked":
      askWorker(state, run, worker);
      return null;
    case "too_many_inodes":
      return isRefusedByAll(state, run) ? obstacle.message : null;
    case "no_inodes":
      if (!isDeadlocked(state, run, worker)) return null;
      return `its scratch cannot fit beside the runs that wait for it: ${describeRefusals(obstacle.domains)}`;
    case "no_room":
    case "reserved":
      return null;
    default:
      // It will not start soon, so others may have the inodes.
      withdrawAsk(state, laneKey(run), worker);
      return null;
  }
}

function isRefusedByAll(state: State, run: Run): boolean {
  return answersTo(state, run).every((answer) => answer?.kind === "never");
}

/**
 * A parent that holds a domain's inodes, and waits for a child that needs them, never ends. True if
 * all the holders in this run's way may be such parents, of it or of other refused children.
 */
function isDeadlocked(state: State, run: Run, worker: WorkerState): boolean {
  if (holdersAbove([run], worker) === 0) return false;
  return [[run], refusedChildren(state, worker)].some((children) => {
    const stuck = holdersAbove(children, worker);
    const answers = children.flatMap((child) => answersTo(state, child));
    return answers.every((answer) => answer?.kind === "never" || isShortBeside(answer, stuck));
  });
}

/** The answer of each worker that could take the run. One that is too small is never asked. */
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
