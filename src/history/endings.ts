/** What an exit code and a runtime say about why a run ended. */

/** Slurm may send the signal that Nextflow asks for 30 s before a limit a minute early. */
const EARLY_SIGNAL_SECONDS = 90;
const NEAR_LIMIT = 0.95;
/** Under a limit of a minute or two, an early signal does not explain a failure at the start. */
const LEAST_SHARE = 1 / 3;

const SIGNALLED = 128;
/** 128 + SIGKILL, which is how the kernel and container engines end a task that is over its limit. */
export const KILLED_EXIT = 137;
/** The codes of a process whose peer was killed, and of a container's runtime that was. */
const OTHER_KILL_EXITS = [104, 125];
/** Programs give -1 for any error. */
const GENERAL_ERROR = 255;
const SIGKILL = 9;
const MOST_SIGNALS = 64;
/** Nextflow's code for a task that something else ended before it could write its own. */
export const VANISHED_EXIT = 2 ** 31 - 1;

export function ranToLimit(runtimeSeconds: number | null, limitSeconds: number | null): boolean {
  if (runtimeSeconds === null || limitSeconds === null) return false;
  const near = Math.min(limitSeconds * NEAR_LIMIT, limitSeconds - EARLY_SIGNAL_SECONDS);
  return runtimeSeconds >= Math.max(near, limitSeconds * LEAST_SHARE);
}

/**
 * Sites differ in the signal that they send for memory, and Python passes signal n on as 256 − n.
 * So any code of a signal may mean memory.
 */
export function looksKilled(exitCode: number | null): boolean {
  if (exitCode === null) return false;
  return (exitCode > SIGNALLED && exitCode < GENERAL_ERROR) || OTHER_KILL_EXITS.includes(exitCode);
}

/** Executors also give signal n as −n or as 256 + n, and SIGKILL as a bare 9. */
export function executorExitCode(code: number): number | null {
  if (!Number.isInteger(code) || code === 0) return null;
  if (code === -1) return GENERAL_ERROR;
  const signal = code < 0 || code === SIGKILL ? Math.abs(code) : code - (GENERAL_ERROR + 1);
  return signal > 0 && signal <= MOST_SIGNALS ? SIGNALLED + signal : code;
}

/** sacct drops the 128 of a script's status, so 137 is `9:0`. Programs seldom choose these codes. */
const SHORTENED_EXITS = [6, 7, 9, 11, 12, 15, 119];
/** This one may be 130, but many programs give it for an error too. */
const AMBIGUOUS_EXIT = 2;

/** Slurm's status and signal as the one number that a shell would give; null if they say nothing. */
export function slurmExitCode(status: number | null, signal: number | null): number | null {
  if (signal !== null && signal > 0) return SIGNALLED + signal;
  if (status === null || !(status > 0) || status === AMBIGUOUS_EXIT) return null;
  return SHORTENED_EXITS.includes(status) ? SIGNALLED + status : status;
}
