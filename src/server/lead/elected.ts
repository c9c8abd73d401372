import { once } from "node:events";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../core/errors.js";
import { LeadLost } from "../../store/errors.js";
import { DatabaseSession, type PresentPeer } from "../../store/postgres/session.js";
import { lockSqlite } from "../../store/sqlite.js";
import type { Store } from "../../store/store.js";
import { withoutPassword } from "../../system/database-url.js";
import { databasePath } from "../../system/owner.js";
import { bindHome } from "../home/binding.js";
import { embeddedName } from "../launch/local-worker.js";
import type { Basis, Leadership } from "./leadership.js";
import { LeftoverAttempts } from "./leftovers.js";
import { Term } from "./term.js";

const ROUND_MS = 250;

/**
 * With PostgreSQL, a server stands by until it gets the lock. When it loses that or the database,
 * it drops all that it knows and begins again, so a commit of unknown fate needs no guess.
 */
export class Elected implements Leadership {
  warning: string | null = null;
  private readonly lock: { close(): void };
  private session: DatabaseSession | null = null;
  private current: Term | null = null;
  private serving: Promise<void> = Promise.resolve();
  private ending = false;

  constructor(
    private readonly basis: Basis,
    private readonly url: string,
    networked: boolean,
  ) {
    // The file stays empty. Its lock keeps every other server out of this home.
    this.lock = lockSqlite(databasePath(basis.home), { networked });
  }

  begin(address: string | null): Promise<void> {
    return new Promise((resolve, reject) => {
      let begun = false;
      const settled = (): void => {
        begun = true;
        resolve();
      };
      const failed = (error: unknown): boolean => {
        if (!begun) reject(this.explained(error));
        return !begun;
      };
      this.serving = this.serve(address, settled, failed);
    });
  }

  term(): Term | null {
    return this.session?.holds() ? this.current : null;
  }

  async peers(): Promise<PresentPeer[]> {
    return (await this.session?.peers().catch(() => null)) ?? [];
  }

  async end(options: { cancel: boolean }, closeDoors: () => void): Promise<number> {
    this.ending = true;
    const leftRunning = (await this.term()?.end(options)) ?? 0;
    closeDoors();
    this.session?.lose("the server is stopping");
    await this.serving;
    this.lock.close();
    return leftRunning;
  }

  /** `failed` says whether to give up. */
  private async serve(
    address: string | null,
    settled: () => void,
    failed: (error: unknown) => boolean,
  ): Promise<void> {
    let lastCause = "";
    while (!this.ending) {
      const session = new DatabaseSession(this.url);
      try {
        await this.takePart(session, address, settled);
      } catch (error) {
        if (this.ending || failed(error)) return;
        const { message: cause } = error as Error;
        const details = error instanceof LeadLost ? { cause } : { err: error };
        if (cause !== lastCause) this.basis.log.warn(details, "out of the election");
        lastCause = cause;
      } finally {
        session.lose("its term is over");
      }
      await sleep(ROUND_MS);
    }
  }

  /** Stands by and then leads, until the session is lost. */
  private async takePart(
    session: DatabaseSession,
    address: string | null,
    settled: () => void,
  ): Promise<void> {
    const { home, log } = this.basis;
    this.session = session;
    const homeId = bindHome(home, this.url, await session.connect());
    if (session.warning !== null && session.warning !== this.warning) log.warn(session.warning);
    this.warning = session.warning;
    await session.announce({ homeId, host: hostname(), home, address });

    let store = await session.tryToLead(homeId);
    if (store === null) {
      log.info("standing by");
      settled();
      store = await this.standBy(session, homeId);
    }
    const term = await Term.begin(this.basis, store, { homeId, lost: session.lost });
    try {
      session.check();
      this.current = term;
      log.info("leading");
      settled();
      await once(session.lost, "abort");
      log.warn({ cause: (session.lost.reason as Error).message }, "no longer leading");
    } finally {
      this.current = null;
      await term.abandon();
    }
  }

  private async standBy(session: DatabaseSession, homeId: string): Promise<Store> {
    const leftovers = await LeftoverAttempts.adopt(this.basis.home, this.basis.settings);
    try {
      for (;;) {
        await sleep(ROUND_MS);
        const store = await session.tryToLead(homeId);
        if (store !== null) return store;
        if (leftovers.any)
          await leftovers.keepOnly(await session.openAttempts(embeddedName(homeId)));
      }
    } finally {
      await leftovers.close();
    }
  }

  private explained(error: unknown): Error {
    if (!(error instanceof LeadLost || error instanceof InputError)) return error as Error;
    return new InputError(`--database ${withoutPassword(this.url)}: ${error.message}`);
  }
}
