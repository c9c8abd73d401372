/**
 * The helper runs the lines of many builds in one Node process. The first line's client starts it, and
 * it has that line's surroundings and server, which native/line/helper.c makes sure are those of all.
 */
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import type { Client } from "../../client/client.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { RUN_FAILURE } from "../../shell/exit-status.js";
import { reportFailure } from "../../shell/failure.js";
import { runAttached } from "../../shell/run-attached.js";
import { descriptorShares } from "../../system/descriptors.js";
import { textOrEmpty } from "../../system/files.js";
import { homeFolder } from "../../system/home.js";
import { readOwner } from "../../system/owner.js";
import { parseProcStat } from "../../system/proc-stat.js";
import { identify, isRunning } from "../../system/process-identity.js";
import { Builds, Places, placesOf, type Build } from "./builds.js";
import { LineClient } from "./line-client.js";
import { lineRun, needsOwnProcess, readLine } from "./line.js";
import {
  frameOf,
  LENGTH_BYTES,
  MOST_REQUEST_BYTES,
  parseRequest,
  type Request,
} from "./protocol.js";

const LISTENER_FD = 3;
const BACKLOG = 4096;
const IDLE_MS = 5000;
/** A keeper reports what is still running 100 ms after its command has ended. */
const COMMAND_LOOK_MS = 10;

/** A helper within a run is given the pid of its first line, and ends with that run's command. */
export function serveLines([socketPath = "", starterPid]: string[]): Promise<number> {
  // The optimising compiler would take a sixth of the helper's time, and never earn that back.
  setFlagsFromString("--no-opt");
  leaveFolder();
  const helper = new Helper();
  const command = starterPid === undefined ? undefined : identify(commandAbove(Number(starterPid)));
  let open = 0;
  let timers: NodeJS.Timeout[] = [];
  return new Promise((end) => {
    const finish = (): void => {
      // A line that has connected meanwhile is cut off, and starts another helper.
      rmSync(socketPath, { force: true });
      end(0);
    };
    const finishIfOrphan = (): void => {
      if (command === null || (command !== undefined && !isRunning(command))) finish();
    };
    const rest = (): void => {
      timers = [setTimeout(finish, IDLE_MS)];
      if (command !== undefined) timers.push(setInterval(finishIfOrphan, COMMAND_LOOK_MS));
    };
    const server = createServer((socket) => {
      open += 1;
      timers.forEach(clearTimeout);
      void helper.serve(socket).finally(() => (open -= 1) === 0 && rest());
    });
    // A line that is turned away runs in a process of its own.
    server.maxConnections = descriptorShares()?.connections ?? Infinity;
    server.listen({ fd: LISTENER_FD, backlog: BACKLOG });
    rest();
  });
}

/** The first process of the run that this one is part of. */
function commandAbove(pid: number): number {
  const parent = parseProcStat(textOrEmpty(`/proc/${pid}/stat`)).field(4);
  const variables = textOrEmpty(`/proc/${parent}/environ`).split("\0");
  return variables.includes(`SNUG_RUN=${process.env.SNUG_RUN}`) ? commandAbove(parent) : pid;
}

/** The build's folder may be removed or unmounted while the helper lasts. */
function leaveFolder(): void {
  for (const name of ["SNUG_HOME", "SNUG_CA_FILE"]) {
    const path = process.env[name];
    if (path) process.env[name] = resolve(path);
  }
  process.chdir("/");
}

class Helper {
  private readonly builds = new Builds();
  private readonly places = new Places();
  private readonly lines = new Set<LineClient>();
  private known: { server: string | number | undefined; client: Client } | null = null;

  /** Resolves when the line has gone, and nothing is left to do for it. */
  async serve(socket: Socket): Promise<void> {
    const closed = new Promise((settle) => socket.on("error", () => {}).on("close", settle));
    let served: Promise<void> | undefined;
    readRequest(socket, (request, rest) => {
      if (request === null) socket.end(frameOf("run in Node", 0));
      else served = this.serveRequest(socket, request, rest);
    });
    await closed;
    await served;
  }

  private async serveRequest(socket: Socket, request: Request, rest: Buffer): Promise<void> {
    const { field } = parseProcStat(textOrEmpty(`/proc/${request.pid}/stat`));
    const [parentPid, session] = [field(4), field(6)];
    const build = this.builds.join(session, enclosingRun(request.env));
    const line = new LineClient(socket, request, build.unsaid);
    line.hear(rest);
    this.lines.add(line);
    try {
      await this.run(line, request, { build, parentPid });
    } catch (error) {
      const status = reportFailure(error, RUN_FAILURE, (message) => line.say(message));
      await line.flush();
      line.end("exit", status);
    }
    this.lines.delete(line);
    this.builds.leave(build);
  }

  private async run(
    caller: LineClient,
    { id, pid, args, isRepeated }: Request,
    { build, parentPid }: { build: Build; parentPid: number },
  ): Promise<void> {
    const line = readLine(args, caller);
    if (line === null) return caller.end("run in Node");
    if (line.isProbe) return caller.end("run at once", args.length - line.words.length);
    const most = placesOf(caller.env);
    const giveBack = await this.places.take(
      caller.env.SNUG_RUN ?? "",
      isRepeated ? Infinity : most,
    );
    let client: Client | undefined;
    let run: number | undefined;
    try {
      const { invocation, destination } = await lineRun(line, caller, parentPid);
      if (needsOwnProcess(invocation)) return caller.end("run in Node");
      // If this helper dies, the next one finds the same run by it.
      invocation.settings.key ??= `once:${id}-${pid}`;
      await caller.take();
      client = this.client();
      const onSubmitted = (id: number): void => void this.builds.byRun.set((run = id), build);
      const following = runAttached(client, invocation, { destination, onSubmitted });
      const status = await Promise.race([following, caller.ended]);
      await caller.flush();
      caller.end("exit", status ?? RUN_FAILURE);
    } finally {
      giveBack();
      this.builds.byRun.delete(run ?? 0);
      if (caller.isLost && run !== undefined) await client?.cancel({ runs: [run] });
    }
  }

  /** A client waits for the return of a server that it has reached, where a new line starts one. */
  private client(): Client {
    const server = process.env.SNUG_SERVER || readOwner(homeFolder())?.pid;
    if (server === undefined || this.known?.server !== server) {
      this.known = { server, client: connect(({ message }) => this.tellAll(message)) };
    }
    return this.known.client;
  }

  private tellAll(silence: string): void {
    for (const line of this.lines) {
      for (const notice of line.unsaid([`${silence}; waiting`])) line.say(notice);
    }
  }
}

/** Calls back at once, so that nothing which follows the request is missed. */
function readRequest(socket: Socket, take: (request: Request | null, rest: Buffer) => void): void {
  let bytes: Buffer = Buffer.alloc(0);
  const add = (more: Buffer): void => {
    bytes = Buffer.concat([bytes, more]);
    if (bytes.length < LENGTH_BYTES) return;
    const end = LENGTH_BYTES + bytes.readUInt32LE();
    if (end > MOST_REQUEST_BYTES) return void socket.destroy();
    if (bytes.length < end) return;
    socket.off("data", add);
    take(parseRequest(bytes.subarray(LENGTH_BYTES, end)), bytes.subarray(end));
  };
  socket.on("data", add);
}
