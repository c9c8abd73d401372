import { isatty } from "node:tty";
import type { Progress } from "../follow/progress.js";
import { ownLine, STDERR, STDOUT, writeBytes, type Descriptor } from "../output/print.js";

const FLUSH_BYTES = 64 * 1024;
const FLUSH_MS = 20;
const NEWLINE = 0x0a;

/** Writes many runs' short outputs in order and in few calls, around a progress bar. */
export class BatchOutput {
  private pending: { descriptor: Descriptor; chunks: Buffer[] }[] = [];
  private pendingBytes = 0;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> = Promise.resolve();
  private readonly isStdoutTerminal = isatty(STDOUT);
  /** What was last put on the terminal, or on stderr, did not end its line. */
  private isMidLine = false;
  /** For any other work that nobody awaits. */
  fail: (error: unknown) => void = () => {};
  /** Rejects when a write fails, even one that nobody awaits. */
  readonly failed = new Promise<never>((_, reject) => (this.fail = reject));

  constructor(private readonly progress: Progress) {}

  /** Resolves at once, unless so much is pending that the reader must catch up. */
  async write(descriptor: Descriptor, bytes: Buffer): Promise<void> {
    this.add(descriptor, bytes);
    if (this.pendingBytes >= FLUSH_BYTES) await this.flush();
  }

  say(message: string): void {
    if (this.isMidLine) this.add(STDERR, Buffer.of(NEWLINE));
    this.add(STDERR, ownLine(message));
  }

  flush(): Promise<void> {
    const { pending, isMidLine } = this;
    this.pending = [];
    this.pendingBytes = 0;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.writing = this.writing.then(async () => {
      for (const { descriptor, chunks } of pending) {
        if (this.sharesBarLine(descriptor)) this.progress.holdBack(true);
        await writeBytes(descriptor, Buffer.concat(chunks));
      }
      this.progress.holdBack(isMidLine);
    });
    return this.writing;
  }

  private add(descriptor: Descriptor, bytes: Buffer): void {
    if (bytes.length === 0) return;
    const last = this.pending.at(-1);
    if (last?.descriptor === descriptor) last.chunks.push(bytes);
    else this.pending.push({ descriptor, chunks: [bytes] });
    this.pendingBytes += bytes.length;
    if (this.sharesBarLine(descriptor)) this.isMidLine = bytes.at(-1) !== NEWLINE;
    this.timer ??= setTimeout(() => void this.flush().catch(this.fail), FLUSH_MS);
  }

  private sharesBarLine(descriptor: Descriptor): boolean {
    return descriptor === STDERR || this.isStdoutTerminal;
  }
}
