/** A worker that keeps failing to launch rests, and then shows on one run whether it is mended. */
import type { AttemptReport, Ending } from "./attempt.js";
import { endQuarantine } from "./fleet.js";
import { releaseHold, type State } from "./state.js";
import type { Running, WorkerState } from "./worker.js";

/** A worker that fails to launch this many attempts in a row is quarantined. */
const FAULTS_TO_QUARANTINE = 3;
const FIRST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 300_000;

/** After these it is unknown whether a command began. */
const INCONCLUSIVE: Ending["kind"][] = ["not_started", "stopped", "lost"];

/** Takes account of how an attempt's launch went. */
export function launchEnded(state: State, { worker, run }: Running, report: AttemptReport): void {
  const { ending, endedAt } = report;
  const { trial } = worker;
  if (trial === null) {
    worker.faults = ending.kind === "worker_fault" ? worker.faults + 1 : 0;
    if (worker.faults < FAULTS_TO_QUARANTINE) return;
  } else if (!isOnTrial(worker, run.id)) {
    return;
  } else if (ending.kind === "worker_fault") {
    worker.faults += 1;
  } else if (INCONCLUSIVE.includes(ending.kind)) {
    trial.stage = { kind: "open" };
  } else {
    endQuarantine(state, worker);
  }
  if (ending.kind !== "worker_fault") return;

  const pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(FIRST_PAUSE_MS, 2 * (trial?.pauseMs ?? 0)));
  const failedJobs = (trial?.failedJobs ?? new Set<string>()).add(run.job.id);
  worker.trial = { stage: { kind: "pause", endsAt: endedAt + pauseMs }, pauseMs, failedJobs };
  worker.quarantine = `${Math.max(worker.faults, FAULTS_TO_QUARANTINE)} launches failed in a row: ${ending.message}`;
  if (worker.heldFor !== null) releaseHold(state, worker.heldFor);
  state.out.workerChanged(worker.name);
}

/** A command is seen to run, so a trial need not wait for its end. */
export function launchSucceeded(state: State, { worker, run }: Running): void {
  if (isOnTrial(worker, run.id)) endQuarantine(state, worker);
}

/** Whether `openTrials` has anything left to do. */
export function awaitsTrials(state: State): boolean {
  return [...state.workers.values()].some(
    ({ trial }) =>
      trial?.stage.kind === "pause" || (trial?.stage.kind === "open" && trial.failedJobs.size > 0),
  );
}

/** Ends the pauses that are over. A trial that no other job has taken since the last call opens to all. */
export function openTrials(state: State, now: number): void {
  for (const worker of state.workers.values()) {
    const { trial } = worker;
    if (trial === null || trial.stage.kind === "running") continue;
    if (trial.stage.kind === "open") {
      trial.failedJobs.clear();
    } else {
      // A clock that was set back must not lengthen the pause.
      trial.stage.endsAt = Math.min(trial.stage.endsAt, now + trial.pauseMs);
      if (now < trial.stage.endsAt) continue;
      trial.stage = { kind: "open" };
    }
    state.wakeups.workerChanged(worker);
  }
}

/** How long until a quarantined worker may try again; null without a quarantine, or in a trial. */
export function trialInMs({ trial }: WorkerState, now: number): number | null {
  if (trial === null || trial.stage.kind === "running") return null;
  return trial.stage.kind === "open" ? 0 : Math.max(0, Math.round(trial.stage.endsAt - now));
}

function isOnTrial({ trial }: WorkerState, runId: number): boolean {
  return trial?.stage.kind === "running" && trial.stage.run === runId;
}
