/**
 * What the closing of a terminal means to this process. Node forgets that `nohup` had SIGHUP
 * ignored, so the process goes by where its output leads: to a file or a pipe, it goes on.
 */
import { isatty } from "node:tty";

const wasTerminal = [0, 1, 2].map(isatty);

/** Whether all output goes to a terminal. If so, the process has nothing to do once that closes. */
const endsWithTerminal = wasTerminal[1] === true && wasTerminal[2] === true;

/** The signals that tell it to end. */
export const ENDING_SIGNALS: ("SIGINT" | "SIGTERM" | "SIGHUP")[] = endsWithTerminal
  ? ["SIGINT", "SIGTERM", "SIGHUP"]
  : ["SIGINT", "SIGTERM"];

/** Ends the process by the signal, and not by an exit. A shell's loop stops on Ctrl-C only then. */
export function dieOf(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

/** Whether a SIGHUP is due that ends the process. A terminal that has closed is no terminal. */
export function isHangUpDue(): boolean {
  return endsWithTerminal && !isatty(2);
}

let hungUp = false;

export function outlastHangUp(): void {
  if (!endsWithTerminal) process.on("SIGHUP", () => (hungUp = true));
}

export function hasHungUp(): boolean {
  return hungUp;
}

/** Whether a write failed only because a terminal has closed that this process outlasts. */
export function isClosedTerminal(descriptor: number, code: string | undefined): boolean {
  return code === "EIO" && wasTerminal[descriptor] === true && !endsWithTerminal;
}
