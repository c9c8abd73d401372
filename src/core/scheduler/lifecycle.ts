/** The handlers that move a run from one state to the next. */
import { assert } from "../errors.js";
import { addReading, newTrace } from "../memory-trace.js";
import type { JobHistory } from "../sizing/history.js";
import { count, MIB } from "../units.js";
import type { AttemptId, AttemptReport, MemorySample, Room } from "./attempt.js";
import { conclude, type FinalWord } from "./conclude.js";
import { expectedMs } from "./demand.js";
import { recordStep } from "./earlier-steps.js";
import { launchEnded, launchSucceeded } from "./quarantine.js";
import {
  BLOCKED,
  isAssigned,
  isBlocked,
  isHalted,
  labelsOf,
  NOTHING_SPENT,
  READY,
  type Assignment,
  type Attempt,
  type Batch,
  type Job,
  type Run,
  type RunStage,
} from "./run.js";
import { lowestFreeSlot } from "./slots.js";
import { largestFor, releaseHold, type State } from "./state.js";
import { kindFor, kindOf } from "./worker-kind.js";
import { unpausedMs, type Running } from "./worker.js";

/** A shape has twenty parts, and a run of a second should have one. */
const COURSE_STEP_MS = 25;

/** Puts a run in its lane, if it is ready. */
export function enqueue(state: State, run: Run): void {
  if (run.stage.kind !== "ready") return;
  assertQueue(state, run);
  state.lanes.add(run);
}

/** The last of a run's dependencies is met. False if that is not all that it was waiting for. */
export function unblock(state: State, run: Run): boolean {
  if (!isBlocked(run) || run.spec.settings.held) return false;
  run.stage = run.stage.kind === "ended" ? { ...run.stage, stillBlocked: false } : READY;
  enqueue(state, run);
  return true;
}

/** Makes sure that a run's queue exists, and is valid until the run expires. */
export function assertQueue(state: State, run: Run): void {
  const neededUntil = run.submittedAt + (run.spec.settings.expireMs ?? 0);
  const { queue, changed } = state.queues.assertRun(labelsOf(run), neededUntil);
  if (changed) state.out.queueChanged(queue.id);
}

/** Takes a waiting run out of its lane. */
export function withdraw(state: State, run: Run): void {
  state.lanes.remove(run);
  releaseHold(state, run.id);
}

/** Moves a waiting run to the queue of another of its choices of labels. */
export function changeChoice(state: State, run: Run, choice: number): void {
  withdraw(state, run);
  run.choice = choice;
  state.out.runChanged(run);
  enqueue(state, run);
}

export function beginAttempt(state: State, run: Run, assignment: Assignment, now: number): Attempt {
  const id = { run: run.id, number: run.attempts.length + 1 };
  const attempt: Attempt = { id, ...assignment, startedAt: now, result: null };
  // An attempt that is adopted after a restart keeps the slot that it was started with.
  if (run.slotPlaces) attempt.slot ??= lowestFreeSlot(state.running.values(), run);
  withdraw(state, run);
  run.attempts.push(attempt);
  const { worker } = track(state, run, attempt);
  if (worker.trial?.stage.kind === "open") worker.trial.stage = { kind: "running", run: run.id };
  run.stage = { kind: kindOf(worker.room).ownQueue ? "assigned" : "running" };
  state.out.runChanged(run);
  state.out.attemptChanged(attempt);
  return attempt;
}

/** An assigned attempt has begun. Its time counts from then. */
export function attemptBegan(
  state: State,
  id: AttemptId,
  began: Pick<Attempt, "startedAt" | "queueJob">,
): void {
  const running = runningAttempt(state, id);
  if (running === undefined || !isAssigned(running.run)) return;
  const { run, attempt } = running;
  Object.assign(attempt, began);
  run.stage =
    run.stage.kind === "assigned" ? { kind: "running" } : { kind: "cancelling", from: "running" };
  running.expectedEndAt = expectedEndOf(run, attempt);
  state.out.runChanged(run);
  state.out.attemptChanged(attempt);
}

/** Counts a running attempt against its worker and its job. */
export function track(state: State, run: Run, attempt: Attempt): Running {
  const worker = state.workers.get(attempt.worker);
  assert(worker, `worker ${attempt.worker} is known`);
  const running = {
    run,
    attempt,
    worker,
    expectedEndAt: expectedEndOf(run, attempt),
    usedMib: 0,
    isUnsettled: true,
    hasChildren: false,
    waits: 0,
  };
  state.running.set(run.id, running);
  worker.running.set(run.id, running);
  run.job.running += 1;
  state.lanes.takeTurn(run, 1);
  return running;
}

export function runningAttempt(state: State, id: AttemptId): Running | undefined {
  const running = state.running.get(id.run);
  return running?.attempt.id.number === id.number ? running : undefined;
}

