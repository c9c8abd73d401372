import { resolve } from "node:path";
import type { Command } from "commander";
import type { ServerSettings } from "../../api/defaults.js";
import type { WorkerView } from "../../api/views.js";
import { startLocal, stopLocal } from "../../client/local.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { resolveServerConfig } from "../../config/server-config.js";
import {
  SERVER_SETTINGS,
  serverSettingsOf,
  type ServerConfig,
} from "../../config/server-settings.js";
import { valuesOf, type Layer } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { failIfHalted, localHome, serverCommand, serverStatus } from "../../shell/connect.js";
import { addExamples, addFlags, parseFlag, type Flags } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { passwordOf, withoutPassword } from "../../system/database-url.js";
import { startedText, statusFacts } from "../text/server-text.js";

interface StartOptions {
  foreground?: boolean;
  executor?: string;
  takeOver?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command.description("Start, stop or ask the local server. Any command starts it when needed.");
  addExamples(command, "snug server start --cpus 8 --memory 32G");

  const start = command
    .command("start")
    .description("Start the server. Its flags have twins under [server] in your own snug.toml.")
    .summary("start it, with settings of your own");
  const flags = addFlags(start, SERVER_SETTINGS);
  addExamples(
    start,
    "snug server start --cpus 8 --memory 32G",
    "snug server start --listen 0.0.0.0:7070 --tls-cert cert.pem --tls-key key.pem",
  )
    .option("--foreground", "stay in the foreground, as under systemd")
    .option("--executor <WHERE>", "with slurm, run the server itself as a Slurm job")
    .option("--take-over", "take a shared home from another host's server that is gone")
    .option("--json", "print its status as JSON")
    .action((options: StartOptions) => startServer(flags, options));

  addExamples(command.command("stop"), "snug server stop --cancel")
    .description("Stop the server. Running commands go on, and the next server adopts them.")
    .summary("stop it; running commands go on")
    .option("--cancel", "cancel every run first")
    .option("--json", "print JSON")
    .action(stopServer);

  addExamples(command.command("status"), "snug server status --json | jq .pid")
    .description("Show the server and its room. Exit 1 if none is running.")
    .summary("show it and its room")
    .option("--json", "print JSON")
    .action(showStatus);
}

async function startServer(flags: Flags<ServerConfig>, options: StartOptions): Promise<void> {
  const home = localHome();
  const given = flags.read();
  const settings = serverSettingsOf(valuesOf(await resolveServerConfig(given, process.env)));
  const takeOver = options.takeOver === true;
  const repeated = flags.args().map(repeatable);
  const executor = parseFlag("--executor", RUN_SETTINGS.executor.kind, options.executor ?? "local");
  if (options.foreground && executor === "slurm") {
    throw new InputError("give --foreground or --executor slurm, not both");
  }
  if (options.foreground) {
    // eslint-disable-next-line snug/inward -- here the command becomes the server
    const { serve } = await import("../../server/main.js");
    return serve({ home, settings, takeOver, flags: repeated });
  }
  const password = settings.database && passwordOf(settings.database);
  if (password) process.env.PGPASSWORD = password;
  const args = [...repeated, ...(takeOver ? ["--take-over"] : [])];
  const { status, started } =
    executor === "slurm"
      ? await startAsJob(home, settings, args)
      : await startLocal(home, await serverCommand(args), failIfHalted);
  const own = status.workers.find((worker) => worker.embedded && worker.state !== "away");
  const unmet = started ? [] : unmetFlags(given, own);
  if (unmet.length > 0) {
    throw new Error(
      `a server is already running (pid ${status.pid}), so ${unmet.join(", ")} cannot apply; ` +
        "run snug server stop first, which leaves running commands alone",
    );
  }
  say(startedText(status, own, started));
  if (options.json) printJson(status);
}

async function startAsJob(
  home: string,
  settings: ServerSettings,
  args: string[],
): ReturnType<typeof startLocal> {
  const { startServerJob } = await import("../server-job.js");
  return { status: await startServerJob(home, settings, args), started: true };
}

/** A flag as a process in another folder needs it, and as others may see it in a process list. */
function repeatable(flag: string): string {
  const [, name, value = ""] = /^(--[\w-]+)=(.*)$/s.exec(flag) ?? [];
  if (name === "--database") return `${name}=${withoutPassword(value)}`;
  const isPath = name === "--tls-cert" || name === "--tls-key";
  return isPath && !value.startsWith("~") ? `${name}=${resolve(value)}` : flag;
}

/** The flags that a running server is not known to have. */
function unmetFlags(given: Layer<ServerConfig>, worker: WorkerView | undefined): string[] {
  const known: Record<string, unknown> = {
    cpus: worker?.cpus,
    memory: worker?.memory_mib,
    limits: worker?.measured_by,
    launcher: worker?.launcher,
  };
  return Object.entries(given)
    .filter(([key, { value }]) => value !== "auto" && value !== known[key])
    .map(([, { place }]) => place);
}

async function stopServer(options: { cancel?: boolean; json?: boolean }): Promise<void> {
  const cancel = options.cancel === true;
  const { stopped, leftRunning } = await stopLocal(localHome(), { cancel }, failIfHalted);
  if (options.json) return printJson({ stopped, left_running: leftRunning });
  if (!stopped) return say("no server is running");
  const left = `; ${count(leftRunning, "run")} will go on, for the next server to adopt`;
  say(`stopped the server${leftRunning > 0 ? left : ""}`);
}

async function showStatus(options: { json?: boolean }): Promise<void> {
  const status = await serverStatus();
  if (status === null) throw new Error("no server is running; any command starts one");
  if (options.json) return printJson(status);
  // The server is this same module, and has no use for tables.
  const { factLines } = await import("../../shell/output/table.js");
  printLines(factLines(statusFacts(status)));
}
