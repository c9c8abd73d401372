import type { RequestOptions } from "node:https";
import { dirname } from "node:path";
import type { Answer } from "../api/routes.js";
import type { StatusView } from "../api/views.js";
import { isOwnerOf, isPrivateFolder, otherHostOf, readOwner } from "../system/owner.js";
import { pause } from "./base-transport.js";
import { callRoute, type InputArgument, type JsonRoute } from "./calls.js";
import { Client } from "./client.js";
import { throughDoor } from "./door-agent.js";
import { ServerSilent, ServerUnavailable, type ApiError } from "./errors.js";
import { watchSilence, type OnSilence } from "./silence.js";
import { Transport, type Absence, type Endpoint } from "./transport.js";

/** A home, and whom to tell when its server does not answer. */
export interface Local {
  home: string;
  onSilence?: OnSilence;
}

export interface LocalOptions extends Local {
  /** The command line that runs a server in the foreground. */
  serverCommand: () => Promise<string[]>;
}

/** How long a client in mid-call waits for a server that was stopped on purpose. */
const RESTART_WAIT_MS = 60_000;

/** A client of the server of a home on this machine, which it starts when there is none. */
export function connectLocal(options: LocalOptions): Client {
  let restoring: Promise<void> | null = null;
  return new Client(
    new Transport({
      ...reach(options),
      restore: (absence, refusal) => {
        if (absence === "standby" && refusal) return Promise.reject(refusal);
        restoring ??= restore(options, absence, refusal).finally(() => (restoring = null));
        return restoring;
      },
    }),
  );
}

/** The status of the home's server, or null. It never starts one. */
export function localStatus(home: string, onSilence?: OnSilence): Promise<StatusView | null> {
  return callIfUp({ home, onSilence }, "GET /v1/status");
}

export async function startLocal(
  home: string,
  argv: string[],
  onSilence: OnSilence = ignore,
): Promise<{ status: StatusView; started: boolean }> {
  const ask = (): Promise<StatusView | null> => localStatus(home, onSilence);
  const running = await ask();
  if (running !== null) return { status: running, started: false };
  const { spawnServer } = await import("./spawn-server.js");
  return spawnServer(home, argv, ask, onSilence);
}

/** Resolves when the server has let go of its home. */
export async function stopLocal(
  home: string,
  options: { cancel: boolean },
  onSilence?: OnSilence,
): Promise<{ stopped: boolean; leftRunning: number }> {
  const local = { home, onSilence };
  // An order that was given up on would still be carried out, whenever the server went on.
  await callIfUp(local, "GET /v1/ping");
  const answer = await callIfUp(local, "POST /v1/stop", options);
  return { stopped: answer !== null, leftRunning: answer?.left_running ?? 0 };
}

function ignore(): void {}

function reach({ home, onSilence = ignore }: Local): Omit<Endpoint, "restore"> {
  return { locate: () => locate(home), ...watchSilence(home, onSilence) };
}

function locate(home: string): RequestOptions | null {
  const owner = readOwner(home);
  if (owner?.door && otherHostOf(owner) !== null) return throughDoor(owner.door);
  const socketPath = owner !== null && isOwnerOf(owner, home) ? owner.socket : null;
  // Environments are sent here, so it must not be a socket that another user could have put there.
  if (socketPath === null || !isPrivateFolder(dirname(socketPath))) return null;
  // Without a server name Node tests whether the host is an IPv6 address, which takes it 5 ms.
  return { socketPath, servername: "" };
}

async function callIfUp<Name extends JsonRoute>(
  local: Local,
  name: Name,
  ...input: InputArgument<Name>
): Promise<Answer<Name> | null> {
  const transport = new Transport({
    ...reach(local),
    restore: () => Promise.reject(new ServerUnavailable("no server is running")),
  });
  try {
    return await transport.repeatable(() => callRoute(transport, name, ...input));
  } catch (error) {
    if (error instanceof ServerUnavailable && !(error instanceof ServerSilent)) return null;
    throw error;
  } finally {
    transport.close();
  }
}

async function restore(local: LocalOptions, absence: Absence, refusal?: ApiError): Promise<void> {
  const { home, serverCommand, onSilence } = local;
  if (absence === "leaderless") return awaitLeader(local, refusal);
  const owner = readOwner(home);
  if (absence === "outdated") await stopLocal(home, { cancel: false }, onSilence);
  // A server started from inside a run would be killed with that run's process tree.
  if (process.env.SNUG_RUN_HOME === home) return awaitServer(local, Infinity);
  if (absence === "gone" && owner === null) return awaitServer(local, RESTART_WAIT_MS);
  await startLocal(home, [...(await serverCommand()), ...(owner?.flags ?? [])], onSilence);
}

async function awaitServer({ home, onSilence }: Local, mostMs: number): Promise<void> {
  const began = performance.now();
  while ((await localStatus(home, onSilence)) === null) {
    if (performance.now() - began > mostMs) {
      throw new ServerUnavailable("the server was stopped; its runs are kept, see `snug ls`");
    }
    await pause(200);
  }
}

async function awaitLeader(
  { home, onSilence }: Local,
  refusal: ApiError | undefined,
): Promise<void> {
  const began = performance.now();
  do {
    await pause(200);
    const status = await localStatus(home, onSilence);
    if (status === null || status.role === "leader" || status.leader !== null) return;
  } while (performance.now() - began < RESTART_WAIT_MS);
  throw new ServerUnavailable(refusal?.message);
}
