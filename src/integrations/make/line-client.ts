/** The client of one line, as the helper acts for it. */
import { EventEmitter } from "node:events";
import { realpathSync, statSync, type Stats } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { getSystemErrorMap } from "node:util";
import {
  mustDieOfSignal,
  type Caller,
  type CaughtSignal,
  type EndingSignal,
} from "../../shell/caller.js";
import { signalStatus } from "../../shell/exit-status.js";
import { OutputError, ownLine, STDERR, STDOUT, type Descriptor } from "../../shell/output/print.js";
import { DONE, frameOf, MESSAGE_BYTES, type Order, type Request } from "./protocol.js";

const { errno: ERRNO, signals: SIGNALS } = constants;
const GONE = new Error("the line has gone");

/** An order that the client has yet to carry out. */
interface Pending {
  sinceMs: number;
  settle(errno: number | null): void;
}

export class LineClient implements Caller {
  readonly pid: number;
  readonly env: Record<string, string>;
  readonly endingSignals: EndingSignal[] = ["SIGINT", "SIGTERM", "SIGQUIT"];
  readonly gone: AbortSignal;
  /** Resolves when it has been told to end. */
  readonly ended: Promise<void>;
  /** It went without being told to, so it was killed. */
  isLost = false;
  private readonly going = new AbortController();
  private readonly signals = new EventEmitter();
  private readonly pending: Pending[] = [];
  private readonly endsWithTerminal: boolean;
  private unheard: number[] = [];
  private unread: Buffer = Buffer.alloc(0);
  private hungUp = false;
  private markEnded = (): void => {};

  constructor(
    private readonly socket: Socket,
    private readonly request: Request,
    readonly unsaid: (notices?: string[]) => string[],
  ) {
    this.pid = request.pid;
    this.env = request.env;
    this.gone = this.going.signal;
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
    this.endsWithTerminal = this.isTerminal(STDOUT) && this.isTerminal(STDERR);
    if (this.endsWithTerminal) this.endingSignals.push("SIGHUP");
    else this.onSignal("SIGHUP", () => (this.hungUp = true));
    socket.on("data", (bytes: Buffer) => this.hear(bytes));
    socket.on("close", () => {
      this.isLost = !this.gone.aborted;
      this.forget();
    });
  }

  exactEnvironment(): Record<string, string> {
    return { ...this.env };
  }

  folder(): string {
    return this.request.folder;
  }

  isTerminal(descriptor: number): boolean {
    return this.request.terminals[descriptor] === true;
  }

  stat(descriptor: number): Stats {
    return statSync(`/proc/${this.pid}/fd/${descriptor}`);
  }

  realPath(descriptor: number): string {
    return realpathSync(`/proc/${this.pid}/fd/${descriptor}`);
  }

  async write(descriptor: Descriptor, bytes: Buffer, isOwn = false): Promise<void> {
    const { written } = this.request;
    const repeatedBytes = isOwn ? 0 : Math.min(written[descriptor] ?? 0, bytes.length);
    written[descriptor] = (written[descriptor] ?? 0) - repeatedBytes;
    const rest = bytes.subarray(repeatedBytes);
    const stream = descriptor === STDOUT ? "stdout" : "stderr";
    const errno = await this.order(isOwn ? "own words" : stream, rest.length, rest);
    const outlastsTerminal = this.isTerminal(descriptor) && !this.endsWithTerminal;
    if (errno === 0 || (errno === ERRNO.EIO && outlastsTerminal)) return;
    const [code = "UNKNOWN", cause = `error ${errno}`] = getSystemErrorMap().get(-errno) ?? [];
    throw new OutputError(Object.assign(new Error(cause), { code, errno: -errno }));
  }

  stalledMs(): number | null {
    const [oldest] = this.pending;
    return oldest === undefined ? null : Date.now() - oldest.sinceMs;
  }

  async rewind(sizeBytes: number, offset: number): Promise<boolean> {
    return this.stat(STDOUT).size === sizeBytes && (await this.order("rewind", offset)) === 0;
  }

  say(message: string): void {
    this.write(STDERR, ownLine(message), true).catch(() => {});
  }

  onSignal(signal: CaughtSignal, listener: () => void): void {
    this.signals.on(String(SIGNALS[signal]), listener);
    // Those who listen are ready only once they have begun to submit.
    if (this.unheard.length > 0) queueMicrotask(() => this.passSignals());
  }

  hasHungUp(): boolean {
    return this.hungUp;
  }

  async stop(): Promise<boolean> {
    return (await this.order("stop").catch(() => null)) === 0;
  }

  endAs(signal: EndingSignal): Promise<never> {
    if (mustDieOfSignal(this)) this.end("die", SIGNALS[signal]);
    else this.end("exit", signalStatus(signal));
    return new Promise(() => {});
  }

  /** Resolves once no signal can end it unnoticed. */
  async take(): Promise<void> {
    await this.order("take");
  }

  /** Gives its last order. Output for which its reader has no room then is dropped. */
  end(order: Order, number = 0): void {
    if (!this.gone.aborted) this.socket.end(frameOf(order, number));
    this.forget();
    this.markEnded();
  }

  /** Resolves when all that it was told to say is written. */
  async flush(): Promise<void> {
    if (this.pending.length > 0) await this.order("own words").catch(() => {});
  }

  /** Takes what the client has sent since its request. */
  hear(bytes: Buffer): void {
    this.unread = Buffer.concat([this.unread, bytes]);
    for (; this.unread.length >= MESSAGE_BYTES; this.unread = this.unread.subarray(MESSAGE_BYTES)) {
      const [kind, number = 0] = this.unread;
      if (kind === DONE) this.pending.shift()?.settle(number);
      else if (!this.gone.aborted && !this.unheard.includes(number)) this.unheard.push(number);
      this.passSignals();
    }
  }

  private passSignals(): void {
    this.unheard = this.unheard.filter((number) => !this.signals.emit(String(number)));
  }

  /** Resolves with the order's errno, or 0. */
  private order(order: Order, number = 0, bytes?: Buffer): Promise<number> {
    return new Promise((resolve, reject) => {
      if (this.gone.aborted) return reject(GONE);
      const settle: Pending["settle"] = (errno) => (errno === null ? reject(GONE) : resolve(errno));
      this.pending.push({ sinceMs: Date.now(), settle });
      this.socket.write(frameOf(order, number, bytes));
    });
  }

  private forget(): void {
    this.going.abort(GONE);
    for (const order of this.pending.splice(0)) order.settle(null);
  }
}
