/** Ctrl-Z: the work of an attached client stands still for as long as the client does. */
import type { Changed } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { errorMessage } from "../../system/system-error.js";
import type { Caller, Stopped } from "../caller.js";
import type { Work } from "./attach.js";

/** A server that does not answer must not keep the user from the shell. */
const PATIENCE_MS = 5000;

/** Under `--tty`, this process has the terminal in raw mode, where Ctrl-Z is a key like any other. */
export interface RawTerminal {
  /** Calls back when the key is pressed, with a test of whether it would stop a given process. */
  onSuspendKey(pressed: (wouldStop: (pid: number) => boolean) => void): void;
  release(): void;
  retake(): void;
}

export interface Suspendable {
  /** Called before anything is said. */
  clearLine?(): void;
  terminal?: RawTerminal;
}

export class Suspension {
  private isStopWanted = false;
  private turns = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly caller: Caller,
    private readonly submitted: Promise<Work>,
    private readonly parts: Suspendable,
  ) {}

  listen(): void {
    this.caller.onSignal("SIGTSTP", () => this.begin("itself"));
    // A script around snug stops at once, so `fg` may come before this process has stopped.
    this.caller.onSignal("SIGCONT", () => (this.isStopWanted = false));
    this.parts.terminal?.onSuspendKey((wouldStop) => {
      // The watch reports a server that fails.
      this.passKey(wouldStop).catch(() => {});
    });
  }

  /** As the terminal would have, it stops the whole process group. */
  private async passKey(wouldStop: (pid: number) => boolean): Promise<void> {
    const { attempts } = await this.client.run(Number((await this.submitted).id));
    const pid = attempts.at(-1)?.pid;
    if (pid && wouldStop(pid)) this.begin("its group");
  }

  private begin(target: Stopped): void {
    this.isStopWanted = true;
    this.turns = this.turns.then(() => (this.isStopWanted ? this.suspend(target) : undefined));
  }

  private async suspend(target: Stopped): Promise<void> {
    const pausing = this.pause();
    const impatient = new Promise<string[]>((resolve) => {
      setTimeout(resolve, PATIENCE_MS, ["the work is not paused yet; see snug ls"]).unref();
    });
    const notices = await Promise.race([pausing, impatient]);
    if (this.isStopWanted) await this.stop(target, notices);
    await pausing;
    await this.send("POST /v1/runs/resume").catch((error) => {
      this.caller.say(`could not resume: ${errorMessage(error)}`);
    });
  }

  private async send(route: `POST /v1/runs/${"pause" | "resume"}`): Promise<Changed> {
    const { selection } = await this.submitted;
    return this.client.callRepeatably(route, { ...selection, by_client: true });
  }

  /** Returns what the user should be told. */
  private async pause(): Promise<string[]> {
    try {
      const { skipped } = await this.send("POST /v1/runs/pause");
      return skipped.slice(0, 1).map(({ id, why }) => {
        const others = skipped.length > 1 ? `; ${skipped.length} runs go on in all` : "";
        return `run ${id} was not paused: ${why}${others}`;
      });
    } catch (error) {
      return [`could not pause: ${errorMessage(error)}`];
    }
  }

  /** Resolves once the caller is continued, or at once where no shell could continue it. */
  private async stop(target: Stopped, notices: string[]): Promise<void> {
    const { terminal } = this.parts;
    terminal?.release();
    this.parts.clearLine?.();
    for (const notice of notices) this.caller.say(notice);
    this.isStopWanted = false;
    if (await this.caller.stop(target)) terminal?.retake();
  }
}
