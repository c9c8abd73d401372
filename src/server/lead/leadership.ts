import type { Logger } from "pino";
import type { ServerSettings } from "../../api/defaults.js";
import type { Peer, PresentPeer } from "../../store/postgres/session.js";
import { openSqlite } from "../../store/sqlite.js";
import { databasePath } from "../../system/owner.js";
import { checkUnbound } from "../home/binding.js";
import type { StateDisk } from "../home/state-disk.js";
import type { LoadExecutor } from "../launch/executor.js";
import { Term } from "./term.js";

/** What a server has whether or not it leads. */
export interface Basis {
  home: string;
  /** Set once it listens on a port, which is before any term begins. */
  address: string | null;
  settings: ServerSettings;
  log: Logger;
  disk: StateDisk;
  loadExecutor: LoadExecutor;
}

/** Decides when this server leads: always with SQLite, and by election with PostgreSQL. */
export interface Leadership {
  /** What is left unprotected on the way to its database. */
  readonly warning: string | null;
  /** `address` is where clients reach this server. Resolves once it leads or stands by. */
  begin(address: string | null): Promise<void>;
  /** Null unless it is certain to lead at this moment. */
  term(): Term | null;
  /** The servers that share its database, the leader first. Empty if that cannot be asked. */
  peers(): Promise<PresentPeer[]>;
  /**
   * Ends the term, if there is one, calls `closeDoors`, and only then lets go of the home. Returns
   * the number of attempts left running.
   */
  end(options: { cancel: boolean }, closeDoors: () => void): Promise<number>;
}

export function peerText({ address, host, home }: Peer): string {
  return address === null ? `${host}:${home}` : address.replace(/#.*/, "");
}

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
