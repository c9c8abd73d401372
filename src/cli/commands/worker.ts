import { readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { ServerSettings } from "../../api/defaults.js";
import { WORKER_NAME, WORKER_NAME_RULE } from "../../api/worker-protocol.js";
import { splitAddresses } from "../../client/address.js";
import { remoteEndpoint, type RemoteOptions } from "../../client/remote.js";
import { excerpt } from "../../config/blame.js";
import { SERVER_SETTINGS, serverSettingsOf } from "../../config/server-settings.js";
import { valuesOf } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { enterScope } from "../../runner/delegation.js";
import { addExamples, addFlags, everyValue } from "../../shell/flags.js";
import { workerLogoutWarning } from "../../shell/logout.js";
import { say } from "../../shell/output/print.js";
import { ENDING_SIGNALS } from "../../system/hang-up.js";
import { homeFolder } from "../../system/home.js";
import { systemCause } from "../../system/system-error.js";
import { Agent } from "../../worker/agent.js";

interface Options {
  server?: string[];
  token?: string;
  tokenFile?: string;
  caFile?: string;
  name?: string;
}

const TOKEN_FILE_BYTES = 4096;

export function define(command: Command): void {
  command
    .description(
      "Join this machine to a server, and take runs until stopped. " +
        "Running commands outlast a restart of the worker.",
    )
    .option("--server <URL>", "the server, or several with commas (SNUG_SERVER)", everyValue)
    .option("--token <TOKEN>", "from snug token create --role worker (SNUG_TOKEN)")
    .option("--token-file <FILE>", "read the token from a file, which ps cannot show")
    .option("--ca-file <FILE>", "certificates to trust (SNUG_CA_FILE)")
    .option("--name <ID>", "its name in the fleet (the host name)");
  const { label, cpus, memory, limits, launcher } = SERVER_SETTINGS;
  const flags = addFlags(command, { label, cpus, memory, limits, launcher });
  addExamples(
    command,
    "snug worker --server https://head:7070 --token-file token --label site=lab",
  );
  command.action((options: Options) => work(options, serverSettingsOf(valuesOf(flags.read()))));
}

async function work(options: Options, settings: ServerSettings): Promise<void> {
  const { name = hostname() } = options;
  if (!WORKER_NAME.test(name)) throw new InputError(`--name ${excerpt(name)}: ${WORKER_NAME_RULE}`);
  const { labels, cpus, memoryMib, limits, launcher } = settings;
  const given = { name, labels, cpus, memoryMib, limits, launcher, remote: remoteOf(options) };
  process.umask(0o077);
  if (limits === "auto" || limits === "cgroup2" || workerLogoutWarning()) await enterScope();
  const warning = workerLogoutWarning();
  if (warning !== null) say(`${warning.detail}; ${warning.remedy}`);
  const agent = await Agent.open({ ...given, home: homeFolder(), tell: say });
  for (const signal of ENDING_SIGNALS) process.on(signal, () => agent.stop());

  const leftRunning = await agent.run();
  const left = `; ${count(leftRunning, "run")} will go on, for the next worker named ${name} to adopt`;
  say(`stopped the worker${leftRunning > 0 ? left : ""}`);
}

function remoteOf(options: Options): RemoteOptions {
  const { SNUG_SERVER, SNUG_TOKEN, SNUG_CA_FILE } = process.env;
  const servers = splitAddresses(options.server?.join(",") ?? SNUG_SERVER ?? "");
  if (servers.length === 0) throw new InputError("give --server URL, or set SNUG_SERVER");
  if (options.token !== undefined && options.tokenFile !== undefined) {
    throw new InputError("give --token or --token-file, not both");
  }
  const token = options.tokenFile ? readToken(options.tokenFile) : (options.token ?? SNUG_TOKEN);
  if (!token) {
    throw new InputError(
      "give --token, --token-file or SNUG_TOKEN; snug token create --role worker makes one",
    );
  }
  const caFile = options.caFile ?? SNUG_CA_FILE;
  const remote = { servers, token: token.trim(), caFile: caFile ? resolve(caFile) : undefined };
  // A bad address is refused before the worker has made anything.
  remoteEndpoint(remote);
  return remote;
}

function readToken(path: string): string {
  try {
    const stats = statSync(path);
    const mayHoldToken = stats.isFIFO() || (stats.isFile() && stats.size <= TOKEN_FILE_BYTES);
    if (mayHoldToken) return readFileSync(path, "utf8");
  } catch (error) {
    throw new InputError(`--token-file ${path}: ${systemCause(error)}`);
  }
  throw new InputError(`--token-file ${path}: give a file that holds only the token`);
}
