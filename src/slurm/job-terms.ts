/** What holds inside an attempt's job, whether the keeper follows it there or Node does. */
import { MIB } from "../core/units.js";

/** Node cannot listen for real-time signals, and the others report a process's own faults or children. */
export const PASSED_SIGNALS: NodeJS.Signals[] = [
  "SIGHUP",
  "SIGINT",
  "SIGQUIT",
  "SIGABRT",
  "SIGUSR1",
  "SIGUSR2",
  "SIGPIPE",
  "SIGALRM",
  "SIGTERM",
  "SIGURG",
  "SIGXCPU",
  "SIGWINCH",
];

/** A SIGTERM is held this long, to see whether it is the end of the whole job. */
export const TERM_WAIT_MS = 250;

/** How often the claim is touched, as a sign of life that does not depend on Slurm. */
export const HEARTBEAT_MS = 10_000;

/** The batch script's shell sets these, so they are not from Slurm. */
export const SHELL_VARIABLES = ["PWD", "OLDPWD", "SHLVL", "_", "IFS", "OPTIND", "PPID"];

/** A task that ends after growing by both of these may have grown further unseen. */
export const GROWING = { bytes: 16 * MIB, share: 0.05 };
