/** The reservations of one domain, in an SQLite file. The file and its journal take two inodes. */
import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import type { Domain } from "../core/inodes/domain.js";
import { DatabaseFault } from "../system/sqlite-fault.js";
import { systemCause } from "../system/system-error.js";
import { currentUid, isAlive, type Holder } from "./holders.js";
import { inTransaction, lockDatabase, type Database } from "./locked-database.js";
import { locate } from "./mounts.js";

/** Others hold the lock while their quota commands run. */
const LOCK_WAIT_MS = 120_000;
/** Mount options of NFS and Lustre under which a lock binds only one host. */
const HOST_ONLY_LOCKS = ["nolock", "local_lock=all", "local_lock=posix", "localflock"];
const SCHEMA = `create table if not exists holders_v1 (
  uid integer not null, name text not null, record text not null, primary key (uid, name))`;

export class Ledger {
  constructor(private readonly database: Database) {}

  /** Returns the live holders, and removes the dead ones. */
  live(): Holder[] {
    const query = this.database.prepare("select record from holders_v1 order by uid, name");
    const rows = query.all() as { record: string }[];
    const live: Holder[] = [];
    for (const { record } of rows) {
      const holder = JSON.parse(record) as Holder;
      if (isAlive(holder, Date.now())) live.push(holder);
      else this.remove(holder.holder, holder.uid);
    }
    return live;
  }

  put(holder: Holder): void {
    this.database
      .prepare("insert or replace into holders_v1 values (?, ?, ?)")
      .run(holder.uid, holder.holder, JSON.stringify(holder));
  }

  /** Says whether there was such a holder. */
  remove(name: string, uid = currentUid()): boolean {
    const removal = this.database.prepare("delete from holders_v1 where uid = ? and name = ?");
    return removal.run(uid, name).changes > 0;
  }
}

/** Does some work while no other process, on any host, can read or change the ledger. */
export async function withLedger<Result>(
  { ledgerPath, scope }: Domain,
  work: (ledger: Ledger) => Result | Promise<Result>,
): Promise<Result> {
  try {
    const folder = await locate(dirname(ledgerPath));
    const option = HOST_ONLY_LOCKS.find((name) => folder.mount.options.includes(name));
    if (option !== undefined && scope === "shared") {
      throw new Error(`its mount has ${option}, so other hosts ignore its lock; set ledger`);
    }
    const database = await lockDatabase(ledgerPath, LOCK_WAIT_MS, await sharingMode(folder.path));
    return await inTransaction(database, () => {
      database.exec(SCHEMA);
      return work(new Ledger(database));
    });
  } catch (error) {
    if (error instanceof DatabaseFault) throw new Error(`the ledger ${error.message}`);
    throw new Error(`the ledger ${ledgerPath}: ${systemCause(error)}`);
  }
}

/** Whoever may write to the folder may reserve in it, whatever the umask of the file's maker. */
async function sharingMode(folder: string): Promise<number> {
  return ((await stat(folder)).mode & 0o666) | 0o600;
}
