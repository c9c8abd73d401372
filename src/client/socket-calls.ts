/**
 * HTTP calls over a home's Unix socket. Loading `node:http` and making its first call would be a
 * fifth of a quick command's time, and this server's answers need little of what it does.
 */
import { EventEmitter } from "node:events";
import { connect, type Socket } from "node:net";
import { AnswerParser } from "./answer-parser.js";
import type { Reply } from "./node-http.js";

export interface SocketRequest {
  socketPath: string;
  method: string;
  path: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
  signal: AbortSignal | undefined;
}

interface Connection {
  path: string;
  socket: Socket;
  call: SocketCall | null;
}

/** With this much of a body unread, the server has to wait. */
const MOST_UNREAD_BYTES = 64 * 1024;
const MOST_CONNECTIONS_KEPT = 256;

/** Keeps connections for later calls. An idle one does not keep the process alive. */
export class SocketCalls {
  private readonly connections = new Set<Connection>();

  send(request: SocketRequest, onReply: (reply: Reply) => void): SocketCall {
    const connection = this.idleAt(request.socketPath) ?? this.open(request.socketPath);
    const { socket } = connection;
    const release = (isReusable: boolean): void => {
      connection.call = null;
      if (isReusable && this.connections.size <= MOST_CONNECTIONS_KEPT) socket.unref();
      else socket.destroy();
    };
    return (connection.call = new SocketCall(socket.ref(), request, onReply, release));
  }

  close(): void {
    for (const { socket } of this.connections) socket.destroy();
  }

  private idleAt(path: string): Connection | undefined {
    for (const one of this.connections) {
      if (one.call === null && one.path === path && one.socket.writable) return one;
    }
    return undefined;
  }

  private open(path: string): Connection {
    const socket = connect(path);
    const connection: Connection = { path, socket, call: null };
    this.connections.add(connection);
    socket.on("data", (bytes: Buffer) => connection.call?.receive(bytes));
    socket.on("error", (error) => connection.call?.breakOff(error));
    socket.on("close", () => {
      this.connections.delete(connection);
      connection.call?.breakOff(Object.assign(new Error("socket hang up"), { code: "ECONNRESET" }));
    });
    return connection;
  }
}

/** Like a `ClientRequest`, it emits `error` if it fails before its answer begins, and `close` at last. */
class SocketCall extends EventEmitter {
  private readonly parser = new AnswerParser();
  private unread: Buffer[] = [];
  private unreadBytes = 0;
  private isAnswered = false;
  private isOver = false;
  private failure: Error | null = null;
  private wake: (() => void) | null = null;

  constructor(
    readonly socket: Socket,
    private readonly request: SocketRequest,
    private readonly onReply: (reply: Reply) => void,
    private readonly release: (isReusable: boolean) => void,
  ) {
    super();
    if (request.signal?.aborted) process.nextTick(this.abort);
    else socket.write(bytesOf(request));
    request.signal?.addEventListener("abort", this.abort);
  }

  receive(bytes: Buffer): void {
    try {
      for (const part of this.parser.feed(bytes)) {
        this.unread.push(part);
        this.unreadBytes += part.length;
      }
    } catch (error) {
      return this.destroy(error as Error);
    }
    const { head, isDone } = this.parser;
    if (head !== null && !this.isAnswered) {
      this.isAnswered = true;
      this.onReply({ ...head, [Symbol.asyncIterator]: () => this.body() });
    }
    // A refusal may come before all of the request has gone.
    if (isDone) this.end(head?.headers.connection !== "close" && this.socket.writableLength === 0);
    else if (this.unreadBytes > MOST_UNREAD_BYTES) this.socket.pause();
    this.wake?.();
  }

  /** What has arrived can still be read. */
  breakOff(error: Error): void {
    if (this.isOver) return;
    this.failure = error;
    if (!this.isAnswered) this.emit("error", error);
    this.end(false);
    this.wake?.();
  }

  destroy(error: Error): void {
    if (!this.isOver) this.unread = [];
    this.breakOff(error);
  }

  private readonly abort = (): void => {
    const error = new Error("The operation was aborted", { cause: this.request.signal?.reason });
    this.destroy(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
  };

  private end(isReusable: boolean): void {
    if (this.isOver) return;
    this.isOver = true;
    this.request.signal?.removeEventListener("abort", this.abort);
    this.release(isReusable);
    this.emit("close");
  }

  private async *body(): AsyncGenerator<Buffer> {
    try {
      while (this.unread.length > 0 || !this.isOver) {
        const parts = this.unread.splice(0);
        this.unreadBytes = 0;
        if (!this.isOver && this.socket.isPaused()) this.socket.resume();
        if (parts.length > 0) yield Buffer.concat(parts);
        else await new Promise<void>((resolve) => (this.wake = resolve));
      }
      if (this.failure !== null) throw this.failure;
    } finally {
      this.end(false);
    }
  }
}

function bytesOf({ method, path, headers, body }: SocketRequest): Buffer {
  const all = { host: "localhost", "content-length": String(body?.length ?? 0), ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  const head = Buffer.from(`${method} ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
  return body === undefined ? head : Buffer.concat([head, body]);
}
