/** What becomes of attempts on which a worker has not reported, and perhaps never will. */
import {
  attemptKey,
  unfinishedReport,
  type AttemptId,
  type Ending,
} from "../../core/scheduler/attempt.js";
import { removeWorker } from "../../core/scheduler/fleet.js";
import { attemptEnded, runningAttempt } from "../../core/scheduler/lifecycle.js";
import type { Attempt } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import { writtenBytes } from "../../runner/kept-output.js";
import type { Context } from "../context.js";

type Parts = Pick<Context, "home" | "engine">;

/** What a worker says of itself after a break, of its own or of the server's. */
export interface Return {
  /** The attempts that it has a claim for. */
  held: AttemptId[];
  rebooted: boolean;
}

/** Every attempt that the server counts on the worker goes on, starts, or ends. */
export function resumeAttempts(
  parts: Parts,
  worker: WorkerState,
  { held, rebooted }: Return,
): void {
  const { out } = parts.engine.state;
  const heldKeys = new Set(held.map(attemptKey));
  for (const { run, attempt } of [...worker.running.values()]) {
    const isCancelling = run.stage.kind === "cancelling";
    // It may have been paused or resumed during the break.
    if (worker.room.canFreeze) out.freeze(attempt, run.spec.settings.held !== undefined);
    if (heldKeys.has(attemptKey(attempt.id))) {
      if (isCancelling) out.stop(attempt, run.spec.settings.graceMs);
    } else if (rebooted) {
      // Claims are not synced, so it may have begun without leaving one.
      endUnreported(parts, attempt, { kind: "lost", message: "the machine restarted" });
    } else if (isCancelling) {
      endUnreported(parts, attempt, { kind: "stopped" });
    } else {
      out.start(run, attempt);
    }
  }
}

/** Has a worker drop its claims for the attempts that the server no longer counts on it. */
export function disownEnded(state: State, worker: WorkerState, held: AttemptId[]): void {
  for (const id of held) {
    if (runningAttempt(state, id)?.worker !== worker) state.out.settled(worker.name, id);
  }
}

/** A later report on any of them is refused. */
export function loseAttempts(parts: Parts, worker: WorkerState, message: string): void {
  for (const { attempt } of [...worker.running.values()]) {
    endUnreported(parts, attempt, { kind: "lost", message });
  }
}

/** Forgets a worker. Whatever it was running is lost. */
export function loseWorker(parts: Parts, worker: WorkerState, how = "was removed"): void {
  loseAttempts(parts, worker, `${worker.name} ${how}`);
  removeWorker(parts.engine.state, worker, Date.now());
}

/** The output that arrived is counted, since a run that has sent any down a pipe must not start again. */
function endUnreported({ home, engine }: Parts, attempt: Attempt, ending: Ending): void {
  attemptEnded(engine.state, attempt.worker, {
    ...unfinishedReport(attempt, ending, Date.now()),
    stdoutBytes: writtenBytes(home, attempt.id, "stdout"),
    stderrBytes: writtenBytes(home, attempt.id, "stderr"),
  });
}
