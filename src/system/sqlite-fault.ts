/**
 * Says what is really wrong when SQLite fails. Its own words mislead: a filesystem without locks is
 * "locked" or an "I/O error", and so is a quota that is used up.
 */
import { accessSync, constants, existsSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { shellQuote } from "../core/command-text.js";
import { lockHolder } from "./lock-holder.js";
import { errnoName, errorCode, errorMessage, orNull, systemCause } from "./system-error.js";

export interface SqliteFile {
  path: string;
  /** What to do once it is damaged. */
  afterDamage: string;
  /** How to keep it on another filesystem. */
  elsewhere: string;
}

/** Its message has the path, the cause and the remedy. `code` is the system's, where it gave one. */
export class DatabaseFault extends Error {
  override name = "DatabaseFault";

  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

/** Unlike other faults, it does not pass. */
export class DatabaseDamage extends DatabaseFault {}

/** SQLITE_PERM, and SQLITE_IOERR with _UNLOCK, _RDLOCK, _CHECKRESERVEDLOCK and _LOCK. */
const LOCK_FAILURES = new Set([3, 2058, 2314, 3594, 3850]);
// The library gives no codes for the errors of a query, so these go by SQLite's fixed words.
const DAMAGE = /not a database|malformed|unsupported file format/;
const SYSTEM_FAILURE = /disk I\/O error|readonly database|unable to open database/;
const PAGE_BYTES = 4096;

/** A file that holds nothing which cannot be done without. */
export function expendableFile(path: string): SqliteFile {
  const files = [path, `${path}-journal`].map(shellQuote).join(" ");
  return {
    path,
    afterDamage: `run \`rm -f ${files}\`, which forgets what it held`,
    elsewhere: "use a folder on another filesystem",
  };
}

export function isLocked(error: unknown): boolean {
  return errorMessage(error).includes("database is locked");
}

export function isDamage(error: unknown): boolean {
  return errorCode(error) === "ERR_SQLITE_ERROR" && DAMAGE.test(errorMessage(error));
}

/** Returns a `DatabaseFault`, or else the error itself, as for a lock that another really holds. */
export function explainSqlite(error: unknown, file: SqliteFile): unknown {
  if (errorCode(error) !== "ERR_SQLITE_ERROR") return error;
  const { path } = file;
  const message = errorMessage(error);
  if (isDamage(error)) return damaged(file, message);
  if (message.includes("disk is full")) return systemFault(file, "ENOSPC");
  if (isLocked(error) && (lockHolder(path) !== null || tryLocks(dirname(path)) === null)) {
    return error;
  }
  const refusal = lockRefusal(error);
  if (refusal !== null) return noLocks(file, refusal);
  if (!SYSTEM_FAILURE.test(message)) return error;
  // Where SQLite cannot open a file for writing it tries to read it, and keeps only that failure.
  const errno = message.includes("I/O error") ? systemErrno(error) : undefined;
  const code = errno ?? accessRefusal(path) ?? tryWriting(dirname(path)) ?? systemErrno(error);
  return systemFault(file, code ?? "EIO");
}

export function damaged({ path, afterDamage }: SqliteFile, sign: string): DatabaseDamage {
  // SQLite takes a page that the disk fails to read for a damaged one.
  return new DatabaseDamage(
    `${path} is damaged (${sign}); unless its disk is failing, ${afterDamage}`,
  );
}

export function noLocks({ path, elsewhere }: SqliteFile, code: string): DatabaseFault {
  return new DatabaseFault(
    `${path} cannot be locked, as its filesystem refuses locks (${code}); ${elsewhere}, ` +
      "or have it mounted with locks (NFS needs its lock service, and Lustre the option flock)",
  );
}

export function systemFault({ path, elsewhere }: SqliteFile, code: string): DatabaseFault {
  const texts: Partial<Record<string, string>> = {
    ENOSPC: "its disk is full; free some space",
    EDQUOT: "your disk quota is used up; free some space",
    EROFS: `its filesystem is read-only; mount it for writing, or ${elsewhere}`,
    EACCES: `you may not write to it or its folder; change their owner or mode, or ${elsewhere}`,
    EFBIG: "it has reached the limit on a file's size; raise `ulimit -f`",
    EMFILE: "too many files are open; raise `ulimit -n`",
    EISDIR: "it is a folder; move that away",
    ENOENT: "its folder is gone; make it again",
  };
  const text = texts[code] ?? `its filesystem failed (${code}); have that checked, or ${elsewhere}`;
  return new DatabaseFault(`${path}: ${text}`, code);
}

/** Locks a new file, which nobody else can have locked. Returns the system's refusal, or null. */
export function tryLocks(folder: string): string | null {
  const path = trialPath(folder);
  try {
    const trial = new DatabaseSync(path);
    try {
      trial.exec("pragma journal_mode = off; begin exclusive");
    } finally {
      trial.close();
    }
    return null;
  } catch (error) {
    return lockRefusal(error);
  } finally {
    orNull(() => rmSync(path, { force: true }));
  }
}

/** Why a file that is there may not be changed, or null. Opening it would drop a lock on it. */
export function accessRefusal(path: string): string | null {
  try {
    if (existsSync(path)) accessSync(path, constants.R_OK | constants.W_OK);
    return null;
  } catch (error) {
    return errorCode(error) ?? null;
  }
}

/** Writes a new file. Returns the system's refusal, or null. */
export function tryWriting(folder: string): string | null {
  const trial = trialPath(folder);
  try {
    writeFileSync(trial, Buffer.alloc(PAGE_BYTES, 1), { flag: "wx", flush: true });
    return null;
  } catch (error) {
    return errorCode(error) ?? systemCause(error);
  } finally {
    orNull(() => rmSync(trial, { force: true }));
  }
}

function trialPath(folder: string): string {
  return join(folder, `.snug-trial-${Math.random().toString(36).slice(2)}`);
}

function lockRefusal(error: unknown): string | null {
  if (isLocked(error)) return "ENOLCK";
  const { sqliteExtendedCode = 0 } = error as { sqliteExtendedCode?: number };
  return LOCK_FAILURES.has(sqliteExtendedCode) ? (systemErrno(error) ?? "EPERM") : null;
}

function systemErrno(error: unknown): string | undefined {
  return errnoName((error as { systemErrno?: number }).systemErrno);
}
