import {
  WORKER_PATHS,
  type AttemptQuery,
  type Hello,
  type LogQuery,
  type LogReceipt,
  type Order,
  type Report,
} from "../api/worker-protocol.js";
import { readLines } from "../client/base-transport.js";
import type { Transport } from "../client/transport.js";
import type { AttemptId } from "../core/scheduler/attempt.js";
import type { LaunchOrder } from "../runner/launch-order.js";

export type WorkerOrder = Order<LaunchOrder>;

/**
 * The calls of one connection to a server. After any failure the whole session is given up, since
 * the next one begins by settling all that was in doubt.
 */
export class Session {
  /** Set by the welcome. */
  id = "";
  private readonly ended = new AbortController();

  constructor(private readonly transport: Transport) {}

  get isOpen(): boolean {
    return !this.ended.signal.aborted;
  }

  /** The error that it was first closed for. */
  get cause(): unknown {
    return this.ended.signal.reason as unknown;
  }

  async *orders(hello: Hello): AsyncGenerator<WorkerOrder> {
    const { signal } = this.ended;
    const chunks = await this.transport.stream("POST", WORKER_PATHS.connect, hello, signal);
    for await (const line of readLines(chunks)) yield JSON.parse(line) as WorkerOrder;
  }

  async report(news: Omit<Report, "session" | "sentAt">): Promise<void> {
    const report: Report = { session: this.id, sentAt: Date.now(), ...news };
    await this.transport.json("POST", WORKER_PATHS.report, report);
  }

  sendLog(place: Omit<LogQuery, "session">, bytes: Buffer): Promise<LogReceipt> {
    return this.transport.json("POST", this.pathWith(WORKER_PATHS.log, place), bytes);
  }

  readStdin(id: AttemptId, signal: AbortSignal): Promise<AsyncIterable<Buffer>> {
    return this.transport.stream("GET", this.pathWith(WORKER_PATHS.stdin, id), undefined, signal);
  }

  close(cause: unknown): void {
    this.ended.abort(cause);
    this.transport.close();
  }

  private pathWith(path: string, query: Omit<AttemptQuery, "session">): string {
    const pairs = Object.entries({ ...query, session: this.id });
    const texts = pairs.map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    return `${path}?${texts.join("&")}`;
  }
}
