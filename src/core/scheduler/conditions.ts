/** What a run may wait for another run to do. */
import { fellShort, isEnd, type RunState } from "../states.js";

/**
 * A cancel counts as a `start` and as a `failure`. `batch_failure` is a failure of any run of the
 * other's batch, after which the run waits for the `end` of the rest.
 */
export const UNTILS = ["success", "start", "end", "failure", "batch_failure"] as const;
export type Until = (typeof UNTILS)[number];

export function isMet(until: Until, state: RunState): boolean {
  switch (until) {
    case "success":
      return state === "succeeded";
    case "start":
      return state !== "waiting";
    case "end":
      return isEnd(state);
    case "failure":
    case "batch_failure":
      return fellShort(state);
  }
}

/** One of the runs that a run still waits for. If that has ended, the wait is in vain. */
export interface Awaited {
  id: number;
  state: RunState;
  /** Absent for its success. */
  until?: Exclude<Until, "success">;
}

/** What the runs of one submission have yet to wait for. */
export interface Dependencies {
  /** By the id of the run that they all wait for. */
  shared: Map<number, Until>;
  /** For each of them, the further runs that must succeed. Empty if none has any. */
  own: number[][];
}
