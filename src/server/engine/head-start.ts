import { expectedMs } from "../../core/scheduler/demand.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";

/** Only runs this short would lose a real share of their time to a disk sync. */
const SHORT_RUN_MS = 200;
const CLEARED_PER_LANE = 256;

/**
 * Lets short runs start without waiting for a commit. Each commit clears the next few in the lanes
 * that are moving. They are still sized and fitted at the moment they start; the keeper's claim
 * records the grant until the next commit does. After a reboot, a cleared run counts as lost.
 */
export class HeadStart {
  private cleared = new Set<number>();
  private moving = new Set<Run>();

  /** Whether runs are starting ahead of commits, so that a commit can wait for more to share it. */
  get active(): boolean {
    return this.cleared.size > 0;
  }

  isCleared(run: Run): boolean {
    return run.attempts.length === 0 && this.cleared.has(run.id);
  }

  /** Notes a start, and says whether it may go ahead at once. */
  allows(run: Run, attempt: Attempt): boolean {
    if ((expectedMs(run) ?? Infinity) < SHORT_RUN_MS) this.moving.add(run);
    return attempt.id.number === 1 && this.cleared.has(run.id);
  }

  /** The runs to clear with the next commit; null to store nothing. */
  propose({ lanes, linedUp }: State, incoming: Run[]): number[] | null {
    const moving = new Set([...this.moving].map((run) => lanes.laneOf(run)));
    const next = [...moving].flatMap((lane) => lane?.window.slice(0, CLEARED_PER_LANE) ?? []);
    next.push(...incoming.filter((run) => isHeldForCaller(run) && run.stage.kind === "ready"));
    const ids = [...linedUp.keys(), ...next.filter(mayBeCleared).map((run) => run.id)];
    return ids.length > 0 || this.active ? ids : null;
  }

  committed(ids: number[] | null): void {
    this.cleared = new Set(ids);
    this.moving = new Set();
  }
}

/** Such a run, like a line of a build, has a caller that waits for its end and has no use for its start. */
export function isHeldForCaller(run: Run): boolean {
  return run.batch === null && run.spec.settings.output === "held";
}

/** A run that must start at most once always waits for its commit. */
function mayBeCleared(run: Run): boolean {
  return run.spec.settings.rerun && run.attempts.length === 0;
}
