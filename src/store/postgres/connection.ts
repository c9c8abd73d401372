import pg from "pg";
import { protectionOf, TLS_PARAMETERS, type Way } from "./tls.js";

/** PostgreSQL ends the session of a server that is silent for this long, and so frees its lock. */
export const SILENCE_MS = 5000;

const CONNECT_MS = 5000;
const KEEP_ALIVE_MS = 10_000;
const types = new pg.TypeOverrides();
// Every bigint that snug stores was a JavaScript number, and a sum of bigints is a numeric.
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** A connection, and what made it. */
export interface Connected {
  client: pg.Client;
  /** Further connections take the same way, so none is less protected than the first. */
  config: pg.ClientConfig;
  warning: string | null;
}

/** The database is starting or stopping, which no other way would change. */
const CANNOT_CONNECT_NOW = "57P03";
const HAS_NO_TLS = "The server does not support SSL connections";
/** Node's codes for a certificate whose authority it does not trust. */
const UNKNOWN_AUTHORITY = /SELF_SIGNED|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)/;

/**
 * Tries each way that the URL allows. As in libpq, the next is tried only if the database was
 * reached, and the handshake or the login failed. `made` is given each client before it connects.
 */
export async function connectTo(
  text: string,
  made: (client: pg.Client) => void,
): Promise<Connected> {
  const url = new URL(text);
  const { ways, warning } = protectionOf(url);
  const causes = new Set<string>();
  for (const way of ways) {
    const config = configOf(url, way);
    const client = new pg.Client(config).on("error", () => undefined);
    let isAtTheDoor = false;
    client.connection.once("connect", () => (isAtTheDoor = true));
    client.connection.once("authenticationOk", () => (isAtTheDoor = false));
    made(client);
    try {
      await client.connect();
      return { client, config, warning };
    } catch (error) {
      cut(client);
      const { code, message } = error as NodeJS.ErrnoException;
      if (message !== HAS_NO_TLS || !ways.includes(false)) causes.add(causeOf(error));
      if (!isAtTheDoor || code === CANNOT_CONNECT_NOW || message === "timeout expired") break;
    }
  }
  throw new Error([...causes].join("; then "));
}

function configOf(url: URL, way: Way): pg.ClientConfig {
  const rest = new URL(url);
  for (const name of TLS_PARAMETERS) rest.searchParams.delete(name);
  const negotiation = way === false ? "postgres" : url.searchParams.get("sslnegotiation");
  return {
    connectionString: rest.href,
    ssl: way,
    sslnegotiation: (negotiation ?? undefined) as "postgres" | "direct" | undefined,
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    types,
  };
}

/** Names a session, and makes its commits durable whatever the database's default. */
export async function prepareSession(client: pg.ClientBase, name: string): Promise<void> {
  await client.query(
    `set application_name = ${client.escapeLiteral(name)};
     set idle_session_timeout = 0;
     set idle_in_transaction_session_timeout = ${SILENCE_MS};
     select set_config('synchronous_commit', 'on', false)
       where current_setting('synchronous_commit') = 'off'`,
  );
}

/** Closes a connection without waiting for a database that may never answer. */
export function cut(client: pg.ClientBase): void {
  (client as pg.Client).connection.stream.destroy();
}

/** Connection, read-only and operator errors, by the start of their SQLSTATE. */
const SESSION_IS_OVER = /^(08|25006|57P)/;

/** Whether the database refused one statement, and the session goes on. */
export function isStatementError(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return false;
  return error.severity !== "FATAL" && !SESSION_IS_OVER.test(error.code ?? "08");
}

export function causeOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  if (message.includes("password must be a string")) return "it asks for a password";
  if (message.includes("idle_session_timeout")) return "snug needs PostgreSQL 14 or later";
  if (message === HAS_NO_TLS) return "it offers no TLS, which this sslmode needs";
  if (UNKNOWN_AUTHORITY.test(code ?? "")) return `${message}; name its authority with sslrootcert`;
  if (code === "ERR_OSSL_BAD_DECRYPT") return "sslkey needs its sslpassword";
  return message || (code ?? "the connection failed");
}
