/** A worker's connection to its warden, which runs only while there is work for it. */
import { spawn, type ChildProcess } from "node:child_process";
import { createRequire } from "node:module";
import { delimiter } from "node:path";
import { holdProgram, KEEP_SCRIPT_PATH } from "../runner/keepers/held-program.js";
import { packagePath } from "../system/package-path.js";
import type { Reply, Request } from "./protocol.js";

const PROGRAM = "dist/cli/scratch-warden.cjs";
const RESTART_MS = 1000;
const IDLE_MS = 5000;

export interface WardenUser {
  hear(reply: Reply): void;
  /** All that a new warden must be told. */
  unanswered(): Request[];
  isIdle(): boolean;
}

export class WardenLink {
  private child: ChildProcess | null = null;
  private restart: NodeJS.Timeout | null = null;
  private idle: NodeJS.Timeout | null = null;
  private closed = false;
  private readonly program = holdProgram(packagePath(PROGRAM));

  constructor(
    private readonly home: string,
    private readonly user: WardenUser,
  ) {}

  send(request: Request): void {
    // A warden that has died is told again by `unanswered`.
    this.wake()?.send(request, () => {});
  }

  /** Starts the warden if there is none. Null while one that died is awaiting its successor. */
  wake(): ChildProcess | null {
    if (this.closed || this.restart !== null) return null;
    this.idle ??= setInterval(() => this.user.isIdle() && this.hangUp(), IDLE_MS).unref();
    this.child ??= this.spawn();
    return this.child?.connected ? this.child : null;
  }

  close(): void {
    this.closed = true;
    if (this.restart !== null) clearTimeout(this.restart);
    this.hangUp();
  }

  private spawn(): ChildProcess {
    // A held program has no folder of its own from which to find SQLite.
    const libraries = createRequire(packagePath(PROGRAM)).resolve.paths("@photostructure/sqlite");
    const child = spawn(process.execPath, [KEEP_SCRIPT_PATH, this.program(), this.home], {
      env: { ...process.env, NODE_PATH: libraries?.join(delimiter) },
      cwd: "/",
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    child.on("message", (reply: Reply) => this.closed || this.user.hear(reply));
    for (const event of ["error", "exit"]) child.on(event, () => this.lost(child));
    child.unref();
    return child;
  }

  private lost(child: ChildProcess): void {
    if (this.child !== child) return;
    this.child = null;
    this.restart = setTimeout(() => {
      this.restart = null;
      if (!this.user.isIdle()) this.wake();
      for (const request of this.user.unanswered()) this.send(request);
    }, RESTART_MS);
  }

  private hangUp(): void {
    if (this.idle !== null) clearInterval(this.idle);
    if (this.child?.connected) this.child.disconnect();
    this.idle = null;
    this.child = null;
  }
}
