import { openSqlite } from "../../store/sqlite.js";
import { databasePath } from "../../system/owner.js";
import { checkUnbound } from "../home/binding.js";
import type { Basis, Leadership } from "./leadership.js";
import { Term } from "./term.js";

/** With SQLite, whoever holds the file leads until it stops. */
export async function leadAlone(basis: Basis, networked: boolean): Promise<Leadership> {
  const { home, disk } = basis;
  const store = await disk.guard(() => openSqlite(databasePath(home), { networked }));
  checkUnbound(home);
  let term: Term | null = null;
  return {
    warning: null,
    async begin() {
      term = await Term.begin(basis, store, null);
    },
    term: () => term,
    peers: () => Promise.resolve([]),
    async end(options, closeDoors) {
      const leftRunning = (await term?.end(options)) ?? 0;
      closeDoors();
      await store.close();
      return leftRunning;
    },
  };
}
