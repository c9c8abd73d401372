import type { Hello, LogQuery, LogReceipt, Order, Report } from "../api/worker-protocol.js";
import { callRoute, openBytes, openLines, pathOf } from "../client/calls.js";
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
    const orders = await openLines(this.transport, "POST /v1/worker/connect", hello, signal);
    yield* orders as AsyncIterable<WorkerOrder>;
  }

  async report(news: Omit<Report, "session" | "sentAt">): Promise<void> {
    const report: Report = { session: this.id, sentAt: Date.now(), ...news };
    await callRoute(this.transport, "POST /v1/worker/report", report);
  }

  sendLog(place: Omit<LogQuery, "session">, bytes: Buffer): Promise<LogReceipt> {
    const path = pathOf("POST /v1/worker/log", { ...place, session: this.id });
    return this.transport.json("POST", path, bytes);
  }

  readStdin(id: AttemptId, signal: AbortSignal): Promise<AsyncIterable<Buffer>> {
    return openBytes(this.transport, "GET /v1/worker/stdin", { ...id, session: this.id }, signal);
  }

  close(cause: unknown): void {
    this.ended.abort(cause);
    this.transport.close();
  }
}
