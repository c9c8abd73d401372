/** A home's own SQLite file, as errors speak of it. */
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { shellQuote } from "../core/command-text.js";
import { DatabaseFault, type SqliteFile } from "./sqlite-fault.js";
import { orNull } from "./system-error.js";

/** The byte of SQLite's header that is 1 for a file that uses no write-ahead log. */
const WRITE_VERSION_OFFSET = 18;

export const OTHER_HOME = "set SNUG_HOME to a folder on another filesystem";

export function homeDatabase(path: string): SqliteFile {
  const aside = shellQuote(join(dirname(path), "damaged"));
  // The database's log must move too, or SQLite would replay it into the next file of this name.
  const steps = `snug server stop; mkdir -p ${aside}; mv ${shellQuote(path)}* ${aside}`;
  return {
    path,
    afterDamage: `run \`${steps}\`, then copy a backup in its place or begin with no runs`,
    elsewhere: OTHER_HOME,
  };
}

/**
 * Refuses a backup that was put beside the log of the file that it replaced. Call it only while this
 * process has no lock on the file, as reading it would drop that.
 */
export function refuseForeignLog(path: string): void {
  const log = `${path}-wal`;
  const hasLog = (): boolean => Boolean(orNull(() => statSync(log).size));
  // A server that is stopping removes its log first, and then changes the header.
  if (!hasLog() || orNull(() => writeVersionOf(path)) !== 1 || !hasLog()) return;
  throw new DatabaseFault(
    `${log} is left from an earlier database, and would damage this one; run \`rm ${shellQuote(log)}\``,
  );
}

function writeVersionOf(path: string): number | undefined {
  const descriptor = openSync(path, "r");
  try {
    const byte = Buffer.alloc(1);
    readSync(descriptor, byte, 0, 1, WRITE_VERSION_OFFSET);
    return byte[0];
  } finally {
    closeSync(descriptor);
  }
}
