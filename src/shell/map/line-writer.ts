import { isatty } from "node:tty";
import { safeText } from "../../core/safe-text.js";
import { STDERR, STDOUT, type Descriptor } from "../output/print.js";
import type { BatchOutput } from "./batch-output.js";

/** A longer line is passed on in parts, between which another run's lines may come. */
const HELD_BYTES = 16 * 1024 * 1024;
/** A lone CR begins a line too, so that a progress bar keeps its tag. */
const BEFORE_LINE = /(?:\n|\r(?!\n))(?!$)/g;
const IS_TERMINAL = { [STDOUT]: isatty(STDOUT), [STDERR]: isatty(STDERR) };

/** What GNU parallel's `--tag` puts before a line. Only a terminal has control characters spelled out. */
export function tagOf(values: string[], descriptor: Descriptor): string {
  const text = values.join(" ");
  return `${IS_TERMINAL[descriptor] ? safeText(text) : text}\t`;
}

/** Passes on one stream of an attempt in whole lines, each after a tag. Text here is Latin-1: bytes. */
export class LineWriter {
  private readonly tag: string;
  private previous = "\n";
  private held = "";

  constructor(
    private readonly output: BatchOutput,
    private readonly descriptor: Descriptor,
    tag: string,
  ) {
    this.tag = Buffer.from(tag).toString("latin1");
  }

  async write(bytes: Buffer): Promise<void> {
    // Each byte may be a line, and tags may be long.
    const step = Math.ceil(HELD_BYTES / (this.tag.length + 1));
    for (let start = 0; start < bytes.length; start += step) {
      const text = this.tagged(bytes.toString("latin1", start, start + step));
      // A CR at the very end may be half of a CRLF.
      const whole = Math.max(text.lastIndexOf("\n"), text.slice(0, -1).lastIndexOf("\r")) + 1;
      if (whole > 0) await this.release(text.slice(0, whole));
      this.held += text.slice(whole);
      if (this.held.length > HELD_BYTES) await this.release("");
    }
  }

  /** Writes a last line that has no end. `closesLine` gives it one. */
  end(closesLine = false): Promise<void> {
    return this.release(closesLine && this.previous !== "\n" ? "\n" : "");
  }

  private tagged(text: string): string {
    const joined = this.previous + text;
    this.previous = text.slice(-1);
    return this.tag === "" ? text : joined.replace(BEFORE_LINE, (end) => end + this.tag).slice(1);
  }

  private release(more: string): Promise<void> {
    const bytes = Buffer.from(this.held + more, "latin1");
    this.held = "";
    return this.output.write(this.descriptor, bytes);
  }
}
