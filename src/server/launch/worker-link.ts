import type { AttemptId, ScratchOrder } from "../../core/scheduler/attempt.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import type { LinedUp } from "../../core/scheduler/state.js";
import type { SignalOrder } from "../../core/signals.js";

/** The server's end of its own worker, a remote one or Slurm. Every call but `signal` is safe to repeat. */
export interface WorkerLink {
  /** Its claims are read whenever the server starts, so it may begin an attempt before the commit. */
  readonly startsAhead: boolean;
  start(run: Run, attempt: Attempt, linedUp?: LinedUp[]): void;
  /** Whether runs may be lined up behind its attempts. */
  readonly takesStreaks?: boolean;
  /** Reports at once which lined-up runs have begun, and returns the others. */
  recall?(): void;
  stop(id: AttemptId, graceMs: number): void;
  /** Absent where nothing can be frozen. */
  setFrozen?(id: AttemptId, isFrozen: boolean): void;
  /** Returns why it cannot be sent, or null. */
  signal(id: AttemptId, order: SignalOrder): string | null;
  forget(id: AttemptId): void;
  /** Absent where runs cannot have scratch. */
  askScratch?(order: ScratchOrder): void;
  withdrawScratch?(ticket: number): void;
}
