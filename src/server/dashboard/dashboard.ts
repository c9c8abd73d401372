import { setTimeout as sleep } from "node:timers/promises";
import type { DashboardLink, DashboardRequest } from "../../api/insight.js";
import { InputError } from "../../core/errors.js";
import type { Context } from "../context.js";
import { guestListener } from "../http/app.js";
import { listenOnPort, type Port } from "../http/listen.js";
import { Refusal } from "../refusal.js";
import { callerOf, newSecrets, readKeys, removeKeys, writeKeys, type Keys } from "./keys.js";
import { dashboardListener, sayClosed } from "./listener.js";

/** An open page asks every second, and could not tell a closed port from a server that is away. */
const FAREWELL_MS = 2500;

/** A port on loopback for the dashboard, which is open from `snug ui` until `snug ui --close`. */
export class Dashboard {
  private open: { keys: Keys; port: Port } | null = null;
  private lastChange: Promise<unknown> = Promise.resolve();

  constructor(private readonly context: () => Context) {}

  /** Opens the port again after a restart. Whoever has taken it may have seen the links. */
  resume(): Promise<void> {
    return this.inTurn(async () => {
      const { home, log } = this.context();
      const keys = readKeys(home);
      if (keys === null) return;
      await this.listen(keys).catch((err: unknown) => {
        log.warn({ err }, "the dashboard's port is taken, so its links are void");
        removeKeys(home);
      });
    });
  }

  link(request: DashboardRequest): Promise<DashboardLink> {
    return this.inTurn(async () => {
      const known = this.open?.keys;
      const stays = known !== undefined && (request.port ?? known.port) === known.port;
      const keys = stays ? known : await this.moveTo(request.port ?? 0);
      const secret = request.read_only ? keys.read : keys.steer;
      return { url: `http://127.0.0.1:${keys.port}/#key=${secret}`, port: keys.port };
    });
  }

  /** Closes the port and voids every link. Resolves to whether it was open. */
  close(): Promise<boolean> {
    return this.inTurn(() => {
      removeKeys(this.context().home);
      return this.retire();
    });
  }

  /** Closes the port until the next `resume`. */
  suspend(): Promise<boolean> {
    return this.inTurn(() => this.stopListening());
  }

  /** The old port is then free for anyone to take, so the secrets that were used there end. */
  private async moveTo(port: number): Promise<Keys> {
    const { home, disk } = this.context();
    const keys = await this.listen({ ...newSecrets(), port }).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw new Refusal("refused", error.message.replace(/^--listen/, `--port ${port}`));
    });
    await disk.guard(() => writeKeys(home, keys));
    return keys;
  }

  private async listen(wanted: Keys): Promise<Keys> {
    const api = guestListener(this.context(), (header) => callerOf(wanted, header));
    const place = { host: "127.0.0.1", port: wanted.port, tls: null };
    const port = await listenOnPort(place, dashboardListener(wanted, api));
    await this.retire();
    this.open = { keys: { ...wanted, port: Number(port.url.split(":").at(-1)) }, port };
    return this.open.keys;
  }

  /** Refuses every call from now on, and leaves the port once its pages have had time to hear. */
  private async retire(): Promise<boolean> {
    const http = this.open?.port.http.removeAllListeners("request").on("request", sayClosed);
    const connections = await new Promise((resolve) =>
      http ? http.getConnections((_, count) => resolve(count)) : resolve(0),
    );
    if (connections !== 0) await sleep(FAREWELL_MS);
    return this.stopListening();
  }

  private stopListening(): boolean {
    const { open } = this;
    this.open = null;
    open?.port.http.close().closeAllConnections();
    return open !== null;
  }

  private inTurn<Result>(change: () => Promise<Result> | Result): Promise<Result> {
    const result = this.lastChange.then(change);
    this.lastChange = result.catch(() => undefined);
    return result;
  }
}
