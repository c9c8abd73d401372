/** What a run's scratch adds to its fit on a worker. */
import { describeRefusals, type DomainRefusal } from "../inodes/scratch.js";
import type { Resources } from "./attempt.js";
import type { Obstacle } from "./fit.js";
import { laneKey } from "./lane-key.js";
import type { Run } from "./run.js";
import { isDeadlocked, isRefusedByAll } from "./scratch-dead-ends.js";
import { heldAgainst, type InodeHold } from "./scratch-hold.js";
import { askWorker, currentAsk, needOf, withdrawAsk } from "./scratch.js";
import type { State, WorkerState } from "./state.js";

export type ScratchObstacle =
  /** The worker has yet to answer. `need` is kept free for the run meanwhile. */
  | { kind: "scratch_asked"; need: Resources; footprintInodes: number }
  | { kind: "no_inodes"; footprintInodes: number; domains: DomainRefusal[] }
  | ({ kind: "inodes_held"; footprintInodes: number } & InodeHold)
  | { kind: "too_many_inodes"; message: string };

/** Null if the run wants no scratch, or the worker holds a ticket for it. */
export function scratchObstacle(
  state: State,
  run: Run,
  worker: WorkerState,
  need: Resources,
): ScratchObstacle | null {
  if (run.spec.settings.scratch === undefined) return null;
  const footprintInodes = needOf(run).wantInodes;
  const held = heldAgainst(state, run, worker);
  if (held !== null) return { kind: "inodes_held", footprintInodes, ...held };
  const answer = currentAsk(state, run, worker)?.answer ?? null;
  if (answer === null) return { kind: "scratch_asked", need, footprintInodes };
  if (answer.kind === "admitted") return null;
  if (answer.kind === "never") return { kind: "too_many_inodes", message: answer.message };
  return { kind: "no_inodes", footprintInodes, domains: answer.refusals };
}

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
