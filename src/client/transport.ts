import type { EventEmitter } from "node:events";
import type { Agent, RequestOptions } from "node:http";
import { VERSION } from "../core/version.js";
import { BaseTransport, MOST_TRIES } from "./base-transport.js";
import { callRoute } from "./calls.js";
import { ApiError, ConnectionBroken, ServerUnavailable } from "./errors.js";
import { nodeHttp, readJson, readRefusal, type Reply } from "./node-http.js";
import { SocketCalls } from "./socket-calls.js";

/** Why a call found no server to take it. */
export type Absence =
  | "unreachable"
  /** This client had reached one before. */
  | "gone"
  /** It is of an earlier release than this client. */
  | "outdated"
  /** It does not lead. */
  | "standby"
  /** It has lost its database, or is about to lead. */
  | "leaderless";

/** Where a server is, and what to do when it is not there. */
export interface Endpoint {
  /** Null when none is known. */
  locate(): RequestOptions | null;
  /** Resolves when another try is worthwhile, and throws when it is not. */
  restore(absence: Absence, refusal?: ApiError): Promise<void>;
  /**
   * Whether a server that has been silent on a call is still there. Without it, a call waits, and
   * what it throws ends the call. `mayBeQuiet` says that the call may have nothing to report.
   */
  answers?(place: RequestOptions, mayBeQuiet: boolean): Promise<boolean>;
  /** A connection to this place has broken. */
  broke?(place: RequestOptions): void;
  close?(): void;
}

type Body = Buffer | AsyncIterable<Uint8Array> | undefined;

interface Call {
  method: string;
  path: string;
  body: Body;
  /** Set for an answer that goes on. */
  stream?: { signal: AbortSignal | undefined };
}

/** What is used of a `ClientRequest`. */
interface Outgoing extends EventEmitter {
  socket: { bytesRead: number } | null;
  destroy(error: Error): void;
}

const ABSENCES: Partial<Record<ApiError["code"], Absence>> = {
  version: "outdated",
  not_leader: "standby",
  no_leader: "leaderless",
};
const NOT_LISTENING = new Set(["ENOENT", "ECONNREFUSED", "EAGAIN"]);
const BROKEN = new Set(["ECONNRESET", "EPIPE"]);
/** Longer than the gap between a stream's keep-alives. */
const SILENCE_MS = 1500;

/** HTTP calls that outlast a restart of the server. */
export class Transport extends BaseTransport<Buffer> {
  private readonly socketCalls = new SocketCalls();
  private agent: Agent | undefined;
  private reached = false;
  /** That of the database that last answered. While runs are followed, no other may answer. */
  private lineage: string | undefined;
  private following = 0;

  constructor(private readonly endpoint: Endpoint) {
    super();
  }

  async json<Answer>(method: string, path: string, body?: unknown): Promise<Answer> {
    return readJson<Answer>(await this.call({ method, path, body: encode(body) }));
  }

  async upload<Answer>(path: string, bytes: AsyncIterable<Uint8Array>): Promise<Answer> {
    // A stream can be sent only once, so the server must be known to be there.
    await this.repeatable(() => callRoute(this, "GET /v1/ping"));
    return readJson<Answer>(await this.call({ method: "POST", path, body: bytes }));
  }

  async stream(
    method: string,
    path: string,
    body: unknown,
    signal?: AbortSignal,
  ): Promise<AsyncIterable<Buffer>> {
    const call = { method, path, body: encode(body), stream: { signal } };
    return chunksOf(await this.call(call), signal);
  }

  override async *resumed<Item>(open: () => Promise<AsyncIterable<Item>>): AsyncGenerator<Item> {
    this.following += 1;
    try {
      yield* super.resumed(open);
    } finally {
      this.following -= 1;
      if (this.following === 0) this.lineage = undefined;
    }
  }

  override withoutWaiting(): Transport {
    const { endpoint } = this;
    return new Transport({
      locate: () => endpoint.locate(),
      restore: () => Promise.reject(new ServerUnavailable("the server is away")),
      answers: endpoint.answers?.bind(endpoint),
      broke: endpoint.broke?.bind(endpoint),
    });
  }

  close(): void {
    this.socketCalls.close();
    this.agent?.destroy();
    this.endpoint.close?.();
  }

