import type { RequestOptions } from "node:http";
import { InputError } from "../core/errors.js";
import { parseAddress, type Address } from "./address.js";
import { pause } from "./base-transport.js";
import { Client } from "./client.js";
import { ApiError, ServerUnavailable, Untrusted } from "./errors.js";
import { nodeHttp } from "./node-http.js";
import { ping } from "./ping.js";
import type { OnSilence } from "./silence.js";
import { Transport, type Absence, type Endpoint } from "./transport.js";

export interface RemoteOptions {
  servers: string[];
  token: string;
  /** Certificates to trust, in PEM format, in place of the system's. */
  caFile?: string;
  /**
   * A silent server is given up only once another leads. It is for callers with a time limit of
   * their own, who would swamp a busy server if they all asked after it.
   */
  patient?: boolean;
  /** Told when a server is given up for its silence, and a leader is looked for. */
  onSilence?: OnSilence;
}

/** How long a call waits for a leader. */
const OUTAGE_MS = 60_000;
/** The same where nothing has ever listened, which is more likely a wrong address. */
const FIRST_CONTACT_MS = 3000;
const ROUND_MS = 250;

export function connectRemote(options: RemoteOptions): Client {
  return new Client(new Transport(remoteEndpoint(options)));
}

/** Whichever of several servers leads. */
export function remoteEndpoint(options: RemoteOptions): Endpoint {
  if (options.servers.length === 0) throw new InputError("give the address of a server");
  if (!/^[!-~]+$/.test(options.token)) {
    throw new InputError("that is not a token; give what `snug token create` printed");
  }
  return new RemoteEndpoint(options.servers.map(parseAddress), options);
}

class RemoteEndpoint implements Endpoint {
  private readonly places = new Map<Address, RequestOptions & { agent: { destroy(): void } }>();
  private leader: RequestOptions | null = null;
  private search: Promise<void> | null = null;
  private closed = false;

  constructor(
    private readonly addresses: Address[],
    private readonly options: RemoteOptions,
  ) {}

  locate(): RequestOptions | null {
    return this.leader;
  }

  restore(absence: Absence, refusal?: ApiError): Promise<void> {
    if (absence === "outdated" && refusal) return Promise.reject(refusal);
    this.leader = null;
    this.search ??= this.findLeader(absence).finally(() => (this.search = null));
    return this.search;
  }

  async answers(place: RequestOptions): Promise<boolean> {
    const gone = this.options.patient
      ? await this.anotherLeads(place)
      : (await ping(place)) !== null;
    if (gone && this.leader === place) {
      const message = `the server at ${place.host}:${place.port} does not answer`;
      this.options.onSilence?.({ message, halted: false });
    }
    if (gone) this.broke(place);
    return !gone;
  }

  broke(place: RequestOptions): void {
    if (this.leader === place) this.leader = null;
  }

  close(): void {
    this.closed = true;
    for (const { agent } of this.places.values()) agent.destroy();
  }

  private async anotherLeads(place: RequestOptions): Promise<boolean> {
    const others = [...this.places.values()].filter((other) => other !== place);
    return (await Promise.all(others.map((other) => ping(other)))).includes(null);
  }

  /** Each address is asked at its own pace, so that a silent one delays no other. */
  private async findLeader(absence: Absence): Promise<void> {
    const began = performance.now();
    const found = new AbortController();
    let patienceMs = absence === "unreachable" ? FIRST_CONTACT_MS : OUTAGE_MS;
    const askUntilItLeads = async (address: Address): Promise<RequestOptions> => {
      const place = await this.placeOf(address);
      for (;;) {
        const failure = await ping(place, found.signal);
        if (failure === null) return place;
        if (isFinal(failure)) throw failure;
        if (failure instanceof ApiError) patienceMs = OUTAGE_MS;
        const over = this.closed || found.signal.aborted || performance.now() - began > patienceMs;
        if (over) throw new ServerUnavailable(`${address.origin}: ${failure.message}`);
        await pause(ROUND_MS, found.signal);
      }
    };
    const asked = this.addresses.map(askUntilItLeads);
    // Every server would say the same of a token.
    const refused = new Promise<never>((_, reject) => {
      for (const one of asked) one.catch((error) => error instanceof ApiError && reject(error));
    });
    try {
      this.leader = await Promise.race([Promise.any(asked), refused]);
    } catch (error) {
      throw error instanceof AggregateError ? noLeader(error.errors as Error[]) : error;
    } finally {
      found.abort();
    }
  }

  private async placeOf(address: Address): Promise<RequestOptions> {
    const known = this.places.get(address);
    if (known !== undefined) return known;
    const { token, caFile } = this.options;
    const agent = address.secure
      ? new (await import("./tls-agent.js")).TlsAgent(address, caFile)
      : new (nodeHttp().Agent)({ keepAlive: true });
    const headers = { authorization: `Bearer ${token}` };
    const place = { host: address.host, port: address.port, headers, agent };
    this.places.set(address, place);
    return place;
  }
}

function isFinal(failure: Error): boolean {
  if (failure instanceof ApiError) return failure.code === "unauthorized";
  return failure instanceof Untrusted;
}

function noLeader(failures: Error[]): Error {
  const own = failures.find((failure) => !(failure instanceof ServerUnavailable));
  const causes = failures.map((failure) => failure.message).join("; ");
  return own ?? new ServerUnavailable(`cannot reach a server that leads (${causes})`);
}
