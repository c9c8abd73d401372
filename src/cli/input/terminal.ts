/** `--tty`: joins this terminal to the one that the keeper gives the command. */
import { spawnSync } from "node:child_process";
import type { Socket } from "node:net";
import { isatty } from "node:tty";
import type { Relay } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { orNull } from "../../system/system-error.js";
import { frameHeader, packedSize } from "../../worker/keepers/protocol.js";
import type { Destination } from "../follow/destination.js";
import { forwardStdin, isBesideServer, listenForKeepers } from "./relay.js";

const STDIN = 0;

const keepers = new Set<Socket>();

export async function relayTerminal(client: Client, destination: Destination): Promise<Relay> {
  const status = await client.status();
  if (!isBesideServer(status)) throw new InputError("--tty needs a server on this machine");
  process.on("exit", () => setRaw(false));
  destination.beforeSaying = () => setRaw(keepers.size > 0);
  return { socket: await listenForKeepers(status, serve), terminal: windowSize() };
}

/** Until an attempt begins the terminal is left as it is, so that Ctrl-C cancels a waiting run. */
function serve(keeper: Socket): void {
  const resize = (): void => void keeper.write(frameHeader("size", packedSize(windowSize())));
  keepers.add(keeper);
  setRaw(true);
  resize();
  ownTerminal()?.on("resize", resize);
  forwardStdin(keeper);
  keeper.once("close", () => {
    ownTerminal()?.off("resize", resize);
    keepers.delete(keeper);
  });
}

function setRaw(isRaw: boolean): void {
  if (!isatty(STDIN) || process.stdin.isRaw === isRaw) return;
  orNull(() => process.stdin.setRawMode(isRaw));
  // Node's raw mode still rewrites line ends, which is now for the command's terminal to do.
  if (isRaw) spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
}

function ownTerminal(): NodeJS.WriteStream | null {
  if (isatty(1)) return process.stdout;
  return isatty(2) ? process.stderr : null;
}

function windowSize(): NonNullable<Relay["terminal"]> {
  const terminal = ownTerminal();
  return { rows: terminal?.rows || 24, columns: terminal?.columns || 80 };
}
