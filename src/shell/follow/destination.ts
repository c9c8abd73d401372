import type { Stats } from "node:fs";
import type { OutputMode } from "../../api/submission.js";
import type { RunSettings } from "../../config/run-settings.js";
import type { Caller } from "../caller.js";
import { ownLine, STDERR, STDOUT, type Descriptor } from "../output/print.js";
import { isDevNull, isSamePlace } from "../output/terminal.js";
import type { RawTerminal } from "./suspend.js";

const NEWLINE = 0x0a;

/** The caller's stdout and stderr, as the place where a run's output goes. */
export class Destination {
  readonly kind: "terminal" | "file" | "null" | "stream";
  /** Under `--tty`, takes the terminal back once all of an attempt's output is on it. */
  beforeSaying = (): void => {};
  /** Set under `--tty`, where there is a keyboard. */
  rawTerminal?: RawTerminal;
  private readonly isShared: boolean;
  /** In a regular file: where this attempt's output began, and how much snug has added since. */
  private span: { startBytes: number; writtenBytes: number; hasStdout: boolean } | null = null;
  private isMidLine = false;
  /** Something has gone down a pipe or the like, from where it cannot be taken back. */
  private hasStreamed = false;

  constructor(readonly caller: Caller) {
    const stdout = caller.stat(STDOUT);
    this.kind = caller.isTerminal(STDOUT) ? "terminal" : kindOf(stdout);
    this.isShared = isSamePlace(stdout, caller.stat(STDERR));
  }

  outputMode(settings: Partial<RunSettings>): OutputMode {
    if (settings.hold || ((settings.retries ?? 0) > 0 && !settings.tty)) return "held";
    return this.kind === "stream" ? "piped" : "live";
  }

  async write(descriptor: Descriptor, bytes: Buffer): Promise<void> {
    if (bytes.length === 0) return;
    this.hasStreamed ||= this.kind === "stream" && descriptor === STDOUT;
    if (this.kind === "file" && (descriptor === STDOUT || this.isShared)) {
      this.span ??= {
        startBytes: this.caller.stat(STDOUT).size,
        writtenBytes: 0,
        hasStdout: false,
      };
      this.span.writtenBytes += bytes.length;
      this.span.hasStdout ||= descriptor === STDOUT;
    }
    if (descriptor === STDERR || (this.isShared && this.kind === "terminal")) {
      this.isMidLine = bytes.at(-1) !== NEWLINE;
    }
    await this.caller.write(descriptor, bytes);
  }

  /** One line of snug's own, on a line of its own. Losing it is no failure. */
  async say(message: string): Promise<void> {
    this.beforeSaying();
    const line = ownLine(message);
    const bytes = this.isMidLine ? Buffer.concat([Buffer.of(NEWLINE), line]) : line;
    this.isMidLine = false;
    if (this.span !== null && this.isShared) this.span.writtenBytes += bytes.length;
    await this.caller.write(STDERR, bytes, true).catch(() => {});
  }

  /** Says why a run waits, unless the user has been told that of another. */
  async sayWaiting(message: string): Promise<void> {
    if (this.caller.unsaid(["a run is waiting"]).length > 0) await this.say(message);
  }

  /** Takes back an attempt's output, so that a retry may follow. False if that cannot be done. */
  async discardAttempt(): Promise<boolean> {
    // A server that has taken over does not know what the one before it sent.
    if (this.hasStreamed) return false;
    const { span } = this;
    this.span = null;
    if (span === null || !span.hasStdout) return true;
    const { startBytes, writtenBytes } = span;
    const isRewound = await this.caller.rewind(startBytes + writtenBytes, startBytes);
    if (isRewound && this.isShared) this.isMidLine = false;
    return isRewound;
  }
}

function kindOf(stats: Stats): Destination["kind"] {
  if (stats.isFile()) return "file";
  return isDevNull(stats) ? "null" : "stream";
}
