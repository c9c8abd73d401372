/** The keepers that this worker started. Each takes one attempt at a time, and is then reused. */
import { spawn, type ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { errorCode, errorMessage } from "../../system/system-error.js";
import { holdKeeper, type KeeperProgram } from "./program.js";
import { encodeRequest, QUIT, type KeeperEvent, type KeeperRequest } from "./protocol.js";

/** `code` is that of the error, for a keeper that could not be started. */
type Death = { event: "died"; cause: string; code?: string };
export type Reply = KeeperEvent | Death;

interface Keeper {
  process: ChildProcess;
  env: KeeperRequest["env"] | null;
  /** Set while it has an attempt. */
  onReply: ((reply: Reply) => void) | null;
  idleSince: number;
  exited: Promise<void>;
}

const IDLE_MS = 5000;

export class KeeperPool {
  private readonly busy = new Set<Keeper>();
  /** The longest idle comes first. */
  private idle: Keeper[] = [];
  private retireTimer: NodeJS.Timeout | null = null;
  private readonly commandLine: () => [string, ...string[]];

  /** A keeper that outlives the worker removes `leftFolders` at its end, if they are empty. */
  constructor(
    program: KeeperProgram,
    private readonly leftFolders: string[],
  ) {
    this.commandLine = holdKeeper(program);
  }

  /** Returns the keeper's pid, if it has one. The one reply always comes later. */
  run(request: KeeperRequest, onReply: (reply: Reply) => void): number | null {
    let keeper: Keeper;
    try {
      keeper = this.idle.pop() ?? this.spawn();
    } catch (error) {
      setImmediate(onReply, stillborn(error));
      return null;
    }
    this.busy.add(keeper);
    keeper.onReply = onReply;
    keeper.process.stdin?.write(encodeRequest(request, keeper.env === request.env));
    keeper.env = request.env;
    return keeper.process.pid ?? null;
  }

  /** Ends the idle keepers, and hangs up on the others, which finish their attempts alone. */
  async close(): Promise<void> {
    if (this.retireTimer !== null) clearTimeout(this.retireTimer);
    for (const keeper of this.busy) {
      keeper.onReply = null;
      keeper.process.stdin?.destroy();
      keeper.process.stdout?.destroy();
      keeper.process.unref();
    }
    this.busy.clear();
    await this.retireIdle();
  }

  /** Gives back the processes and descriptors of the idle keepers. */
  async retireIdle(): Promise<void> {
    await Promise.all(this.idle.splice(0).map(retire));
  }

  private spawn(): Keeper {
    const [program, ...args] = this.commandLine();
    const { PATH, LD_LIBRARY_PATH } = process.env;
    const child = spawn(program, [...args, ...this.leftFolders], {
      cwd: "/",
      env: { PATH, LD_LIBRARY_PATH },
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const exited = new Promise<Death>((settle) => {
      child.on("error", (error) => settle(stillborn(error)));
      child.on("close", (status, signal) =>
        settle({ event: "died", cause: signal ?? `exit status ${status}` }),
      );
    }).then((death) => this.died(keeper, death));
    const keeper: Keeper = { process: child, env: null, onReply: null, idleSince: 0, exited };
    // A broken pipe means that the keeper died, which `close` reports.
    child.stdin?.on("error", () => {});
    const events = child.stdout as Socket | undefined;
    let partial = "";
    events?.on("error", () => {});
    events?.on("data", (chunk: Buffer) => {
      partial += chunk.toString("latin1");
      if (!partial.endsWith("\n")) return;
      const event = JSON.parse(partial) as KeeperEvent;
      partial = "";
      this.replied(keeper, event);
    });
    return keeper;
  }

  private replied(keeper: Keeper, event: KeeperEvent): void {
    const { onReply } = keeper;
    if (onReply === null) return;
    keeper.onReply = null;
    keeper.idleSince = performance.now();
    this.busy.delete(keeper);
    this.idle.push(keeper);
    this.retireLater();
    onReply(event);
  }

  private died(keeper: Keeper, death: Death): void {
    this.busy.delete(keeper);
    this.idle = this.idle.filter((other) => other !== keeper);
    keeper.onReply?.(death);
  }

  private retireLater(): void {
    this.retireTimer ??= setTimeout(() => {
      this.retireTimer = null;
      const cutoff = performance.now() - IDLE_MS / 2;
      const expired = this.idle.filter((keeper) => keeper.idleSince <= cutoff);
      for (const keeper of this.idle.splice(0, expired.length)) void retire(keeper);
      if (this.idle.length > 0) this.retireLater();
    }, IDLE_MS);
  }
}

function stillborn(error: unknown): Death {
  return { event: "died", cause: errorMessage(error), code: errorCode(error) };
}

function retire(keeper: Keeper): Promise<void> {
  keeper.process.stdin?.end(QUIT);
  return keeper.exited;
}
