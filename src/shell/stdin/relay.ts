/** Serves a run's input to its keeper, which connects once for each attempt. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import type { StatusView } from "../../api/views.js";
import { frameHeader } from "../../runner/keepers/protocol.js";
import { readOwner } from "../../system/owner.js";
import { remoteOptions } from "../connect.js";

/** Whether the server's keepers are on this machine, where a socket can reach them. */
export function isBesideServer(status: StatusView): boolean {
  if (remoteOptions() !== null) return false;
  return (readOwner(status.home)?.door?.host ?? hostname()) === hostname();
}

/** Returns the socket's path. It lies beside the server's, in a folder that is closed to others. */
export async function listenForKeepers(
  status: StatusView,
  serve: (keeper: Socket) => void,
): Promise<string> {
  const path = join(dirname(status.socket), `.${randomBytes(4).toString("hex")}`);
  const server = createServer((keeper) => {
    // An attempt may end without having read its input.
    keeper.on("error", () => {}).resume();
    serve(keeper);
  });
  await once(server.listen(path), "listening");
  process.on("exit", () => rmSync(path, { force: true }));
  return path;
}

/** Says whether the keeper can take more at once. */
export function sendData(keeper: Socket, bytes: Buffer): boolean {
  return keeper.write(Buffer.concat([frameHeader("data", bytes.length), bytes]));
}

/** How to stop the forwarding of each stream. */
const stops = new WeakMap<Readable, () => void>();

/**
 * Sends what comes on `stdin` from now on, until the keeper goes or another takes its place. The next
 * attempt's keeper may connect before the last one's socket is seen to close.
 */
export function forwardInput(
  stdin: Readable,
  keeper: Socket,
  sent: (bytes: Buffer) => void = () => {},
): void {
  stops.get(stdin)?.();
  const end = (): void => void keeper.write(frameHeader("end"));
  if (stdin.readableEnded) return end();
  const forward = (bytes: Buffer): void => {
    sent(bytes);
    if (!sendData(keeper, bytes)) stdin.pause();
  };
  const fail = (): void => void keeper.destroy();
  const resume = (): void => void stdin.resume();
  const stop = (): void => {
    stops.delete(stdin);
    keeper.off("drain", resume).off("close", stop);
    stdin.off("data", forward).off("end", end).pause();
  };
  stops.set(stdin, stop);
  keeper.on("drain", resume).once("close", stop);
  stdin.on("data", forward).once("end", end).once("error", fail).resume();
}
