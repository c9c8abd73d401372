/** What `snug gc` does by itself on a disk that is too full for a server to start or to write. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ServerSettings } from "../../api/defaults.js";
import { readSqlite } from "../../store/sqlite.js";
import type { Store } from "../../store/store.js";
import { namesIn } from "../../system/files.js";
import { logFolder, longLogFolder } from "../../system/log-files.js";
import { databasePath } from "../../system/owner.js";
import { reservePath } from "./state-disk.js";

/** The next submission that finds room lays the reserve again. */
export function spendReserve(home: string): void {
  rmSync(reservePath(home), { recursive: true, force: true });
}

/**
 * Removes the logs of the runs that pruning is about to remove, and writes nothing. Their rows are
 * left to the server that then has room to start.
 */
export async function removeDueLogs(
  home: string,
  settings: ServerSettings,
  olderThanMs: number | undefined,
): Promise<void> {
  const store = settings.database === null ? await readSqlite(databasePath(home)) : null;
  if (store === null) return;
  try {
    removeLogs(home, await prunable(store, settings, olderThanMs));
  } finally {
    await store.close();
  }
}

async function prunable(
  { pruning }: Store,
  settings: ServerSettings,
  olderThanMs: number | undefined,
): Promise<Set<number>> {
  const rule = await pruning.rule(settings, olderThanMs);
  const ids = new Set<number>();
  for await (const page of pruning.candidates(rule)) {
    for (const { id } of await pruning.withoutAwaited(page.map((id) => ({ id })))) ids.add(id);
  }
  return ids;
}

/** Logs are found by their names, since the runs' rows may be of an older format. */
function removeLogs(home: string, ids: Set<number>): void {
  const folders = new Set([...ids].map((id) => logFolder(home, id))).add(longLogFolder(home));
  for (const folder of folders) {
    for (const name of namesIn(folder)) {
      if (ids.has(parseInt(name, 10))) rmSync(join(folder, name), { force: true });
    }
  }
}
