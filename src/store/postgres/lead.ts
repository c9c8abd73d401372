import { Kysely, PostgresDialect, sql, type PostgresPoolClient } from "kysely";
import pg from "pg";
import { LeadLost } from "../errors.js";
import { migrate } from "../migrations.js";
import type { Tables, Transact } from "../schema.js";
import { Store } from "../store.js";
import { causeOf, cut, isStatementError, prepareSession } from "./connection.js";

/** The name of a leader's sessions, by which its successor finds and ends them. */
export const LEADER_SESSION = "snug leader";

const READING_CONNECTIONS = 3;

/** What the store needs of the session that holds the lock. */
export interface Lock {
  /** Throws `LeadLost` unless the lock is certain to be held at this moment. */
  check(): void;
  /** Gives the lock up, and returns the error to throw. */
  lose(cause: string): LeadLost;
  /** Fires when the lock is lost or given up. */
  readonly lost: AbortSignal;
}

/** The store of one epoch. Any doubt about a connection ends the lead, and with it this store. */
export async function openLeaderStore(
  config: pg.ClientConfig,
  epoch: number,
  lock: Lock,
): Promise<Store> {
  const connect = (size: number): Kysely<Tables> =>
    new Kysely({ dialect: new PostgresDialect({ pool: guardedPool(config, size, lock) }) });
  // With a connection of its own, a commit never waits behind slow reads.
  const writer = connect(1);
  await migrate(writer, "bigint");
  const transact: Transact = async (work) => {
    const result = await writer.transaction().execute(async (transaction) => {
      // The row lock makes a successor's new epoch wait for this transaction to end.
      const current = sql`select 1 from lead where epoch = ${sql.lit(epoch)} for share`;
      const { rows } = await current.execute(transaction);
      if (rows.length === 0) throw lock.lose("another server has taken the lead");
      return work(transaction);
    });
    // A server that was paused after its commit must not act on it.
    lock.check();
    return result;
  };
  return new Store(connect(READING_CONNECTIONS), transact, "ilike");
}

function guardedPool(
  config: pg.ClientConfig,
  size: number,
  lock: Lock,
): { connect(): Promise<PostgresPoolClient>; end(): Promise<void> } {
  // Given to the pool, the time limit on connecting would also cut short a wait for a busy one.
  class Client extends pg.Client {
    constructor() {
      super(config);
    }
  }
  const pool = new pg.Pool({ Client, max: size, idleTimeoutMillis: 0 });
  const guarded = new Map<pg.PoolClient, PostgresPoolClient>();
  const lose = (error: unknown): LeadLost => lock.lose(causeOf(error));
  let ending: Promise<void> | null = null;
  const end = (): Promise<void> => (ending ??= pool.end());
  pool.on("error", lose);
  lock.lost.addEventListener("abort", () => {
    for (const client of guarded.keys()) cut(client);
    void end();
  });

  const guard = async (client: pg.PoolClient): Promise<PostgresPoolClient> => {
    const query = async (text: string, values: unknown[]): Promise<pg.QueryResult> => {
      lock.check();
      try {
        return await client.query(text, values);
      } catch (error) {
        throw isStatementError(error) ? error : lose(error);
      }
    };
    // Kysely's type also has cursors, which the store does not use.
    const wrapper = { query, release: () => client.release() } as unknown as PostgresPoolClient;
    guarded.set(client.on("error", lose), wrapper);
    if (lock.lost.aborted) cut(client);
    await prepareSession(client, LEADER_SESSION);
    return wrapper;
  };

  return {
    end,
    async connect() {
      lock.check();
      try {
        const client = await pool.connect();
        return guarded.get(client) ?? (await guard(client));
      } catch (error) {
        throw lose(error);
      }
    },
  };
}
