import { existsSync } from "node:fs";
import { backup, DatabaseSync } from "@photostructure/sqlite";
import {
  Kysely,
  sql,
  SqliteDialect,
  type KyselyPlugin,
  type SqliteDatabase,
  type SqliteStatement,
} from "kysely";
import { InputError } from "../core/errors.js";
import { isDiskFull } from "../system/disk-full.js";
import { homeDatabase, refuseForeignLog } from "../system/home-database.js";
import { HOME_IN_USE } from "../system/owner.js";
import { damaged, explainSqlite, isLocked, type SqliteFile } from "../system/sqlite-fault.js";
import { errorMessage, orNull } from "../system/system-error.js";
import { checkFormat, migrate } from "./migrations.js";
import type { Tables, Transact } from "./schema.js";
import { Store } from "./store.js";

type Database = InstanceType<typeof DatabaseSync>;
type Row = Record<string, unknown>;

const CACHED_STATEMENTS = 300;
/** A value as long as this may end on a page of its own, whose loss SQLite does not notice. */
const LONG_VALUE = 400;

export async function openSqlite(path: string, options: { networked: boolean }): Promise<Store> {
  const database = lockSqlite(path, options);
  const db = queriesOn(database, path, () => tidyAndClose(database));
  try {
    await migrate(db, "integer");
  } catch (error) {
    tidyAndClose(database);
    throw error;
  }
  const transact: Transact = async (work) => {
    try {
      return await db.transaction().execute(work);
    } catch (error) {
      // The log grows to megabytes before it is used again. Emptied now, its room may be enough.
      if (isDiskFull(error)) orNull(() => database.exec("pragma wal_checkpoint(restart)"));
      throw error;
    }
  };
  return new Store(db, transact, "like", (to) => backup(database, to));
}

/** A store that only reads, and so needs no room. Null if it is a server's, or has no runs yet. */
export async function readSqlite(path: string): Promise<Store | null> {
  if (!existsSync(path)) return null;
  let database: Database;
  try {
    database = openLocked(path, "");
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
  const db = queriesOn(database, path, () => release(database));
  try {
    const { rows } = await sql<{ version: number }>`select version from format`.execute(db);
    checkFormat(rows);
    return new Store(db, () => Promise.reject(new Error(`${path} is open for reading`)));
  } catch (error) {
    release(database);
    if (errorMessage(error).includes("no such table")) return null;
    throw error;
  }
}

/**
 * Opens the file and holds its lock until it is closed or the process dies, which is what makes
 * one server the owner of a home.
 */
export function lockSqlite(path: string, options: { networked: boolean }): Database {
  return openLocked(
    path,
    `pragma journal_mode = ${options.networked ? "truncate" : "wal"};
    pragma synchronous = full; pragma journal_size_limit = 8388608;`,
  );
}

function openLocked(path: string, pragmas: string): Database {
  refuseForeignLog(path);
  let database: Database | undefined;
  try {
    database = new DatabaseSync(path);
    database.exec(`pragma locking_mode = exclusive; ${pragmas}`);
    database.exec("pragma temp_store = memory; begin exclusive; commit");
    return database;
  } catch (error) {
    database?.close();
    const fault = explainSqlite(error, homeDatabase(path));
    throw isLocked(fault) ? new InputError(`${HOME_IN_USE} (${path})`) : fault;
  }
}

function tidyAndClose(database: Database): void {
  // This leaves everything in the one file, for whoever copies it. On a full disk the log stays,
  // and the next start reads it.
  orNull(() => database.exec("pragma journal_mode = delete"));
  release(database);
}

function release(database: Database): void {
  // Closing keeps the lock until every statement has been collected. A read now drops it.
  orNull(() => database.exec("pragma locking_mode = normal; select 1 from sqlite_master"));
  database.close();
}

function queriesOn(database: Database, path: string, close: () => void): Kysely<Tables> {
  const file = homeDatabase(path);
  const cache = new Map<string, SqliteStatement>();
  const adapted: SqliteDatabase = {
    close,
    prepare(text) {
      // SQLite rolls back by itself on a full disk, and a second rollback would hide that error.
      if (text === "rollback" && !database.isTransaction)
        return prepare(database, "select 1", file);
      const statement = cache.get(text) ?? prepare(database, text, file);
      if (cache.size >= CACHED_STATEMENTS) cache.clear();
      cache.set(text, statement);
      return statement;
    },
  };
  return new Kysely<Tables>({
    plugins: [breathing()],
    dialect: new SqliteDialect({ database: adapted }),
  });
}

function prepare(database: Database, text: string, file: SqliteFile): SqliteStatement {
  const explaining = <Result>(work: () => Result): Result => {
    try {
      return work();
    } catch (error) {
      throw explainSqlite(error, file);
    }
  };
  const statement = explaining(() => database.prepare(text));
  return {
    reader: /^(select|with) | returning /.test(text),
    all: (parameters) =>
      whole(
        explaining(() => statement.all(...parameters) as Row[]),
        file,
      ),
    run: (parameters) => explaining(() => statement.run(...parameters)),
    iterate: (parameters) => statement.iterate(...parameters),
  };
}

function whole(rows: Row[], file: SqliteFile): Row[] {
  for (const column in rows[0]) {
    if (!column.endsWith("_json")) continue;
    if (rows.some((row) => isCutShort(row[column]))) throw damaged(file, `${column} is cut short`);
  }
  return rows;
}

function isCutShort(json: unknown): boolean {
  return typeof json === "string" && json.length >= LONG_VALUE && !'}]"'.includes(json.slice(-1));
}

const LONGEST_HOLD_MS = 10;

/**
 * SQLite answers at once, so a chain of statements would never let a timer or another call in. This
 * lets them in between two statements, as PostgreSQL's driver does. The watchdog depends on it.
 */
function breathing(): KyselyPlugin {
  let turn: { began: number; over: Promise<void> } | null = null;
  const begin = (): NonNullable<typeof turn> => ({
    began: performance.now(),
    over: new Promise((resolve) => {
      setImmediate(() => {
        turn = null;
        resolve();
      });
    }),
  });
  return {
    transformQuery: ({ node }) => node,
    async transformResult({ result }) {
      turn ??= begin();
      if (performance.now() - turn.began > LONGEST_HOLD_MS) await turn.over;
      return result;
    },
  };
}

/**
 * Makes a copy of the SQLite state safe to start a server on. What was open when it was taken may
 * have run since, so it is paused, and its running attempts count as lost, as after a reboot.
 */
export function sealCopy(path: string): void {
  const copy = new DatabaseSync(path);
  try {
    copy.exec(`pragma journal_mode = delete;
      pragma synchronous = full;
      begin;
      insert or replace into meta (name, value_json) values ('paused', 'true');
      update workers set record_json = json_replace(record_json, '$.identity.boot', null);
      commit`);
  } finally {
    copy.close();
  }
}
