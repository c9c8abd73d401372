import type { Agent, RequestOptions } from "node:http";
import { DOOR_HANDSHAKE_MS, DOOR_TLS, type Door } from "../system/door.js";
import { nodeHttp } from "./node-http.js";

/** Connects to the server of a shared home from another host. */
function doorAgent({ host, port, key }: Door): Agent {
  const agent = new (nodeHttp().Agent)({ keepAlive: true });
  agent.createConnection = (_, done): undefined => {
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
  };
  return agent;
}

let latest: { key: string; agent: Agent } | null = null;

export function throughDoor(door: Door): RequestOptions {
  if (latest?.key !== door.key) latest = { key: door.key, agent: doorAgent(door) };
  return { host: door.host, port: door.port, agent: latest.agent };
}
