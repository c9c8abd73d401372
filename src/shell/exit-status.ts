/** The exit statuses that scripts rely on. docs/commands.md lists them for users. */
import { constants } from "node:os";

export const BAD_INPUT = 2;
/** A refusal by the gate or the contract: `EX_CONFIG` of sysexits.h. */
export const REFUSED = 78;
/** `wait` gave up, as timeout(1) says it. */
export const TIMED_OUT = 124;
/** snug's own failure, in a command that otherwise exits as its run did. */
export const RUN_FAILURE = 125;
export const NOT_EXECUTABLE = 126;
export const NOT_FOUND = 127;
export const OUT_OF_MEMORY = 137;
/** The status of a process that SIGPIPE ended. */
export const BROKEN_PIPE = 141;
/** snug's own failure in `map`, whose lower statuses count the runs that failed. */
export const MAP_FAILURE = 255;

/** What a shell reports for a process that this signal ended. */
export function signalStatus(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}
