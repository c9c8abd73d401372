/** Estimates of when runs will start and end. No decision rests on them. */
import { aheadOfLast, countOf, mayWaitFor, type Ahead, type Stretch } from "./ahead.js";
import { capOf, countsAgainst, type Cap } from "./cap.js";
import { demandOf, likelyMs } from "./demand.js";
import { explain, type Reason } from "./explain.js";
import { usable } from "./resources.js";
import { labelsOf, runtimeMsOf, type Run } from "./run.js";
import { largestFor, type State } from "./state.js";
import { largestAlone, takesWork, type Running } from "./worker.js";

/** The reasons that an attempt's end removes. */
const ENDED_BY_ATTEMPTS: Reason["kind"][] = ["no_room", "reserved", "job_cap", "crowded"];
/** A build has a lane for each target. The largest so many stand for the rest. */
const SAMPLED_LANES = 200;
/** Up to this part of the runs ahead may have no known runtime. They count as average. */
const MOST_UNKNOWN = 0.1;
const ROUNDING = 1e-6;
/** About 35 years. */
const FARTHEST_MS = 2 ** 40;

/** An attempt's part of its worker, and how long it will keep that. */
interface Share {
  width: number;
  leftMs: number;
}

/** How long until a batch's attempts and ready runs have ended: one runtime after the last starts. */
export function batchLeftMs(state: State, batchId: number, now: number): number | null {
  const running = [...state.running.values()].filter(({ run }) => run.batch?.id === batchId);
  const { next, count } = state.lanes.readyIn(batchId);
  const startMs =
    next && startsInMs(state, next, explain(state, next, now), aheadOfLast(state, next), now);
  if (next === undefined || typeof startMs !== "number") return atPaceMs(running, count, now);
  const lastMs = startMs + (likelyMs(next) ?? NaN);
  return known(running.reduce((ms, one) => Math.max(ms, leftMsOf(one, now)), lastMs));
}

/**
 * How long until these attempts and `waiting` more runs have ended. It takes the waiting runs to be
 * like the running ones, and to go on running as many at once.
 */
export function atPaceMs(running: Running[], waiting: number, now: number): number | null {
  let totalMs = 0;
  let leftMs = 0;
  let longestLeftMs = 0;
  for (const one of running) {
    totalMs += likelyMs(one.run) ?? NaN;
    leftMs += leftMsOf(one, now);
    longestLeftMs = Math.max(longestLeftMs, leftMsOf(one, now));
  }
  const waitingMs = (waiting * totalMs) / running.length;
  return known(Math.max(longestLeftMs, (leftMs + waitingMs) / running.length));
}

/**
 * How long until a run starts. The runs ahead take the room of each attempt as that ends, and pass it
 * on one after the other. An attempt with no expected end is taken to keep its room.
 */
export function startsInMs(
  state: State,
  run: Run,
  reason: Reason,
  ahead: Ahead,
  now: number,
): number | null {
  if (!("worker" in reason) || !ENDED_BY_ATTEMPTS.includes(reason.kind)) return null;
  const widthOf = widthsOn(state, reason);
  const workers = [...state.queues.workersWith(labelsOf(run))].filter(takesWork);
  const mayDelay = mayWaitFor(state, run);
  const attempts = workers
    .flatMap((worker) => [...worker.running.values()])
    .filter((one) => mayDelay(one.run))
    .map((one) => ({ width: widthOf(one.run), leftMs: leftMsOf(one, now) }));
  const ending = attempts
    .filter(({ leftMs }) => leftMs >= 0)
    .sort((a, b) => a.leftMs - b.leftMs)
    // The ends that only bring a job down to its cap make no room.
    .slice(reason.kind === "job_cap" ? reason.running - reason.limit : 0);
  const free = Math.max(0, workers.length === 1 ? 1 - widthOfAll(attempts) : 0);
  const own = Math.max(widthOf(run) - free, 2 * ROUNDING);
  const mean = meanOf(ahead.stretches, widthOf);
  return known(
    Math.max(
      untilFreedMs(ending, own, NaN),
      untilFreedMs(ending, ahead.count * mean.width + own, mean.durationMs),
      underCapMs(run, capOf(state, run), ahead),
    ),
  );
}

/** When so much room will have been given up in all, if each part is used again every `turnMs`. */
function untilFreedMs(ending: Share[], wanted: number, turnMs: number): number {
  const isFreedBy = (ms: number): boolean => {
    const times = ({ leftMs }: Share): number =>
      ms < leftMs ? 0 : 1 + (Math.floor((ms - leftMs) / Math.max(1, turnMs)) || 0);
    return ending.reduce((sum, one) => sum + one.width * times(one), 0) >= wanted - ROUNDING;
  };
  let [tooSoon, enough] = [-1, FARTHEST_MS];
  if (!isFreedBy(enough)) return NaN;
  while (enough - tooSoon > 1) {
    const middle = Math.floor((tooSoon + enough) / 2);
    if (isFreedBy(middle)) enough = middle;
    else tooSoon = middle;
  }
  return enough;
}

/** The least time that the runs ahead of it under its cap take, however much room there is. */
function underCapMs(run: Run, cap: Cap, { stretches }: Ahead): number {
  const own = countOf(stretches.filter((stretch) => countsAgainst(cap, run, stretch.run)));
  return Math.floor(own / cap.limit) * (likelyMs(run) ?? 0);
}

/** The part of the worker that a run takes. Where only their number is limited, each takes all. */
function widthsOn(state: State, reason: Reason & { worker: string }): (run: Run) => number {
  const worker = state.workers.get(reason.worker);
  if (worker === undefined || !("need" in reason)) return () => 1;
  const whole = usable(worker.room);
  return (run) => {
    const largest = largestFor(state, run) ?? largestAlone(worker);
    const { need } = demandOf(run, worker.room, largest, null);
    const gpus = need.gpus && whole.gpus ? need.gpus / whole.gpus : 0;
    return Math.min(1, Math.max(need.cpus / whole.cpus, need.memoryMib / whole.memoryMib, gpus));
  };
}

function widthOfAll(attempts: Share[]): number {
  return attempts.reduce((sum, { width }) => sum + width, 0);
}

/** Wide runs weigh more in the duration, which is NaN if too few have one. */
function meanOf(
  stretches: Stretch[],
  widthOf: (run: Run) => number,
): { width: number; durationMs: number } {
  const sample = stretches.toSorted((a, b) => b.count - a.count).slice(0, SAMPLED_LANES);
  let [width, timedWidth, work] = [0, 0, 0];
  for (const { run, count } of sample) {
    const [together, durationMs] = [count * widthOf(run), likelyMs(run)];
    width += together;
    timedWidth += durationMs === null ? 0 : together;
    work += together * (durationMs ?? 0);
  }
  const isKnown = timedWidth >= width * (1 - MOST_UNKNOWN);
  return { width: width && width / countOf(sample), durationMs: isKnown ? work / timedWidth : NaN };
}

/**
 * NaN if its runtime is unknown, or if it stands still until someone resumes it. One that is overdue
 * is taken to need as long again as it is overdue.
 */
function leftMsOf({ run, attempt, pauses }: Running, now: number): number {
  const durationMs = run.spec.settings.held ? NaN : (likelyMs(run) ?? NaN);
  return Math.abs(durationMs - runtimeMsOf(attempt, { endedAt: now, pauses }));
}

function known(ms: number): number | null {
  return Number.isFinite(ms) ? Math.round(ms) : null;
}
