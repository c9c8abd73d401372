import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "../../core/errors.js";
import { awaitPackage } from "../../system/await-package.js";
import { enclosingRunOf, homeFolder } from "../../system/home.js";
import { splitAddresses } from "../address.js";
import { connectLocal } from "../local.js";
import { connectRemote, type RemoteOptions } from "../remote.js";
import type { Silence } from "../silence.js";
import { Snug } from "./snug.js";

export interface ConnectOptions {
  /** The folder of a local server. By default `SNUG_HOME`, as for the command. */
  home?: string;
  /** A remote server's address, or several. By default `SNUG_SERVER`, unless `home` is given. */
  server?: string | string[];
  /** By default `SNUG_TOKEN`. */
  token?: string;
  /** Certificates to trust, in PEM format. By default `SNUG_CA_FILE`. */
  caFile?: string;
}

/** Nothing is sent until the first call, which starts the local server if there is none. */
export function connect(options: ConnectOptions = {}): Snug {
  if (options.home !== undefined && options.server !== undefined) {
    throw new InputError("give home or server, not both");
  }
  const fromEnvironment = options.home === undefined ? process.env.SNUG_SERVER : undefined;
  const server = options.server ?? (fromEnvironment || undefined);
  if (server !== undefined) {
    return new Snug(connectRemote(remoteOptions(server, options)), { local: false });
  }
  const home = options.home === undefined ? homeFolder() : resolve(options.home);
  const client = connectLocal({ home, serverCommand: () => serverCommand(home), onSilence });
  return new Snug(client, { local: true, enclosingRun: enclosingRunOf(home) });
}

function remoteOptions(server: string | string[], options: ConnectOptions): RemoteOptions {
  const { env } = process;
  const token = (options.token ?? env.SNUG_TOKEN)?.trim();
  if (!token) throw new InputError("a remote server needs a token; see snug token create");
  const caFile = options.caFile ?? (env.SNUG_CA_FILE || undefined);
  return { servers: [server].flat().flatMap(splitAddresses), token, caFile, onSilence };
}

function onSilence({ message }: Silence): void {
  process.emitWarning(`${message}; waiting`, "SnugWarning");
}

async function serverCommand(home: string): Promise<string[]> {
  const { freshStart } = await import("../../runner/fresh-start.js");
  // This module is bundled into dist/.
  const snug = fileURLToPath(new URL("cli/snug.cjs", import.meta.url));
  await awaitPackage(snug);
  return [...(await freshStart(home)), process.execPath, snug, "server", "start", "--foreground"];
}
