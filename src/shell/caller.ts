/**
 * The process for which a run is submitted and followed. That is usually this one, but the helper
 * of `snug-sh` acts for many others at once.
 */
import { fstatSync, realpathSync, type Stats } from "node:fs";
import { isatty } from "node:tty";
import { dieOf, ENDING_SIGNALS, hasHungUp, isHangUpDue } from "../system/hang-up.js";
import { currentFolder, exactEnvironment } from "./encoding.js";
import { signalStatus } from "./exit-status.js";
import { unsaid } from "./output/notices.js";
import { say, stalledMs, STDERR, STDOUT, writeBytes, type Descriptor } from "./output/print.js";

export type EndingSignal = "SIGINT" | "SIGTERM" | "SIGHUP" | "SIGQUIT";
export type CaughtSignal = EndingSignal | "SIGTSTP" | "SIGCONT";
export type Stopped = "itself" | "its group";

export interface Caller {
  readonly pid: number;
  readonly env: NodeJS.ProcessEnv;
  /** A copy of `env`, which throws if a variable is not UTF-8. */
  exactEnvironment(): Record<string, string>;
  folder(): string;

  isTerminal(descriptor: number): boolean;
  stat(descriptor: number): Stats;
  realPath(descriptor: number): string;
  /** Rejects with an `OutputError`. `isOwn` tells snug's words from the run's output. */
  write(descriptor: Descriptor, bytes: Buffer, isOwn?: boolean): Promise<void>;
  /** How long the oldest unfinished write has waited for its reader; null if there is none. */
  stalledMs(): number | null;
  /** Cuts stdout's file back to `offset` if it still has this size, and says whether it did. */
  rewind(sizeBytes: number, offset: number): Promise<boolean>;
  say(message: string): void;
  /** The notices that its user has not had yet. They count as said from now on. */
  unsaid(notices?: string[]): string[];

  /** SIGHUP is among them only if all its output goes to a terminal. */
  readonly endingSignals: EndingSignal[];
  /** Aborted once it has gone. This process needs none, as nothing outlasts it. */
  readonly gone?: AbortSignal;
  onSignal(signal: CaughtSignal, listener: () => void): void;
  hasHungUp(): boolean;
  /** Stops it as Ctrl-Z would. Resolves when it goes on, with false if its terminal has closed. */
  stop(whom: Stopped): Promise<boolean>;
  /** Ends it with the status 128 + signal. */
  endAs(signal: EndingSignal): Promise<never>;
}

export const THIS_PROCESS: Caller = {
  pid: process.pid,
  env: process.env,
  exactEnvironment,
  folder: currentFolder,
  isTerminal: isatty,
  stat: (descriptor) => fstatSync(descriptor),
  realPath: (descriptor) => realpathSync(`/dev/fd/${descriptor}`),
  write: writeBytes,
  stalledMs,
  rewind,
  say,
  unsaid,
  endingSignals: [...ENDING_SIGNALS, "SIGQUIT"],
  onSignal: (signal, listener) => void process.on(signal, listener),
  hasHungUp,
  stop,
  endAs,
};

/**
 * Whether it must die of a signal, and not only exit with its status: a shell's loop stops on Ctrl-C
 * only then, and an exit would wait for a blocked write.
 */
export function mustDieOfSignal(caller: Caller): boolean {
  return caller.isTerminal(0) || caller.isTerminal(STDERR) || caller.stalledMs() !== null;
}

async function rewind(sizeBytes: number, offset: number): Promise<boolean> {
  const { awaitRewinder, rewindFile } = await import("../runner/rewind.js");
  await awaitRewinder();
  return fstatSync(STDOUT).size === sizeBytes && rewindFile(STDOUT, offset);
}

function stop(whom: Stopped): Promise<boolean> {
  // Without a listener the signal does what it does by default.
  const listeners = process.listeners("SIGTSTP");
  process.removeAllListeners("SIGTSTP");
  process.kill(whom === "itself" ? process.pid : 0, "SIGTSTP");
  for (const listener of listeners) process.on("SIGTSTP", listener);
  // Bash sends a stopped job SIGTERM along with SIGHUP, and that must not cancel the work.
  const hasClosed = isHangUpDue();
  if (hasClosed) process.emit("SIGHUP", "SIGHUP");
  return Promise.resolve(!hasClosed);
}

function endAs(signal: EndingSignal): never {
  if (mustDieOfSignal(THIS_PROCESS)) {
    // Death by a signal would pass over what is to be undone at the end.
    process.emit("exit", signalStatus(signal));
    dieOf(signal);
  }
  process.exit(signalStatus(signal));
}
