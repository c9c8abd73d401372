import pg from "pg";
import { assert, InputError } from "../../core/errors.js";
import type { AttemptId } from "../../core/scheduler/attempt.js";
import { LeadLost } from "../errors.js";
import { checkFormat } from "../migrations.js";
import type { Store } from "../store.js";
import { causeOf, connectTo, cut, prepareSession, SILENCE_MS } from "./connection.js";
import { LEADER_SESSION, openLeaderStore, type Lock } from "./lead.js";

/** A server that is connected to the database. */
export interface Peer {
  homeId: string;
  host: string;
  home: string;
  /** Null if it listens on no port. */
  address: string | null;
}

export interface PresentPeer extends Peer {
  leads: boolean;
  /** Whether this peer is the server that asked. */
  self: boolean;
}

const HEARTBEAT_MS = 500;
const SESSION_PREFIX = "snug server ";
/** Advisory locks belong to one database. The first key is "snug" in ASCII. */
const LEAD_LOCK = "1936618855, 1";
const SET_UP_LOCK = "1936618855, 2";

/** Tables that must exist before any server leads. They are outside the migrations, and fixed. */
const SET_UP = `
  select pg_advisory_xact_lock(${SET_UP_LOCK});
  create table if not exists format (version integer primary key);
  create table if not exists lead (database_id text not null, epoch bigint not null, home_id text);
  create table if not exists servers (home_id text primary key, peer_json text not null);
  insert into lead select gen_random_uuid(), 0, null where not exists (select 1 from lead)`;

/** Ends the connections of earlier leaders and waits, so that none of them can still commit. */
const END_EARLIER_LEADERS = `
  select pg_terminate_backend(pid, 1000) from pg_stat_activity
  where datname = current_database() and usename = current_user
    and application_name = '${LEADER_SESSION}'`;

const CONNECTED_PEERS = `
  select peer_json, home_id = (select home_id from lead) as leads,
    '${SESSION_PREFIX}' || home_id = current_setting('application_name') as self
  from servers
  where '${SESSION_PREFIX}' || home_id in
    (select application_name from pg_stat_activity where datname = current_database())
  order by leads desc, home_id`;

/**
 * One server's session with the database, in which it may come to hold the leader's lock. The
 * database ends a silent session after `SILENCE_MS`; the server, counting from before it last
 * spoke, gives up sooner. So two servers never both believe that they lead. A lost session stays lost.
 */
export class DatabaseSession implements Lock {
  private readonly losing = new AbortController();
  readonly lost = this.losing.signal;
  /** What its URL leaves unprotected, once it has connected. */
  warning: string | null = null;
  private client: pg.Client | null = null;
  private config: pg.ClientConfig = {};
  private heardAt = performance.now();
  private heartbeat: NodeJS.Timeout | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly url: string) {}

  /** Resolves to the id that tells this database from every other. */
  async connect(): Promise<string> {
    try {
      const { client, config, warning } = await connectTo(this.url, (made) => {
        this.lost.throwIfAborted();
        this.client = made;
      });
      client.on("error", (error) => this.lose(causeOf(error)));
      this.config = config;
      this.warning = warning;
      this.heardAt = performance.now();
      this.heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS);
      await prepareSession(client, SESSION_PREFIX);
    } catch (error) {
      throw this.lose(causeOf(error));
    }
    await this.checkEncoding();
    await this.ask(`set idle_session_timeout = ${SILENCE_MS}; ${SET_UP}`);
    const formats = await this.ask<{ version: number }>("select version from format");
    checkFormat(formats);
    const [lead] = await this.ask<{ database_id: string }>("select database_id from lead");
    return lead?.database_id ?? "";
  }

  async announce(self: Peer): Promise<void> {
    await this.ask(
      `insert into servers values (${literal(self.homeId)}, ${literal(JSON.stringify(self))})
         on conflict (home_id) do update set peer_json = excluded.peer_json;
       set application_name = ${literal(SESSION_PREFIX + self.homeId)}`,
    );
  }

  /** The store of a new epoch, or null while another server leads. */
  async tryToLead(homeId: string): Promise<Store | null> {
    const [lock] = await this.ask<{ won: boolean }>(
      `select pg_try_advisory_lock(${LEAD_LOCK}) as won`,
    );
    if (!lock?.won) return null;
    await this.ask(END_EARLIER_LEADERS);
    const [lead] = await this.ask<{ epoch: number }>(
      `update lead set epoch = epoch + 1, home_id = ${literal(homeId)} returning epoch`,
    );
    return openLeaderStore(this.config, lead?.epoch ?? 0, this);
  }

  /** The servers that are connected, the leader first. */
  async peers(): Promise<PresentPeer[]> {
    const rows = await this.ask<{ peer_json: string; leads: boolean | null; self: boolean }>(
      CONNECTED_PEERS,
    );
    return rows.map((row) => ({
      ...(JSON.parse(row.peer_json) as Peer),
      leads: row.leads === true,
      self: row.self,
    }));
  }

  /** For a standby, which has no store: the attempts on a worker that have no result. */
  openAttempts(worker: string): Promise<AttemptId[]> {
    return this.ask<AttemptId>(
      `select run_id as run, number from runs join attempts on run_id = id
       where state = 'running' and outcome is null and worker = ${literal(worker)}`,
    );
  }

  /** Whether the database is certain not to have ended this session for silence. */
  holds(): boolean {
    const silent = performance.now() - this.heardAt > SILENCE_MS - HEARTBEAT_MS;
    if (silent) this.lose("this server and the database have not spoken for too long");
    return !this.lost.aborted;
  }

  check(): void {
    if (!this.holds()) throw this.lost.reason as LeadLost;
  }

  lose(cause: string): LeadLost {
    clearInterval(this.heartbeat);
    this.losing.abort(new LeadLost(cause));
    if (this.client !== null) cut(this.client);
    return this.lost.reason as LeadLost;
  }

  private async checkEncoding(): Promise<void> {
    const [server] = await this.ask<{ server_encoding: string }>("show server_encoding");
    if (server?.server_encoding !== "UTF8") {
      throw new InputError(
        `its encoding is ${server?.server_encoding}; make it with createdb -E UTF8`,
      );
    }
  }

  private beat(): void {
    // A failure has lost the session, which is how it is reported.
    if (this.holds()) this.ask("select 1").catch(() => undefined);
  }

  /**
   * Each is one message, without parameters. A server that was paused between the messages of a
   * query with parameters would not count as silent, and would keep its lock.
   */
  private ask<Row>(text: string): Promise<Row[]> {
    const answer = this.queue.then(async () => {
      this.check();
      assert(this.client !== null, "a session connects before it asks");
      const askedAt = performance.now();
      const result = await this.client.query(text).catch((error: unknown) => {
        throw this.lose(causeOf(error));
      });
      this.heardAt = askedAt;
      return result.rows as Row[];
    });
    this.queue = answer.catch(() => undefined);
    return answer;
  }
}

function literal(text: string): string {
  return pg.escapeLiteral(text);
}
