/**
 * What memory a run counts for on a worker. One that can be paused there counts for its need, the
 * peak that it is expected to reach. Any other counts for its whole grant.
 */
import { forecastMemory, type Forecast } from "../sizing/forecast.js";
import { guessInForce } from "../sizing/guess.js";
import { mean } from "../sizing/statistics.js";
import type { PauseTerms, Room } from "./attempt.js";
import { ceilingMib } from "./resources.js";
import { factsOf } from "./run-facts.js";
import type { Run } from "./run.js";
import { mayGrow } from "./worker-kind.js";
import type { Running } from "./worker.js";

export interface Load {
  needMib: number;
  /** What it is expected to hold on average from now on. */
  usualMib: number;
}

/** Whether it may be paused on a worker that can do so. */
function isPausable(run: Run): boolean {
  const { pause, rules } = run.spec.settings;
  const isGuess = mayGrow(run) && rules.policy === "adaptive" && !guessInForce(rules)?.floor;
  return pause === true && isGuess;
}

export function mayPause(run: Run, room: Room): boolean {
  return room.canPause === true && isPausable(run);
}

/** A run that cannot start again must not risk a kill, so it keeps its headroom. */
export function isRerunnable(run: Run): boolean {
  const { rerun, output } = run.spec.settings;
  return rerun && output !== "piped";
}

/** Neither a measured run nor another tool's figure says what it will use. */
function isUnknown(run: Run): boolean {
  return forecastOf(run) === null && guessInForce(run.spec.settings.rules) === null;
}

/** Its job's running attempts are all that there is to go by. */
export function isFirstOfJob(run: Run, room: Room): boolean {
  return mayPause(run, room) && run.spec.settings.rules.learn && isUnknown(run);
}

/** Undefined for a run that is never paused. */
export function pauseTermsOf(run: Run, grantMib: number): PauseTerms | undefined {
  if (!isPausable(run)) return undefined;
  return { job: run.job.id, needMib: isUnknown(run) ? null : learnedNeedMib(run, grantMib) };
}

/** For a waiting run that would be granted `grantMib`. */
export function loadToStart(run: Run, room: Room, grantMib: number): Load {
  if (!mayPause(run, room)) return flat(grantMib);
  const shownMib = isFirstOfJob(run, room) ? (run.job.shownMib ?? 0) : 0;
  if (shownMib > grantMib) return flat(Math.min(shownMib, ceilingMib(room)));
  const needMib = learnedNeedMib(run, grantMib);
  return { needMib, usualMib: usualMibOf(run, needMib, 0) };
}

/** No room makes `loadToStart` give less. */
export function leastLoadMib(run: Run, grantMib: number): number {
  return isPausable(run) ? usualMibOf(run, learnedNeedMib(run, grantMib), 0) : grantMib;
}

/** The need of a running attempt, or its use if that is higher. */
export function needMibOf({ run, attempt, worker: { room }, usedMib }: Running): number {
  const grantMib = attempt.grant.memoryMib;
  if (!mayPause(run, room)) return Math.max(usedMib, grantMib);
  if (isFirstOfJob(run, room)) return Math.max(usedMib, grantMib, run.job.shownMib ?? 0);
  // A grant from before its job's first run had ended says nothing of its need.
  const laterMib = attempt.learnedRuns === 0 ? forecastOf(run)?.needMib : undefined;
  const mostMib = Math.min(run.spec.settings.rules.memory.max ?? Infinity, ceilingMib(room));
  return Math.max(usedMib, Math.min(laterMib ?? learnedNeedMib(run, grantMib), mostMib));
}

/** `progress` is the share of its expected runtime that it has had. */
export function usualMibOf(run: Run, needMib: number, progress: number): number {
  const shape = forecastOf(run)?.shapeMib;
  if (!shape || run.spent.displaced > 0) return needMib;
  // Of a run that is overdue, nobody can say how far it has come.
  const rest = progress < 1 ? shape.slice(Math.floor(Math.max(0, progress) * shape.length)) : shape;
  return Math.min(needMib, Math.ceil(mean(rest) ?? needMib));
}

/** A run that was killed for room before has shown that it may need its headroom. */
function learnedNeedMib(run: Run, grantMib: number): number {
  if (!isRerunnable(run) || run.spent.displaced > 0) return grantMib;
  return Math.min(grantMib, Math.max(forecastOf(run)?.needMib ?? grantMib, run.floorMib));
}

function forecastOf(run: Run): Forecast | null {
  return run.spec.settings.rules.learn ? forecastMemory(run.job.history, factsOf(run)) : null;
}

function flat(mib: number): Load {
  return { needMib: mib, usualMib: mib };
}
