import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import type { StatusView } from "../api/views.js";
import { OWN_NODE_OPTIONS } from "../system/caller.js";
import { HOME_IN_USE, serverLogPath } from "../system/owner.js";
import { withinAddressSpace } from "./address-space.js";
import { pause } from "./base-transport.js";
import { ServerUnavailable } from "./errors.js";

const START_WAIT_MS = 60_000;

interface Spawned {
  pid: number | undefined;
  /** What it said on stderr, once it has exited. */
  lastWords: string | null;
  release(): void;
}

/** Starts a server in the background, and resolves when it or a rival answers. */
export async function spawnServer(
  home: string,
  argv: string[],
  ask: () => Promise<StatusView | null>,
): Promise<{ status: StatusView; started: boolean }> {
  const began = performance.now();
  let server = spawnDetached(home, argv);
  try {
    while (performance.now() - began < START_WAIT_MS) {
      await pause(15);
      const lastWords = server.lastWords;
      const status = await ask();
      if (status !== null) return { status, started: status.pid === server.pid };
      if (lastWords === null) continue;
      if (!lastWords.includes(HOME_IN_USE)) throw startFailure(home, lastWords);
      // The rival may be one that is stopping.
      server = spawnDetached(home, argv);
    }
  } finally {
    server.release();
  }
  throw new ServerUnavailable(`the server does not answer; see ${serverLogPath(home)}`);
}

function spawnDetached(home: string, command: string[]): Spawned {
  const { argv, env } = withinAddressSpace(command);
  const [program = "", ...args] = argv;
  const log = openLog(home);
  const child = spawn(program, args, {
    cwd: "/",
    detached: true,
    env: { ...process.env, ...env, SNUG_HOME: home, NODE_OPTIONS: OWN_NODE_OPTIONS },
    stdio: ["ignore", log, "pipe"],
  });
  closeSync(log);
  const stderr = child.stderr as Socket;
  const spawned: Spawned = {
    pid: child.pid,
    lastWords: null,
    release: () => {
      stderr.destroy();
      child.unref();
    },
  };
  let words = "";
  stderr.on("data", (chunk: Buffer) => (words += chunk.toString()));
  child.on("error", (error) => (spawned.lastWords = error.message));
  child.on("close", () => (spawned.lastWords ??= words));
  return spawned;
}

function openLog(home: string): number {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    return openSync(serverLogPath(home), "a", 0o600);
  } catch (error) {
    const cause = (error as Error).message;
    throw new ServerUnavailable(`cannot use ${home} as snug's home (${cause}); set SNUG_HOME`);
  }
}

function startFailure(home: string, lastWords: string): ServerUnavailable {
  // Node's own warnings may come first.
  const said = lastWords.replace(/^.*?^snug: /ms, "").trim();
  return new ServerUnavailable(said || `the server ended at once; see ${serverLogPath(home)}`);
}