export function attemptSampled(state: State, sample: MemorySample, now: number): void {
  const running = runningAttempt(state, sample.id);
  if (running === undefined) return;
  running.sample = { ...sample, at: now };
  running.usedMib = Math.ceil(sample.memoryBytes / MIB);
  running.isUnsettled = sample.isUnsettled ?? false;
  const newlyPausedMs = (sample.pauses?.totalMs ?? 0) - (running.pauses?.totalMs ?? 0);
  if (running.expectedEndAt !== null) running.expectedEndAt += newlyPausedMs;
  running.pauses = sample.pauses;
  const { job } = running.run;
  job.shownMib = Math.max(job.shownMib ?? 0, running.usedMib);
  running.course ??= newTrace(COURSE_STEP_MS);
  addReading(running.course, unpausedMs(running, now), running.usedMib);
  launchSucceeded(state, running);
  state.wakeups.workerChanged(running.worker);
}

/** A call inside an attempt has begun (1) or ceased (-1) to wait for other runs. */
export function attemptWaits(state: State, running: Running, change: 1 | -1): void {
  running.waits += change;
  state.wakeups.workerChanged(running.worker);
}

/** An attempt has submitted a child that it waits for. */
export function attemptHasChild(state: State, runId: number): void {
  const running = state.running.get(runId);
  if (running === undefined) return;
  running.hasChildren = true;
  state.wakeups.workerChanged(running.worker);
}

/** Accepts one result per attempt: a late or repeated report changes nothing. */
export function attemptEnded(state: State, worker: string, report: AttemptReport): void {
  state.out.settled(worker, report.id);
  const running = runningAttempt(state, report.id);
  if (running?.worker.name !== worker) return;
  const { run, attempt, course } = running;
  untrack(state, running);
  // A worker that is known to be at fault spends none of a run's budgets, however often it tries.
  const isFree = report.ending.kind === "worker_fault" && running.worker.quarantine !== null;
  launchEnded(state, running, report);
  // It may have ended before its worker came to use the ticket, as while its input was fetched.
  if (attempt.scratchTicket !== undefined) state.out.withdrawScratch(worker, attempt.scratchTicket);

  const isInGrant = (report.usage.peakMemoryBytes ?? 0) <= attempt.grant.memoryMib * MIB;
  if (report.ending.kind === "exited" && isInGrant)
    run.job.endedInGrant = (run.job.endedInGrant ?? 0) + 1;

  const room = roomToRaiseIn(state, running);
  const charged = isFree ? { ...run, spent: NOTHING_SPENT } : run;
  const ended = course ? { ...report, course } : report;
  const { result, history, next } = conclude(charged, attempt, ended, room);
  attempt.startedAt = report.startedAt;
  attempt.result = result;
  state.out.attemptChanged(attempt);
  if (history !== run.job.history) {
    recordStep(state, run, history);
    setHistory(state, run.job, history);
    state.out.jobChanged(run.job);
  }
  if (running.hasChildren) state.out.cancelAll({ tiedTo: run.id });

  run.floorMib = next.floorMib;
  if (next.kind === "end") {
    endRun(state, run, next, report.endedAt);
  } else {
    if (!isFree) run.spent = next.spent;
    run.message = null;
    if (result.outcome !== "failed")
      run.choice = kindFor(run.spec.settings).safestChoice(run.choice);
    requeue(state, run, run.spec.settings.held ? BLOCKED : READY);
  }
}

export function setHistory(state: State, job: Job, history: JobHistory): void {
  if (history !== job.history) state.lanes.resize(job);
  if (history.samples.length < job.history.samples.length) job.endedInGrant = 0;
  job.history = history;
}

export function endRun(state: State, run: Run, end: FinalWord, now: number): void {
  // The run behind it may ask for less.
  state.lanes.refresh(run.id);
  withdraw(state, run);
  const stillBlocked = isBlocked(run);
  run.stage = { kind: "ended", state: end.state, exitCode: end.exitCode, at: now, stillBlocked };
  run.message = end.message;
  state.out.runChanged(run);
  if (end.state === "failed" && run.batch !== null) countFailure(state, run.batch);
}

export function haltMessage(batch: Batch): string {
  return `its batch stopped after ${count(batch.maxFailures ?? 0, "failure")}`;
}

function expectedEndOf(run: Run, attempt: Attempt): number | null {
  const durationMs = expectedMs(run);
  return durationMs === null ? null : attempt.startedAt + durationMs;
}

/** The room that bounds a raise: that of the largest worker that the run's next attempt could have. */
function roomToRaiseIn(state: State, { run, worker }: Running): Room {
  const { spec } = run;
  const largest = largestFor(state, {
    spec,
    choice: kindFor(spec.settings).safestChoice(run.choice),
  });
  const { room } = largest?.memory ?? worker;
  return kindOf(room).roomFor(room, spec.settings);
}

function untrack(state: State, { run, worker }: Running): void {
  state.running.delete(run.id);
  worker.running.delete(run.id);
  run.job.running -= 1;
  state.lanes.takeTurn(run, -1);
  if (run.job.running === 0) run.job.shownMib = 0;
  state.wakeups.attemptEnded(worker, run.job.id);
}

export function requeue(state: State, run: Run, stage: RunStage): void {
  run.stage = stage;
  state.out.runChanged(run);
  enqueue(state, run);
}

function countFailure(state: State, batch: Batch): void {
  if (batch.maxFailures === null || isHalted(batch)) return;
  batch.failures += 1;
  state.out.batchChanged(batch);
  if (isHalted(batch)) state.out.cancelAll({ waitingIn: batch });
}
