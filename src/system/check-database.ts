/** Looks for damage in an SQLite file. */
import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  mkdtempSync,
  openSync,
  readSync,
  rmSync,
  statSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { MIB } from "../core/units.js";
import { isDamage } from "./sqlite-fault.js";
import { errorCode, errorMessage, systemCause } from "./system-error.js";

export type DatabaseCheck =
  | { kind: "sound" }
  | { kind: "damaged" | "unchecked"; cause: string }
  | { kind: "unreadable"; code: string };

/** The file, and the logs that complete it. */
const SUFFIXES = ["", "-wal", "-journal"];
const TRIES = 3;

/** Checks a copy: a lock on the file itself, however brief, would keep a server from starting. */
export function checkDatabase(path: string): DatabaseCheck {
  try {
    for (let tries = 0; tries < TRIES; tries += 1) {
      const before = versionOf(path);
      const cause = damageInCopy(path);
      if (cause === null) return { kind: "sound" };
      // A copy that was taken during a write may be torn, and then proves nothing.
      if (versionOf(path) === before) return { kind: "damaged", cause };
    }
    return { kind: "unchecked", cause: "it keeps changing" };
  } catch (error) {
    const code = SUFFIXES.map((suffix) => tryReading(path + suffix)).find(Boolean);
    if (code) return { kind: "unreadable", code };
    return { kind: "unchecked", cause: `copying it to ${tmpdir()}: ${systemCause(error)}` };
  }
}

/** Returns the system's refusal, or null. */
function tryReading(path: string): string | null {
  if (!existsSync(path)) return null;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    const bytes = Buffer.alloc(MIB);
    for (let at = 0; readSync(descriptor, bytes, 0, MIB, at) > 0; at += MIB);
    return null;
  } catch (error) {
    return errorCode(error) ?? null;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function versionOf(path: string): string {
  const stats = SUFFIXES.map((suffix) => statSync(path + suffix, { throwIfNoEntry: false }));
  return stats.map((file) => `${file?.size} ${file?.mtimeMs}`).join();
}

function damageInCopy(path: string): string | null {
  const folder = mkdtempSync(join(tmpdir(), "snug-doctor-"));
  const copy = join(folder, "snug.db");
  try {
    for (const suffix of SUFFIXES) {
      if (!existsSync(path + suffix)) continue;
      copyFileSync(path + suffix, copy + suffix, constants.COPYFILE_FICLONE);
    }
    return damageIn(copy);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function damageIn(path: string): string | null {
  const database = new DatabaseSync(path);
  try {
    const row = database.prepare("pragma quick_check(1)").get() as { quick_check: string };
    return row.quick_check === "ok"
      ? brokenValueIn(database)
      : (row.quick_check.split("\n").at(-1) ?? "");
  } catch (error) {
    if (isDamage(error)) return errorMessage(error);
    throw error;
  } finally {
    database.close();
  }
}

/** The page that holds the end of a long value has no structure that SQLite could check. */
function brokenValueIn(database: InstanceType<typeof DatabaseSync>): string | null {
  const columns = database
    .prepare(
      `select tables.name as "table", columns.name as "column"
      from sqlite_master as tables, pragma_table_info(tables.name) as columns
      where tables.type = 'table' and columns.name glob '*_json'`,
    )
    .all() as { table: string; column: string }[];
  const broken = columns.find(({ table, column }) =>
    database
      .prepare(
        `select 1 from "${table}" where not json_valid("${column}") and "${column}" is not null`,
      )
      .get(),
  );
  return broken ? `a value of ${broken.table} is cut short` : null;
}
