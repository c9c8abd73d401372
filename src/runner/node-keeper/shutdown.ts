import { constants } from "node:os";
import type { KeeperResult } from "../keepers/protocol.js";

/** native/watch.c has the same rule. */
const SHUTDOWN_WAIT_MS = 500;
const RUNTIME_PER_WAIT = 10;
const SHELL_SIGNAL_BASE = 128;

const { SIGTERM, SIGHUP, SIGKILL } = constants.signals;

/**
 * A shutdown signals processes one by one, so the keeper's turn may come after the command has
 * failed of it. This is how long a result waits for that.
 */
export function shutdownWaitMs(result: KeeperResult): number {
  const { stoppedBy, failedStep, exitCode, signal, oomKills } = result;
  if (stoppedBy !== null || failedStep !== null || exitCode === 0 || oomKills) return 0;
  const number = signal ?? (exitCode ?? 0) - SHELL_SIGNAL_BASE;
  if ([SIGTERM, SIGHUP, SIGKILL].includes(number)) return SHUTDOWN_WAIT_MS;
  // Any status may come from a handler, but quick failures must stay quick.
  return Math.min(SHUTDOWN_WAIT_MS, (result.endedAt - result.startedAt) / RUNTIME_PER_WAIT);
}
