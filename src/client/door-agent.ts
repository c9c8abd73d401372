import type { RequestOptions } from "node:http";
import type { Duplex } from "node:stream";
import { DOOR_HANDSHAKE_MS, DOOR_TLS, type Door } from "../system/door.js";
import { Agent } from "./node-http.js";

/** Connects to the server of a shared home from another host. */
class DoorAgent extends Agent {
  constructor(readonly door: Door) {
    super({ keepAlive: true });
  }

  override createConnection(
    _: unknown,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const { host, port, key } = this.door;
    // Loading TLS would slow every command on the owner's own host.
    void import("node:tls").then(({ connect }) => {
      const socket = connect({
        host,
        port,
        ...DOOR_TLS,
        pskCallback: () => ({ identity: "snug", psk: Buffer.from(key, "hex") }),
        checkServerIdentity: () => undefined,
      });
      const giveUp = setTimeout(() => socket.destroy(new Error("no answer")), DOOR_HANDSHAKE_MS);
      // Nothing was sent, so to the caller it is as if nothing listened.
      const fail = (error: Error): void => {
        clearTimeout(giveUp);
        done?.(Object.assign(error, { code: "ECONNREFUSED", syscall: "connect" }), socket);
      };
      // A server that is busy or stopped is there all the same, and must not be taken for gone.
      socket.once("connect", () => clearTimeout(giveUp));
      socket.once("error", fail).once("secureConnect", () => {
        done?.(null, socket.off("error", fail).setNoDelay());
      });
    });
  }
}

let latest: DoorAgent | null = null;

export function throughDoor(door: Door): RequestOptions {
  if (latest?.door.key !== door.key) latest = new DoorAgent(door);
  return { host: door.host, port: door.port, agent: latest };
}
