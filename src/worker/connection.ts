import { LEASE_SHARES, type Hello } from "../api/worker-protocol.js";
import { pause } from "../client/base-transport.js";
import { ApiError, ConnectionBroken, ServerUnavailable, Untrusted } from "../client/errors.js";
import { remoteEndpoint, type RemoteOptions } from "../client/remote.js";
import { Transport } from "../client/transport.js";
import { InputError } from "../core/errors.js";
import { Reporter } from "./reporter.js";
import { Session, type WorkerOrder } from "./session.js";

/** The worker that a connection serves. */
export interface Party {
  hello(): Hello;
  obey(order: WorkerOrder): void;
  /** The connection has lost a session or failed to get one, and will try again. */
  cutOff(cause: Error): void;
}

const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 2000;
/** Before its first welcome a worker does not know its lease, which may be a single second. */
const LONGEST_FIRST_BACKOFF_MS = 400;
const FIRST_LEASE_MS = 30_000;
/** A welcome waits for a commit, so under a short lease it gets longer than other orders. */
const LEAST_WELCOME_WAIT_MS = 5000;
const FINAL_REFUSALS = new Set(["unauthorized", "forbidden", "refused", "invalid", "version"]);

/** Keeps a worker in session with whichever server leads. */
export class Connection {
  readonly reporter = new Reporter();
  private readonly closed = new AbortController();
  private latest: Session | null = null;
  private waiting: ((session: Session) => void)[] = [];
  private leaseMs = FIRST_LEASE_MS;
  private backoffMs = FIRST_BACKOFF_MS;
  private longestBackoffMs = LONGEST_FIRST_BACKOFF_MS;

  constructor(
    private readonly remote: RemoteOptions,
    private readonly party: Party,
  ) {}

  /** Resolves once it is closed, and rejects with a refusal that trying again would not mend. */
  async run(): Promise<void> {
    while (!this.closed.signal.aborted) {
      const endpoint = remoteEndpoint({ ...this.remote, patient: true });
      const session = new Session(new Transport(endpoint));
      this.latest = session;
      const cause = await this.serve(session);
      if (this.closed.signal.aborted) return;
      if (isFinal(cause)) throw cause;
      this.party.cutOff(cause);
      // The spread keeps a whole fleet from coming back in the same instant.
      await pause(this.backoffMs * (0.5 + Math.random()), this.closed.signal);
      this.backoffMs = Math.min(2 * this.backoffMs, this.longestBackoffMs);
    }
  }

  /** The open session, as soon as there is one. */
  session(): Promise<Session> {
    if (this.latest?.isOpen && this.latest.id !== "") return Promise.resolve(this.latest);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  /** Ends the session, so that the next tells the server of the worker anew. Attempts go on. */
  rejoin(): void {
    this.latest?.close(new Error("this worker's GPUs have changed"));
  }

  close(): void {
    this.closed.abort();
    this.latest?.close(new ConnectionBroken());
  }

  private get silenceMs(): number {
    return this.leaseMs * LEASE_SHARES.silence;
  }

  /** Returns why the session ended. */
  private async serve(session: Session): Promise<Error> {
    const giveUp = (): void => session.close(new ServerUnavailable("the server fell silent"));
    // A server whose machine goes down after taking the hello neither answers nor hangs up.
    let silence = setTimeout(giveUp, Math.max(LEAST_WELCOME_WAIT_MS, this.silenceMs));
    let heardAtMs = Infinity;
    try {
      for await (const order of session.orders(this.party.hello())) {
        // Orders that lay unread while this process was paused may be for attempts since lost.
        if (performance.now() - heardAtMs > this.silenceMs) giveUp();
        if (!session.isOpen) break;
        heardAtMs = performance.now();
        if (order.order === "welcome") {
          this.welcomed(session, order);
          clearTimeout(silence);
          silence = setTimeout(giveUp, this.silenceMs);
        }
        silence.refresh();
        this.party.obey(order);
      }
      session.close(new ConnectionBroken());
    } catch (error) {
      session.close(error);
    }
    clearTimeout(silence);
    this.reporter.disconnected();
    return session.cause as Error;
  }

  private welcomed(session: Session, welcome: { session: string; leaseMs: number }): void {
    session.id = welcome.session;
    this.leaseMs = welcome.leaseMs;
    this.longestBackoffMs = Math.min(LONGEST_BACKOFF_MS, welcome.leaseMs / 10);
    this.backoffMs = FIRST_BACKOFF_MS;
    this.reporter.connected(session, welcome.leaseMs * LEASE_SHARES.renewal);
    for (const resolve of this.waiting.splice(0)) resolve(session);
  }
}

function isFinal(cause: Error): boolean {
  if (cause instanceof ApiError) return FINAL_REFUSALS.has(cause.code);
  return cause instanceof Untrusted || cause instanceof InputError;
}
