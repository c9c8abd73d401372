/** Where the server listens: its Unix socket, and a TCP port where one was asked for. */
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { hostname } from "node:os";
import type { ListenSettings } from "../../api/defaults.js";
import { LIMITS } from "../../api/limits.js";
import { InputError } from "../../core/errors.js";
import { descriptorShares } from "../../system/descriptors.js";

export interface Port {
  http: Server;
  url: string;
  /** The SHA-256 of its certificate, where that is self-signed and so must be pinned. */
  fingerprint: string | null;
}

const BACKLOG = 4096;
const ANY_HOST = new Set(["0.0.0.0", "::"]);

const TCP_OPTIONS = {
  headersTimeout: LIMITS.headersMs,
  // Node's limit is on a whole request, and a stream for --stdin may take any time to arrive.
  requestTimeout: 0,
  keepAliveTimeout: LIMITS.idleConnectionMs,
  connectionsCheckingInterval: LIMITS.headersMs / 2,
  maxHeaderSize: LIMITS.headerBytes,
  keepAlive: true,
  keepAliveInitialDelay: 15_000,
  noDelay: true,
};

/** A client takes these calls up again by itself, however often they break. */
const RESUMED = /^\/v1\/(watch$|runs\/\d+\/log\?)/;

const socketConnections = new WeakSet<Socket>();

/** For a connection that has proved by other means that it is the owner's. */
export function trustAsOwner(connection: Socket): void {
  socketConnections.add(connection);
}

/** Only the home's owner can open the Unix socket. */
export function cameBySocket(incoming: IncomingMessage): boolean {
  return socketConnections.has(incoming.socket);
}

export async function listenOnSocket(path: string, listener: RequestListener): Promise<Server> {
  const http = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, listener);
  http.on("connection", trustAsOwner);
  takeTurns(http, descriptorShares()?.connections ?? Infinity);
  rmSync(path, { force: true });
  await once(http.listen({ path, backlog: BACKLOG }), "listening");
  return http;
}

/**
 * Keeps waiting clients from using up the server's descriptors. Above `most` connections, it cuts
 * the one that has idled or waited longest. Refusing the newest would shut out the very calls that
 * end a wait, such as a cancel.
 */
function takeTurns(http: Server, most: number): void {
  const open = new Set<Socket>();
  /** The oldest comes first. */
  const spare = new Set<Socket>();
  const forget = (socket: Socket): void => {
    open.delete(socket);
    spare.delete(socket);
  };

  http.on("connection", (socket: Socket) => {
    open.add(socket.on("close", () => forget(socket)));
    for (const oldest of spare) {
      if (open.size <= most) break;
      forget(oldest.destroy());
    }
  });
  http.on("request", ({ socket, url = "" }, outgoing) => {
    spare.delete(socket);
    if (RESUMED.test(url)) spare.add(socket);
    outgoing.on("finish", () => open.has(socket) && spare.add(socket));
  });
}

export async function listenOnPort(
  { host, port, tls }: ListenSettings,
  listener: RequestListener,
): Promise<Port> {
  const { http, fingerprint } =
    tls === null ? { http: createServer(TCP_OPTIONS), fingerprint: null } : await secureServer(tls);
  http.on("request", listener).maxConnections = LIMITS.connections;
  try {
    await once(http.listen({ host, port, backlog: BACKLOG }), "listening");
  } catch (error) {
    throw new InputError(`--listen: ${(error as Error).message.replace(/^listen \w+: /, "")}`);
  }
  const name = ANY_HOST.has(host) ? hostname() : host.includes(":") ? `[${host}]` : host;
  const scheme = tls === null ? "http" : "https";
  return { http, url: `${scheme}://${name}:${(http.address() as AddressInfo).port}`, fingerprint };
}

/** The address to give to clients and workers. */
export function addressOf({ url, fingerprint }: Port): string {
  return fingerprint === null ? url : `${url}#sha256=${fingerprint}`;
}

async function secureServer(paths: {
  certPath: string;
  keyPath: string;
}): Promise<Omit<Port, "url">> {
  const https = await import("node:https");
  const { X509Certificate, createPrivateKey } = await import("node:crypto");
  const cert = readPem("--tls-cert", paths.certPath, (pem) => new X509Certificate(pem));
  const key = readPem("--tls-key", paths.keyPath, createPrivateKey);
  if (!cert.parsed.checkPrivateKey(key.parsed)) {
    throw new InputError(`--tls-key ${paths.keyPath}: it is not the key of ${paths.certPath}`);
  }
  const secrets = { cert: cert.pem, key: key.pem, handshakeTimeout: LIMITS.headersMs };
  const selfSigned = cert.parsed.verify(cert.parsed.publicKey);
  return {
    http: https.createServer({ ...TCP_OPTIONS, ...secrets }),
    fingerprint: selfSigned ? cert.parsed.fingerprint256.replaceAll(":", "").toLowerCase() : null,
  };
}

function readPem<Parsed>(
  flag: string,
  path: string,
  parse: (pem: Buffer) => Parsed,
): { pem: Buffer; parsed: Parsed } {
  try {
    const pem = readFileSync(path);
    return { pem, parsed: parse(pem) };
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    const cause = syscall ? `cannot read it (${code})` : "give an unencrypted file in PEM format";
    throw new InputError(`${flag} ${path}: ${cause}`);
  }
}
