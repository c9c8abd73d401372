import { backup, DatabaseSync } from "@photostructure/sqlite";
import { Kysely, SqliteDialect, type SqliteDatabase, type SqliteStatement } from "kysely";
import { InputError } from "../core/errors.js";
import { HOME_IN_USE } from "../system/owner.js";
import { breathing } from "./breathing.js";
import { migrate } from "./migrations.js";
import type { Tables } from "./schema.js";
import { Store } from "./store.js";

type Database = InstanceType<typeof DatabaseSync>;

const CACHED_STATEMENTS = 300;

export async function openSqlite(path: string, options: { networked: boolean }): Promise<Store> {
  const file = lockSqlite(path, options);
  const database = adapt(file);
  try {
    const db = new Kysely<Tables>({
      dialect: new SqliteDialect({ database }),
      plugins: [breathing()],
    });
    await migrate(db, "integer");
    return new Store(
      db,
      (work) => db.transaction().execute(work),
      "like",
      (to) => backup(file, to),
    );
  } catch (error) {
    database.close();
    throw explain(error, path);
  }
}

/**
 * Opens the file and holds its lock until it is closed or the process dies, which is what makes
 * one server the owner of a home.
 */
export function lockSqlite(path: string, options: { networked: boolean }): Database {
  const database = new DatabaseSync(path);
  try {
    database.exec("pragma locking_mode = exclusive");
    database.exec(`pragma journal_mode = ${options.networked ? "truncate" : "wal"}`);
    database.exec("pragma synchronous = full; pragma journal_size_limit = 8388608");
    database.exec("pragma temp_store = memory; begin exclusive; commit");
    return database;
  } catch (error) {
    database.close();
    throw explain(error, path);
  }
}

function explain(error: unknown, path: string): unknown {
  const { message } = error as Error;
  if (/database is locked/.test(message)) return new InputError(`${HOME_IN_USE} (${path})`);
  if (/not a database|malformed/.test(message)) {
    return new InputError(`${path}: ${message}; restore it from a backup, or move it away`);
  }
  return error;
}

/** Gives the database the shape that Kysely's SQLite dialect expects. */
function adapt(database: Database): SqliteDatabase {
  const cache = new Map<string, SqliteStatement>();
  return {
    close() {
      try {
        // This leaves everything in the one file, for whoever copies it.
        database.exec("pragma journal_mode = delete");
        // Closing keeps the lock until every statement has been collected. A read now drops it.
        database.exec("pragma locking_mode = normal; select 1 from sqlite_master");
      } catch {
        // On a full disk the log stays, and the next start reads it.
      }
      database.close();
    },
    prepare(text) {
      // SQLite rolls back by itself on a full disk, and a second rollback would hide that error.
      if (text === "rollback" && !database.isTransaction) return prepare(database, "select 1");
      const statement = cache.get(text) ?? prepare(database, text);
      if (cache.size >= CACHED_STATEMENTS) cache.clear();
      cache.set(text, statement);
      return statement;
    },
  };
}

function prepare(database: Database, text: string): SqliteStatement {
  const statement = database.prepare(text);
  return {
    reader: /^(select|with) | returning /.test(text),
    all: (parameters) => statement.all(...parameters) as unknown[],
    run: (parameters) => statement.run(...parameters),
    iterate: (parameters) => statement.iterate(...parameters),
  };
}
