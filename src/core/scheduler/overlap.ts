/** The two limits on starts that packing adds: overlapping peaks, and a job's first runs. */
import { safeOrder, type Holding, type Timing } from "../packing/safe-order.js";
import { expectedRuntimeMs } from "../sizing/runtime.js";
import { isFirstOfJob, mayPause, needMibOf, usualMibOf, type Load } from "./needs.js";
import { keeps } from "./occupancy.js";
import { usable } from "./resources.js";
import type { Run } from "./run.js";
import {
  isFrozen,
  isParent,
  isPausedForRoom,
  unpausedMs,
  type Running,
  type WorkerState,
} from "./worker.js";

/** Why a run cannot start on the strength of others' ending before it reaches its peak. */
export type Overlap =
  | { kind: "attempt_paused"; run: number }
  /** With all at their usual use, the room would be `shortMib` too small for them to end in turn. */
  | { kind: "unsafe"; usualMib: number; shortMib: number };

/** The earlier runs of a job that nothing is known of have yet to show what they use. */
export interface FirstRuns {
  kind: "first_runs";
  running: number;
  unsettled: number;
  mostMib: number;
}

/** So many first runs start at once, and each that has shown what it uses lets in a few more. */
const FIRST_AT_ONCE = 2;
const MORE_FOR_EACH = 3;
/** Commands as small as `sleep` lose nothing to the caution that larger ones call for. */
const TINY = { mib: 2, moreForEach: 31 };
/** Runs that are still growing after this time let in as many as could grow fourfold. */
const SLOW_GROWTH_MS = 2000;
const SLOW_GROWTH = 4;
/** A job that has outgrown its default may grow by this factor again before its first run ends. */
const LATE_GROWTH = 2;

/** Null if the run can start although the needs do not all fit together. */
export function overlapObstacle(
  run: Run,
  load: Load,
  { worker, now }: { worker: WorkerState; now: number },
  ancestors: Running[],
): Overlap | null {
  const holdings: Holding[] = [];
  let roomMib = usable(worker.room).memoryMib;
  // Nobody can count on the end of a declared run, which may be a service, a parent or a frozen run.
  for (const running of worker.running.values()) {
    if (isPausedForRoom(running)) return { kind: "attempt_paused", run: running.run.id };
    // Parents that have overlapped can end only if their children need not wait for their peaks.
    const yields = ancestors.length > 0 && isParent(running) && mayPause(running.run, worker.room);
    if (yields || ancestors.includes(running)) roomMib -= keeps(running).memoryMib;
    else if (isParent(running) || isFrozen(running) || !mayPause(running.run, worker.room))
      roomMib -= needMibOf(running);
    else holdings.push(holdingOf(running, now));
  }
  if (mayPause(run, worker.room))
    holdings.push({ use: load.usualMib, need: load.needMib, timing: timingOf(run, 0) });
  else roomMib -= load.needMib;
  const spareMib = Math.min(roomMib, ...safeOrder(holdings, roomMib).map(({ spare }) => spare));
  return spareMib >= 0 ? null : { kind: "unsafe", usualMib: load.usualMib, shortMib: -spareMib };
}

/** No run that holds more than this on average can overlap the worker's attempts. */
export function leftToOverlapMib(worker: WorkerState, now: number): number {
  let leftMib = usable(worker.room).memoryMib;
  for (const running of worker.running.values()) {
    if (isPausedForRoom(running)) return 0;
    leftMib -= mayPause(running.run, worker.room)
      ? holdingOf(running, now).use
      : needMibOf(running);
  }
  return leftMib;
}

export function firstRunsObstacle(run: Run, worker: WorkerState, now: number): FirstRuns | null {
  const { job } = run;
  if (job.running === 0 || !isFirstOfJob(run, worker.room)) return null;
  const siblings = [...worker.running.values()].filter(
    (other) => other.run.job === job && !isFrozen(other),
  );
  const unsettled = siblings.filter((one) => one.isUnsettled || isPausedForRoom(one)).length;
  const shown = siblings.length - unsettled + (job.endedInGrant ?? 0);
  const mostMib = job.shownMib ?? 0;
  const growsSlowly =
    siblings.some((one) => unpausedMs(one, now) >= SLOW_GROWTH_MS) &&
    (siblings.length + 1) * mostMib * SLOW_GROWTH <= usable(worker.room).memoryMib;
  const moreForEach = mostMib <= TINY.mib ? TINY.moreForEach : MORE_FOR_EACH;
  const hasTurn = unsettled < FIRST_AT_ONCE + moreForEach * shown || growsSlowly;
  const hasOutgrown = siblings.some(({ attempt }) => mostMib > attempt.grant.memoryMib);
  const lacksRoom = hasOutgrown && leftToOverlapMib(worker, now) < mostMib * LATE_GROWTH;
  if (hasTurn && !lacksRoom && !siblings.some(isPausedForRoom)) return null;
  return { kind: "first_runs", running: siblings.length, unsettled, mostMib };
}

function holdingOf(running: Running, now: number): Holding {
  const { run, usedMib } = running;
  const need = needMibOf(running);
  const timing = timingOf(run, unpausedMs(running, now));
  const progress = timing ? timing.unpausedMs / timing.runtimeMs : 0;
  return { use: Math.max(usedMib, usualMibOf(run, need, progress)), need, timing };
}

function timingOf(run: Run, unpausedMs: number): Timing | undefined {
  const runtimeMs = expectedRuntimeMs(run.job.history, run.inputBytes);
  return runtimeMs === null ? undefined : { runtimeMs, unpausedMs };
}
