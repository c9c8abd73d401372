/**
 * Ties a home to one database. Logs and claims are named by run id, so another database's runs
 * would be mistaken for them.
 */
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.js";
import { withoutPassword } from "../../system/database-url.js";
import { replaceJson } from "../../system/files.js";

interface Binding {
  homeId: string;
  databaseId: string;
  url: string;
}

const HOME_ID_BYTES = 4;

/** Returns the home's id among those that share the database. */
export function bindHome(home: string, url: string, databaseId: string): string {
  const known = readBinding(home);
  if (known?.databaseId === databaseId) return known.homeId;
  if (hasEntries(join(home, "logs")) || hasClaims(home)) {
    const other = known === null ? "its own SQLite file" : `another database, once at ${known.url}`;
    throw new InputError(`${home} has runs from ${other}; set SNUG_HOME to a new folder`);
  }
  const homeId = randomBytes(HOME_ID_BYTES).toString("hex");
  const binding: Binding = { homeId, databaseId, url: withoutPassword(url) };
  replaceJson(bindingPath(home), binding, { durable: true });
  return homeId;
}

/** Refuses to start on SQLite in a home that belongs to PostgreSQL. */
export function checkUnbound(home: string): void {
  const known = readBinding(home);
  if (known === null) return;
  throw new InputError(
    `${home} keeps its runs in PostgreSQL; start its server with ` +
      `snug server start --database ${known.url}, or set SNUG_HOME to another folder`,
  );
}

/** Whether the home's worker has attempts that are running, or ended and not yet recorded. */
export function hasClaims(home: string): boolean {
  return hasEntries(join(home, "attempts"));
}

function hasEntries(folder: string): boolean {
  return existsSync(folder) && readdirSync(folder).length > 0;
}

function bindingPath(home: string): string {
  return join(home, "database.json");
}

function readBinding(home: string): Binding | null {
  const path = bindingPath(home);
  return existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as Binding) : null;
}
