/**
 * File locks by way of SQLite, since Node has none. SQLite takes POSIX locks, which NFS, Lustre and
 * GPFS honour across hosts and which the kernel drops when their process dies, so none goes stale.
 */
import { closeSync, fchmodSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { DatabaseFault, expendableFile, explainSqlite, isLocked } from "../system/sqlite-fault.js";
import { errorCode } from "../system/system-error.js";

export type Database = InstanceType<typeof DatabaseSync>;

const LONGEST_PAUSE_MS = 100;
/** SQLite reports a filesystem without locks as busy. snug checks for that at this try. */
const TRIES_BEFORE_DOUBT = 20;

export class LockBusy extends Error {
  override name = "LockBusy";
}

/**
 * Opens a database in an exclusive transaction, which lasts until it is committed or closed.
 * Nothing else in this process may open the file: closing any descriptor of it would drop the lock.
 */
export async function lockDatabase(path: string, waitMs: number, mode = 0o600): Promise<Database> {
  createIfMissing(path, mode);
  const deadline = performance.now() + waitMs;
  let database: Database | undefined;
  try {
    database = new DatabaseSync(path, { timeout: 0 });
    for (let tries = 1, busy; (busy = tryLock(database)) !== null; tries += 1) {
      const isLate = performance.now() >= deadline;
      if (isLate || tries === TRIES_BEFORE_DOUBT) {
        const fault = explainSqlite(busy, expendableFile(path));
        if (fault instanceof DatabaseFault) throw fault;
      }
      if (isLate) throw new LockBusy("another process keeps it locked");
      await sleep(Math.random() * Math.min(LONGEST_PAUSE_MS, tries * 4));
    }
    return database;
  } catch (error) {
    database?.close();
    throw explainSqlite(error, expendableFile(path));
  }
}

/** Does some work under the lock. All of its changes are kept, or none. */
export async function inTransaction<Result>(
  database: Database,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    const result = await work();
    database.exec("commit");
    return result;
  } catch (error) {
    throw explainSqlite(error, expendableFile(database.location() ?? ""));
  } finally {
    database.close();
  }
}

/** Returns null if it got the lock, and SQLite's error if another process has it. */
function tryLock(database: Database): unknown {
  try {
    // This journal stays in place between writes, so a write never needs a free inode.
    database.exec("pragma journal_mode = truncate; pragma temp_store = memory; begin exclusive");
    return null;
  } catch (error) {
    if (isLocked(error)) return error;
    throw error;
  }
}

/** Synchronous, so that no other caller in this process locks the file before it is closed. */
function createIfMissing(path: string, mode: number): void {
  let descriptor: number;
  try {
    descriptor = openSync(path, "wx", mode);
  } catch (error) {
    if (errorCode(error) === "EEXIST") return;
    throw error;
  }
  try {
    fchmodSync(descriptor, mode);
  } finally {
    closeSync(descriptor);
  }
}
