import { setFlagsFromString } from "node:v8";
import { LeadLost } from "../store/errors.js";
import { passwordOf } from "../system/database-url.js";
import { ENDING_SIGNALS } from "../system/hang-up.js";
import { closeInheritedFiles } from "../system/surroundings.js";
import { VERSION } from "../system/version.js";
import { watchOwner } from "./home/ownership.js";
import { openServerLog } from "./home/server-log.js";
import { Server, type ServerOptions } from "./server.js";

/** Makes this process the server of a home. Resolves when it has stopped. */
export async function serve(options: Omit<ServerOptions, "log">): Promise<void> {
  // In a burst of runs V8 would let the heap grow several times over, and keep it when idle.
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=40");
  closeInheritedFiles();
  const log = openServerLog(options.home);
  // A starter that has left must not end the server.
  process.stderr.on("error", () => undefined);
  process.on("uncaughtExceptionMonitor", (err) => log.fatal({ err }, "the server failed"));
  process.on("unhandledRejection", (error) => {
    // Whatever a term was doing fails when it loses the database, and is dropped with it.
    if (!(error instanceof LeadLost)) throw error;
  });
  process.umask(0o077);

  const settings = { ...options.settings, database: takePassword(options.settings.database) };
  const server = await Server.start({ ...options, settings, log });
  log.info({ pid: process.pid, version: VERSION, home: options.home }, "started");
  for (const signal of ENDING_SIGNALS) {
    process.on(signal, () => void server.stop({ cancel: false }));
  }
  watchOwner(options.home, (successor) => {
    // An orderly stop would remove the socket and the cgroups that are now the successor's.
    if (successor) process.exit(1);
    void server.stop({ cancel: false });
  });
  await server.closed();
  log.info("stopped");
}

/** Moves the database's password from the environment, which runs may inherit, into its URL. */
function takePassword(database: string | null): string | null {
  if (database === null) return null;
  const url = new URL(database);
  const { PGPASSWORD: password } = process.env;
  if (password && passwordOf(database) === null) url.searchParams.set("password", password);
  delete process.env.PGPASSWORD;
  delete process.env.SNUG_SERVER_DATABASE;
  return url.href;
}
