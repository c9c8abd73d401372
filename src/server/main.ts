import { setFlagsFromString } from "node:v8";
import { limitText, type LimitName } from "../core/surroundings.js";
import { MIB } from "../core/units.js";
import { VERSION } from "../core/version.js";
import { LeadLost } from "../store/errors.js";
import { passwordOf } from "../system/database-url.js";
import { diskFullText, isDiskFull } from "../system/disk-full.js";
import { ENDING_SIGNALS } from "../system/hang-up.js";
import { DatabaseFault } from "../system/sqlite-fault.js";
import { closeInheritedFiles, ownBounds } from "../system/surroundings.js";
import { watchOwner } from "./home/ownership.js";
import { openServerLog } from "./home/server-log.js";
import type { LoadExecutor } from "./launch/executor.js";
import { Server, type ServerOptions } from "./server.js";

/** Under less a server would come up, and then fail everyone who calls it. */
const LEAST_LIMITS: [LimitName, number][] = [
  ["fsize", 16 * MIB],
  ["nofile", 64],
];

const loadExecutor: LoadExecutor = async () =>
  (await import("../slurm/executor/executor.js")).SlurmExecutor;

/** Makes this process the server of a home. Resolves when it has stopped. */
export async function serve(options: Omit<ServerOptions, "log" | "loadExecutor">): Promise<void> {
  // In a burst of runs V8 would let the heap grow several times over, and keep it when idle.
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=40");
  // `pg` tries this to see where it runs. That would load `fetch`, which fails under `ulimit -v`.
  Reflect.deleteProperty(globalThis, "Response");
  // Its starter meant this for the server alone, and not for hooks and runs.
  if (process.env.MALLOC_ARENA_MAX === "1") delete process.env.MALLOC_ARENA_MAX;
  closeInheritedFiles();
  refuseCrampedLimits();
  const log = openServerLog(options.home);
  // A starter that has left must not end the server.
  process.stderr.on("error", () => undefined);
  process.on("uncaughtExceptionMonitor", (err) => log.fatal({ err }, "the server failed"));
  process.on("unhandledRejection", (error) => {
    if (error instanceof DatabaseFault) {
      // The scheduler cannot go on without what it was reading. The server's starter shows this line.
      log.fatal(error.message);
      process.stderr.write(`snug: ${error.message}\n`);
      process.exit(1);
    }
    // Whatever a term was doing fails when it loses the database, and is dropped with it.
    if (!(error instanceof LeadLost)) throw error;
  });
  process.umask(0o077);

  const settings = { ...options.settings, database: takePassword(options.settings.database) };
  const server = await Server.start({ ...options, settings, log, loadExecutor }).catch(
    (error: unknown) => {
      throw isDiskFull(error) ? new Error(diskFullText(options.home, error)) : error;
    },
  );
  log.info({ pid: process.pid, version: VERSION, home: options.home }, "started");
  for (const signal of ENDING_SIGNALS) {
    process.on(signal, () => void server.stop({ cancel: false }));
  }
  // Closing the socket and the database would remove their files by name, from the next home.
  watchOwner(options.home, () => {
    if (!server.isStopping) void server.forsake().finally(() => process.exit(1));
  });
  await server.closed();
  log.info("stopped");
}

function refuseCrampedLimits(): void {
  const { limits } = ownBounds(false);
  for (const [name, least] of LEAST_LIMITS) {
    const soft = limits[name]?.soft ?? Infinity;
    if (soft >= least) continue;
    throw new Error(
      `a server needs the limit ${limitText(name, least)}, and this shell has ${limitText(name, soft)}; ` +
        "run snug server start without it first, and your commands will still get it",
    );
  }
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
