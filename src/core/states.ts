/** The states of a run and the outcomes of an attempt, as users see them. */

export const OPEN_STATES = ["waiting", "running"] as const;
export const END_STATES = ["succeeded", "failed", "cancelled"] as const;
export const RUN_STATES = [...OPEN_STATES, ...END_STATES] as const;

export type RunState = (typeof RUN_STATES)[number];
export type EndState = (typeof END_STATES)[number];
export type EndCounts = Record<EndState, number>;

export const OUTCOMES = [
  "succeeded",
  "failed",
  "out_of_memory",
  "timed_out",
  "cancelled",
  "lost",
] as const;

export type Outcome = (typeof OUTCOMES)[number];

export function noEnds(): EndCounts {
  return { succeeded: 0, failed: 0, cancelled: 0 };
}

export function isEnd(state: RunState): state is EndState {
  return state !== "waiting" && state !== "running";
}

export function sumOf({ succeeded, failed, cancelled }: EndCounts): number {
  return succeeded + failed + cancelled;
}

/** Whether it is an end without success: the run may be retried, and holds up its dependants. */
export function fellShort(state: RunState): boolean {
  return state === "failed" || state === "cancelled";
}
