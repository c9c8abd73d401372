import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import type { StatusView } from "../api/views.js";
import { MIB } from "../core/units.js";
import { OWN_NODE_OPTIONS } from "../system/caller.js";
import { diskFullText, isDiskFull } from "../system/disk-full.js";
import { holdUpOf } from "../system/hold-up.js";
import { lockHolder } from "../system/lock-holder.js";
import { databasePath, HOME_IN_USE, serverLogPath } from "../system/owner.js";
import { ownBounds } from "../system/surroundings.js";
import { pause } from "./base-transport.js";
import { ServerUnavailable } from "./errors.js";
import { silenceOf, withoutRepeats, type OnSilence } from "./silence.js";

/** How long a home may stay another's that does not answer, though nothing holds that up. */
const RIVAL_WAIT_MS = 60_000;
const USUAL_START_MS = 2000;
const SLOW_START_MS = 10_000;

interface Spawned {
  pid: number | undefined;
  /** What it said on stderr, once it has exited. */
  lastWords: string | null;
  kill(): void;
  release(): void;
}

/** Starts a server in the background, and resolves when it or a rival answers. */
export async function spawnServer(
  home: string,
  argv: string[],
  ask: () => Promise<StatusView | null>,
  onSilence: OnSilence,
): Promise<{ status: StatusView; started: boolean }> {
  const began = performance.now();
  const tell = withoutRepeats(onSilence);
  let giveUpAt = began + RIVAL_WAIT_MS;
  let server = spawnDetached(home, argv);
  try {
    for (;;) {
      const waitedMs = performance.now() - began;
      await pause(waitedMs < USUAL_START_MS ? 15 : 200);
      const { lastWords } = server;
      const status = await ask();
      if (status !== null) {
        const started = status.pid === server.pid;
        // Left to go on starting, a loser would take the home if the winner were stopped soon.
        if (!started) server.kill();
        return { status, started };
      }
      if (lastWords?.includes(HOME_IN_USE) === false) throw startFailure(home, lastWords);

      const awaited = awaitedProcess(home, lastWords === null ? server.pid : undefined);
      const holdUp = awaited && holdUpOf(awaited.pid);
      if (awaited !== null && waitedMs > USUAL_START_MS) {
        const silence = silenceOf(awaited.name, awaited.pid, holdUp);
        if (silence.halted || waitedMs > SLOW_START_MS) tell(silence);
      }
      if (holdUp !== null) giveUpAt = performance.now() + RIVAL_WAIT_MS;
      if (lastWords === null) continue;
      if (performance.now() > giveUpAt) throw startFailure(home, lastWords);
      // The rival may have been one that was stopping.
      if (awaited === null) server = spawnDetached(home, argv);
    }
  } finally {
    server.release();
  }
}

/** This call's own server while that lives, and else whoever has the home. */
function awaitedProcess(
  home: string,
  own: number | undefined,
): { pid: number; name: string } | null {
  if (own !== undefined) return { pid: own, name: `the starting server (pid ${own})` };
  const path = databasePath(home);
  const pid = lockHolder(path);
  return pid === null ? null : { pid, name: `the process that has ${path} locked (pid ${pid})` };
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
    kill: () => void child.kill("SIGKILL"),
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
    if (isDiskFull(error)) throw new ServerUnavailable(diskFullText(home, error));
    const cause = (error as Error).message;
    throw new ServerUnavailable(`cannot use ${home} as snug's home (${cause}); set SNUG_HOME`);
  }
}

function startFailure(home: string, lastWords: string): ServerUnavailable {
  // Node's own warnings may come first.
  const said = lastWords.replace(/^.*?^snug: /ms, "").trim();
  return new ServerUnavailable(said || `the server ended at once; see ${serverLogPath(home)}`);
}

/** Node reserves 512 MB for compiled code. Under this limit the server's data needs that more. */
const LEAST_FOR_COMPILING_BYTES = 1200 * MIB;

/** How to start a server under `ulimit -v`, which counts what is reserved as well as what is used. */
function withinAddressSpace(argv: string[]): { argv: string[]; env: NodeJS.ProcessEnv } {
  const { soft = null, hard = null } = ownBounds(false).limits.as ?? {};
  // The server's starter lifts the soft limit to the hard one.
  const mayCompile = (hard ?? Infinity) >= LEAST_FOR_COMPILING_BYTES;
  const node = mayCompile ? [process.execPath] : [process.execPath, "--jitless"];
  return {
    argv: argv.flatMap((word) => (word === process.execPath ? node : word)),
    // glibc would reserve 64 MB for each thread while it can, and so leave none for the heap.
    env: soft === null ? {} : { MALLOC_ARENA_MAX: "1" },
  };
}
