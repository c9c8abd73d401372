import type {
  IncomingMessage,
  RequestListener,
  Server as HttpServer,
  ServerResponse,
} from "node:http";
import type { Logger } from "pino";
import type { ServerSettings } from "../api/defaults.js";
import type { StatusView } from "../api/views.js";
import { InputError } from "../core/errors.js";
import { VERSION } from "../core/version.js";
import { withoutPassword } from "../system/database-url.js";
import { hasClaims } from "./home/binding.js";
import {
  isNetworked,
  prepareHome,
  removeOwner,
  socketPathFor,
  writeOwner,
} from "./home/ownership.js";
import { claimHost, releaseHost, startBeating } from "./home/shared-home.js";
import { StateDisk } from "./home/state-disk.js";
import { leaderListener, standbyListener } from "./http/app.js";
import type { OpenDoor } from "./http/door.js";
import type { Control } from "./http/handlers.js";
import { addressOf, listenOnPort, listenOnSocket, type Port } from "./http/listen.js";
import type { LoadExecutor } from "./launch/executor.js";
import { leadAlone, peerText, type Basis, type Leadership } from "./lead/leadership.js";
import type { Term } from "./lead/term.js";
import { listWorkers } from "./operations/fleet.js";
import { boundsView, timeText } from "./views.js";

export interface ServerOptions {
  home: string;
  settings: ServerSettings;
  /** Takes a home on a network filesystem from a host that is gone. */
  takeOver: boolean;
  /** The flags to repeat when a client restarts it. */
  flags: string[];
  log: Logger;
  loadExecutor: LoadExecutor;
}

/** How long callers get to read their last answers before a stopping server cuts them off. */
const FAREWELL_MS = 50;

/** Owns a home and its doors, and passes each call to the present term, if there is one. */
export class Server implements Control {
  private readonly startedAt = Date.now();
  private readonly listeners = new WeakMap<Term, RequestListener>();
  private readonly standby: RequestListener;
  private http: HttpServer | null = null;
  private port: Port | null = null;
  private shared: OpenDoor | null = null;
  private stopping: Promise<number> | null = null;

  private constructor(
    private readonly basis: Basis,
    private readonly leadership: Leadership,
    private readonly socket: string,
  ) {
    this.standby = standbyListener(this, basis.log);
  }

  static async start({ takeOver, flags, ...given }: ServerOptions): Promise<Server> {
    const { home, settings } = given;
    prepareHome(home);
    const networked = isNetworked(home);
    const socket = socketPathFor(home, networked);
    if (networked) await claimHost(home, takeOver);
    const basis: Basis = { ...given, address: null, disk: new StateDisk(home) };
    const leadership = await leadershipFor(basis, networked);
    if (!settings.worker && hasClaims(home)) {
      throw new InputError(
        "--no-worker: this home's worker still has attempts; start without it until they have ended",
      );
    }

    const server = new Server(basis, leadership, socket);
    const listener: RequestListener = (incoming, outgoing) => server.take(incoming, outgoing);
    if (settings.listen !== null) server.port = await listenOnPort(settings.listen, listener);
    basis.address = server.port && addressOf(server.port);
    await leadership.begin(basis.address);
    server.http = await listenOnSocket(socket, listener);
    if (networked) server.shared = await shareHome(basis, listener);
    const owner = { pid: process.pid, socket, door: server.shared?.door, flags };
    await basis.disk.guard(() => writeOwner(home, owner));
    return server;
  }

  /** Resolves when it has stopped and closed its last connection. */
  async closed(): Promise<void> {
    const doors = [this.http, this.shared?.http].flatMap((http) => http ?? []);
    await Promise.all(doors.map((http) => new Promise((resolve) => http.on("close", resolve))));
    await this.stopping;
  }

  async status(): Promise<StatusView> {
    const { home, settings } = this.basis;
    const context = this.leadership.term()?.context;
    const peers = await this.leadership.peers();
    const leader = peers.find((peer) => peer.leads && (context !== undefined || !peer.self));
    const addresses = [this.port && addressOf(this.port), ...peers.map((peer) => peer.address)];
    return {
      pid: process.pid,
      version: VERSION,
      home,
      socket: this.socket,
      url: this.port?.url ?? null,
      addresses: [...new Set(addresses)].filter((address) => address !== null),
      database: settings.database && withoutPassword(settings.database),
      role: context ? "leader" : "standby",
      leader: leader ? peerText(leader) : null,
      started_at: timeText(this.startedAt),
      paused: context?.engine.meta.paused ?? null,
      waiting: (await context?.store.counts.inState("waiting")) ?? null,
      running: context ? context.engine.countRunning() : null,
      workers: context ? listWorkers(context.engine.state) : [],
      surroundings: context?.local
        ? boundsView(context.local.runner.inheritance.bounds)
        : undefined,
      warnings: [this.leadership.warning, context?.local?.runner.gpuTrouble].flatMap(
        (one) => one ?? [],
      ),
    };
  }

  async otherLeader(): Promise<string | null> {
    const leader = (await this.leadership.peers()).find((peer) => peer.leads);
    return leader === undefined || leader.self ? null : peerText(leader);
  }

  stop(options: { cancel: boolean }): Promise<number> {
    this.stopping ??= this.shutDown(options);
    return this.stopping;
  }

  get isStopping(): boolean {
    return this.stopping !== null;
  }

  /** For a home that is no longer at its path. The process must then exit, and close nothing. */
  async forsake(): Promise<void> {
    await this.leadership.term()?.abandon();
  }

  private take(incoming: IncomingMessage, outgoing: ServerResponse): void {
    const term = this.leadership.term();
    (term === null ? this.standby : this.listenerOf(term))(incoming, outgoing);
  }

  private listenerOf(term: Term): RequestListener {
    let listener = this.listeners.get(term);
    if (listener === undefined) {
      listener = leaderListener(term.context, this);
      this.listeners.set(term, listener);
      // A cut connection tells a caller that its call may or may not have been carried out.
      term.abandoned.addEventListener("abort", () => {
        this.port?.http.closeAllConnections();
        if (this.stopping === null) this.cutOwnersCalls();
      });
    }
    return listener;
  }

  private async shutDown(options: { cancel: boolean }): Promise<number> {
    const { home } = this.basis;
    const leftRunning = await this.leadership.end(options, () => {
      removeOwner(home);
      this.http?.close();
      this.shared?.http.close();
      this.port?.http.close().closeAllConnections();
    });
    // What runs on Slurm or on other workers can be taken up from any host.
    if (leftRunning === 0 || !hasClaims(home)) releaseHost(home);
    setTimeout(() => this.cutOwnersCalls(), FAREWELL_MS);
    return leftRunning;
  }

  private cutOwnersCalls(): void {
    this.http?.closeAllConnections();
    this.shared?.http.closeAllConnections();
  }
}

/** A server that other hosts cannot reach still serves its own. */
async function shareHome(
  { home, log }: Basis,
  listener: RequestListener,
): Promise<OpenDoor | null> {
  startBeating(home);
  const { openDoor } = await import("./http/door.js");
  return openDoor(listener).catch((err: unknown) => {
    log.warn({ err }, "other hosts cannot reach this server");
    return null;
  });
}

async function leadershipFor(basis: Basis, networked: boolean): Promise<Leadership> {
  const { database } = basis.settings;
  if (database === null) return leadAlone(basis, networked);
  // The driver would cost every other server memory and time.
  const { Elected } = await import("./lead/elected.js");
  return new Elected(basis, database, networked);
}