  private async call(call: Call): Promise<Reply> {
    for (let tries = 1; tries <= MOST_TRIES; tries += 1) {
      const place = this.endpoint.locate();
      const response = place && (await this.send(place, call));
      if (response === null) {
        await this.endpoint.restore(this.reached ? "gone" : "unreachable");
        continue;
      }
      this.reached = true;
      this.lineage = (response.headers["snug-lineage"] as string | undefined) ?? this.lineage;
      if ((response.statusCode ?? 500) < 400) return response;
      const refusal = await readRefusal(response);
      const absence = ABSENCES[refusal.code];
      // A stream can be sent only once.
      if (absence === undefined || !isWhole(call.body)) throw refusal;
      await this.endpoint.restore(absence, refusal);
    }
    throw new ServerUnavailable("the server keeps going away; see server.log in snug's home");
  }

  /** Resolves to null if nothing listens, in which case nothing was sent. */
  private send(place: RequestOptions, call: Call): Promise<Reply | null> {
    const signal = call.stream?.signal;
    return new Promise((resolve, reject) => {
      const outgoing = this.request(place, call, resolve, reject);
      if (this.endpoint.answers) this.cutIfDead(outgoing, place, call, reject);
      outgoing.on("error", (error: NodeJS.ErrnoException) => {
        if (signal?.aborted) return reject(error);
        this.endpoint.broke?.(place);
        const nothingListens = error.syscall === "connect" && NOT_LISTENING.has(error.code ?? "");
        if (nothingListens) return resolve(null);
        // A network fails in more ways than a Unix socket does.
        const broken = place.socketPath === undefined || BROKEN.has(error.code ?? "");
        reject(broken ? new ConnectionBroken() : error);
      });
    });
  }

  private request(
    place: RequestOptions,
    { method, path, body, stream }: Call,
    onReply: (reply: Reply) => void,
    onUnsent: (error: unknown) => void,
  ): Outgoing {
    const headers: Record<string, string> = { "snug-version": VERSION };
    if (this.following > 0 && this.lineage) headers["snug-lineage"] = this.lineage;
    const { socketPath } = place;
    const asked = { method, path, signal: stream?.signal };
    if (socketPath !== undefined && isWhole(body)) {
      return this.socketCalls.send({ ...asked, socketPath, headers, body }, onReply);
    }
    const { Agent, request } = nodeHttp();
    const agent = (this.agent ??= new Agent({ keepAlive: true }));
    const options = { agent, ...place, ...asked, headers: { ...place.headers, ...headers } };
    const outgoing = request(options, onReply);
    if (isWhole(body)) return outgoing.end(body);
    import("node:stream/promises").then(({ pipeline }) => pipeline(body, outgoing)).catch(onUnsent);
    return outgoing;
  }

  /** A paused server and a lost machine close no connection, so a silent one is asked after. */
  private cutIfDead(
    outgoing: Outgoing,
    place: RequestOptions,
    call: Call,
    reject: (error: Error) => void,
  ): void {
    let heardBytes = 0;
    let closed = false;
    const check = async (): Promise<void> => {
      const bytes = outgoing.socket?.bytesRead ?? 0;
      const mayBeQuiet = call.stream !== undefined && this.reached;
      const alive = bytes > heardBytes || (await this.endpoint.answers?.(place, mayBeQuiet));
      heardBytes = bytes;
      if (!alive) throw new ConnectionBroken();
      if (!closed) timer.refresh();
    };
    const cut = (error: Error): void => {
      reject(error);
      if (!closed) outgoing.destroy(error);
    };
    const timer = setTimeout(() => void check().catch(cut), SILENCE_MS);
    outgoing.on("close", () => {
      closed = true;
      clearTimeout(timer);
    });
  }
}

function isWhole(body: Body): body is Buffer | undefined {
  return body === undefined || Buffer.isBuffer(body);
}

/** Bytes are sent as they are. */
function encode(body: unknown): Buffer | undefined {
  return body === undefined || Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
}

async function* chunksOf(response: Reply, signal?: AbortSignal): AsyncGenerator<Buffer> {
  try {
    yield* response;
  } catch {
    signal?.throwIfAborted();
    throw new ConnectionBroken();
  }
}
