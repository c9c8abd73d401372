import type { StatusView } from "../api/views.js";
import { splitAddresses } from "../client/address.js";
import type { Client } from "../client/client.js";
import { ServerSilent } from "../client/errors.js";
import { connectLocal, localStatus } from "../client/local.js";
import { connectRemote, type RemoteOptions } from "../client/remote.js";
import type { OnSilence, Silence } from "../client/silence.js";
import { InputError } from "../core/errors.js";
import { enclosingRunOf, homeFolder } from "../system/home.js";
import { say } from "./output/print.js";

/** The servers that `SNUG_SERVER` names, or null for the local one. */
export function remoteOptions(): RemoteOptions | null {
  const { SNUG_SERVER: list = "", SNUG_TOKEN: token, SNUG_CA_FILE: caFile } = process.env;
  const servers = splitAddresses(list);
  if (servers.length === 0) return null;
  if (!token) {
    throw new InputError("SNUG_SERVER needs SNUG_TOKEN; make one there with snug token create");
  }
  return { servers, token: token.trim(), caFile: caFile || undefined };
}

/** For what only the local server can do. */
export function localHome(): string {
  if (process.env.SNUG_SERVER) {
    throw new InputError("this acts on the local server, but SNUG_SERVER names another; unset it");
  }
  return homeFolder();
}

/** A client of the remote servers, else of the local one, which its first call starts if need be. */
export function connect(onSilence: OnSilence = waitAloud): Client {
  const remote = remoteOptions();
  if (remote !== null) return connectRemote({ ...remote, onSilence });
  return connectLocal({ home: homeFolder(), serverCommand: () => serverCommand([]), onSilence });
}

/** The status of the server that `connect` would reach, or null. It never starts one. */
export function serverStatus(onSilence: OnSilence = failIfHalted): Promise<StatusView | null> {
  if (remoteOptions() !== null) return connect(onSilence).status();
  return localStatus(homeFolder(), onSilence);
}

function waitAloud({ message }: Silence): void {
  say(`${message}; waiting`);
}

/** For a command that leaves nothing half done. A server that is only slow is still waited for. */
export function failIfHalted(silence: Silence): void {
  throwIfHalted(silence);
  waitAloud(silence);
}

export function throwIfHalted({ halted, message }: Silence): void {
  if (halted) throw new ServerSilent(message);
}

/** The command that runs a server in the foreground. */
export async function serverCommand(flags: string[]): Promise<string[]> {
  await (await import("../system/await-package.js")).awaitPackage();
  const { freshStart } = await import("../runner/fresh-start.js");
  const own = ownCommand("server", "start", "--foreground", ...flags);
  return [...(await freshStart(homeFolder())), ...own];
}

/** The command line that runs this very snug with other arguments. */
export function ownCommand(...args: string[]): string[] {
  return [process.execPath, ...process.argv.slice(1, 2), ...args];
}

/** The run of this home that a process with this environment is part of, if any. */
export function enclosingRun(env = process.env): number | undefined {
  return env.SNUG_SERVER ? undefined : enclosingRunOf(homeFolder(), env);
}
