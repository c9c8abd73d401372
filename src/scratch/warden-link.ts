/** A worker's connection to its warden, which runs only while there is work for it. */
import { spawn, type ChildProcess } from "node:child_process";
import { holdProgram, KEEP_SCRIPT_PATH } from "../runner/keepers/held-program.js";
import { packagePath } from "../system/package-path.js";
import { ADDON_VARIABLE, addonPath } from "../system/sqlite-addon.js";
import type { Reply, Request } from "./protocol.js";

const PROGRAM = "dist/cli/scratch-warden.cjs";
const RESTART_MS = 1000;
const IDLE_MS = 5000;

export interface WardenUser {
  hear(reply: Reply): void;
  /** The requests to repeat to a new warden, after the last one died. */
  unanswered(): Request[];
  isIdle(): boolean;
}

export class WardenLink {
  private child: ChildProcess | null = null;
  private restart: NodeJS.Timeout | null = null;
  private idle: NodeJS.Timeout | null = null;
  private closed = false;
  private readonly node = holdProgram(process.execPath);
  private readonly sqlite = holdProgram(addonPath());
  private readonly program = holdProgram(packagePath(PROGRAM));

  constructor(
    private readonly home: string,
    private readonly user: WardenUser,
  ) {}

  send(request: Request): void {
    // A failed send is ignored, since the next warden gets the request through `unanswered`.
    this.wake()?.send(request, () => {});
  }

  /** Starts the warden if there is none. Null during the pause after a warden has died. */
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
    const child = spawn(this.node(), [KEEP_SCRIPT_PATH, this.program(), this.home], {
      env: { ...process.env, [ADDON_VARIABLE]: this.sqlite() },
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
