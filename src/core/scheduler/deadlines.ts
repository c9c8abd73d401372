/** What time does to a run that has not started: it falls back to other labels, or expires. */
import { clamp } from "../clamp.js";
import { labelTexts, type Labels } from "../queues/labels.js";
import { lacking } from "../queues/match.js";
import { formatDuration } from "../units.js";
import { OWN_FAILURE } from "./conclude.js";
import { changeChoice, endRun } from "./lifecycle.js";
import { covers, declaredNeed } from "./resources.js";
import { awaitsFirstAttempt, labelsOf, type Run } from "./run.js";
import type { Choice, Settings } from "./settings.js";
import type { State } from "./state.js";
import { kindFor } from "./worker-kind.js";
import { takesWork, type WorkerState } from "./worker.js";

/** A fallback with no worker is looked at less and less often, since each look is a write. */
const RECHECK = { shareOfOverdue: 0.25, soonestMs: 1000, latestMs: 60_000 } as const;

type WorkerTest = (worker: WorkerState) => boolean;
const isKnown: WorkerTest = () => true;
const isConnected: WorkerTest = (worker) => worker.awaySince === null;

/** When a waiting run next needs attention; null if never. */
export function dueAt(run: Run): number | null {
  const { expireMs } = run.spec.settings;
  if (!awaitsFirstAttempt(run)) return null;
  const chooseAt = run.chooseAgainAt ?? run.submittedAt + (nextFallback(run)?.afterMs ?? Infinity);
  const at = Math.min(chooseAt, run.submittedAt + (expireMs ?? Infinity));
  return at === Infinity ? null : at;
}

/** What lies ahead of a waiting run if it does not start, as clauses for `why`. */
export function describeDeadlines(run: Run, now: number): string[] {
  if (run.attempts.length > 0) return [];
  const left = (afterMs: number): string =>
    formatDuration(Math.max(0, run.submittedAt + afterMs - now));
  const clauses: string[] = [];
  const next = nextFallback(run);
  if (next !== undefined) {
    const current = labelTexts(labelsOf(run));
    const changed = labelTexts(next.labels).filter((label) => !current.includes(label));
    const isOverdue = run.submittedAt + next.afterMs <= now;
    const when = isOverdue ? "once a worker could take it so" : `in ${left(next.afterMs)}`;
    clauses.push(`it falls back to ${changed.join(" ") || "fewer labels"} ${when}`);
  }
  const { expireMs } = run.spec.settings;
  if (expireMs !== null) clauses.push(`it expires in ${left(expireMs)}`);
  return clauses;
}

function nextFallback({ spec: { settings }, choice }: Run): Choice | undefined {
  return kindFor(settings).fallsBack ? settings.choices[choice + 1] : undefined;
}

/**
 * The first choice that a connected worker could take, else a known one, else one that has yet to
 * find its GPUs; null if there is none.
 */
export function firstChoice(state: State, settings: Settings): number | null {
  const present = settings.choices.findIndex((choice) =>
    isServed(state, settings, choice, isConnected),
  );
  if (present !== -1) return present;
  const known = settings.choices.findIndex((choice) => isServed(state, settings, choice, isKnown));
  if (known !== -1) return known;
  const hoped = settings.choices.findIndex(({ labels }) => seekerOfGpus(state, settings, labels));
  return hoped === -1 ? null : hoped;
}

/** It may be called early, or for a run that was read back without its `chooseAgainAt`. */
export function runDue(state: State, run: Run, now: number): void {
  if (!awaitsFirstAttempt(run)) return;
  const message = expiryMessage(run, now);
  if (message !== null) {
    endRun(state, run, { state: "failed", exitCode: OWN_FAILURE, message }, now);
    return;
  }
  if (kindFor(run.spec.settings).fallsBack) fallBack(state, run, now);
}

/** Why a run that has not started must fail; null while it may still wait. */
export function expiryMessage(run: Run, now: number): string | null {
  const { expireMs } = run.spec.settings;
  if (expireMs === null || now < run.submittedAt + expireMs) return null;
  return `expired: it did not start within ${formatDuration(expireMs)}`;
}

/** Takes the latest choice whose time has come, unless only an earlier one has a worker. */
function fallBack(state: State, run: Run, now: number): void {
  const { settings } = run.spec;
  const timeOf = (index: number): number =>
    run.submittedAt + (settings.choices[index]?.afterMs ?? Infinity);
  const open = settings.choices.filter((_, index) => index <= run.choice || timeOf(index) <= now);
  const latest = open.length - 1;
  const lastServed = (test: WorkerTest): number =>
    open.findLastIndex((choice) => isServed(state, settings, choice, test));
  const atHand = lastServed(takesWork);
  const choice = [atHand, lastServed(isKnown)].find((index) => index !== -1) ?? latest;

  const pauseMs = Math.round((now - timeOf(latest)) * RECHECK.shareOfOverdue);
  const recheckAt = now + clamp(pauseMs, RECHECK.soonestMs, RECHECK.latestMs);
  run.chooseAgainAt = atHand === latest ? undefined : Math.min(recheckAt, timeOf(latest + 1));
  if (choice === run.choice) state.out.runChanged(run);
  else changeChoice(state, run, choice);
}

function isServed(state: State, settings: Settings, choice: Choice, test: WorkerTest): boolean {
  const need = declaredNeed(settings);
  for (const worker of state.queues.workersWith(choice.labels)) {
    if (covers(worker.room.capacity, need) && test(worker)) return true;
  }
  return false;
}

/** A worker whose GPU driver has not answered yet, and which lacks nothing else that the run needs. */
function seekerOfGpus(state: State, settings: Settings, labels: Labels): WorkerState | undefined {
  const need = { ...declaredNeed(settings), gpus: 0 };
  return [...state.workers.values()].find((worker) => {
    if (worker.room.gpuDevices?.all.length !== 0) return false;
    const lacks = lacking(worker.labels, labels);
    const wantsGpus = settings.gpus > 0 || lacks.length > 0;
    const lacksOnlyGpus = lacks.every((label) => label.startsWith("gpu="));
    return wantsGpus && lacksOnlyGpus && covers(worker.room.capacity, need);
  });
}
