/** Signals that a user has sent to a running command, which goes on unless it dies of them. */

/** Those that Linux and macOS both have. Their numbers differ, so a signal travels by its name. */
export const SIGNALS = [
  ...["SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGFPE"],
  ...["SIGKILL", "SIGUSR1", "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM", "SIGCHLD"],
  ...["SIGCONT", "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGURG", "SIGXCPU", "SIGXFSZ"],
  ...["SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGIO", "SIGSYS"],
] as const;

/** `command` is the first process alone, and `steps` are the processes under `srun`. */
export const SIGNAL_TARGETS = ["command", "steps", "all"] as const;

export interface SignalOrder {
  signal: (typeof SIGNALS)[number];
  to: (typeof SIGNAL_TARGETS)[number];
}

/** A signal that says that the timeout is near. */
export interface Warning extends SignalOrder {
  beforeMs: number;
}

/** Slurm looks at time limits this often, so that a job has this long at most before any warning. */
const FIRST_LOOK_MS = 30_000;

/** A warning that would be due from the start waits, or it would come before any handler for it. */
export function warningAfterMs({ beforeMs }: Warning, timeoutMs: number): number {
  return beforeMs < timeoutMs ? timeoutMs - beforeMs : Math.min(FIRST_LOOK_MS, timeoutMs / 2);
}
