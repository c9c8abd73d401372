import type { AttemptReport } from "../core/scheduler/attempt.js";

/** Slurm ends a job with these, and a shell passes them on as 128 more. */
const ENDING_SIGNALS = [9, 15];

/** Whether the command ended as it would have if the whole job around its worker was being ended. */
export function looksKilled({ ending, signal, exitCode }: AttemptReport): boolean {
  return ending.kind === "exited" && ENDING_SIGNALS.includes(signal ?? (exitCode ?? 0) - 128);
}
