/** The keepers that this worker started. Each takes one attempt or one streak at a time, and is then reused. */
import { spawn, type ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { errorCode, errorMessage } from "../../system/system-error.js";
import { holdKeeper, type KeeperProgram } from "./program.js";
import {
  encodeRequest,
  QUIT,
  RECALL_SIGNAL,
  streakFields,
  type KeeperEvent,
  type KeeperRequest,
  type Slow,
} from "./protocol.js";

/** `code` is that of the error, for a keeper that could not be started. */
type Death = { event: "died"; cause: string; code?: string };
export type Reply = KeeperEvent | Death;

export interface Turn {
  request: KeeperRequest;
  onReply: (reply: Reply) => void;
}

interface Keeper {
  process: ChildProcess;
  env: KeeperRequest["env"] | null;
  /** One for each request that it has yet to answer, in order. */
  awaiting: Turn["onReply"][];
  onSlow?: () => void;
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
    this.send(keeper, [{ request, onReply }]);
    return keeper.process.pid ?? null;
  }

  /** A keeper that is only starting would miss a recall, so a streak needs one that has answered. */
  get canRunStreak(): boolean {
    return this.idle.length > 0;
  }

  runStreak(turns: Turn[], onSlow: () => void): { pid: number | null; recall(): void } {
    const keeper = this.idle.pop() as Keeper;
    keeper.onSlow = onSlow;
    this.send(keeper, turns);
    const { process: child } = keeper;
    return { pid: child.pid ?? null, recall: () => void child.kill(RECALL_SIGNAL) };
  }

  /** Ends the idle keepers, and hangs up on the others, which finish their attempts alone. */
  async close(): Promise<void> {
    if (this.retireTimer !== null) clearTimeout(this.retireTimer);
    for (const keeper of this.busy) {
      keeper.awaiting = [];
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

  private send(keeper: Keeper, turns: Turn[]): void {
    this.busy.add(keeper);
    let text = "";
    for (const [index, { request, onReply }] of turns.entries()) {
      if (turns.length > 1) text += streakFields(index < turns.length - 1);
      text += encodeRequest(request, keeper.env === request.env);
      keeper.env = request.env;
      keeper.awaiting.push(onReply);
    }
    keeper.process.stdin?.write(text);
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
    const keeper: Keeper = { process: child, env: null, awaiting: [], idleSince: 0, exited };
    // A broken pipe means that the keeper died, which `close` reports.
    child.stdin?.on("error", () => {});
    const events = child.stdout as Socket | undefined;
    let partial = "";
    events?.on("error", () => {});
    events?.on("data", (chunk: Buffer) => {
      partial += chunk.toString("latin1");
      if (!partial.endsWith("\n")) return;
      const lines = partial.slice(0, -1).split("\n");
      partial = "";
      for (const line of lines) this.replied(keeper, JSON.parse(line) as KeeperEvent | Slow);
    });
    return keeper;
  }

  private replied(keeper: Keeper, event: KeeperEvent | Slow): void {
    if (event.event === "slow") return keeper.onSlow?.();
    const onReply = keeper.awaiting.shift();
    if (onReply === undefined) return;
    if (keeper.awaiting.length === 0) {
      keeper.onSlow = undefined;
      keeper.idleSince = performance.now();
      this.busy.delete(keeper);
      this.idle.push(keeper);
      this.retireLater();
    }
    onReply(event);
  }

  private died(keeper: Keeper, death: Death): void {
    this.busy.delete(keeper);
    this.idle = this.idle.filter((other) => other !== keeper);
    for (const onReply of keeper.awaiting.splice(0)) onReply(death);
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
