import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { EndHookSettings } from "../../api/defaults.js";
import type { RunView } from "../../api/views.js";
import { stateOf, type Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import type { Context } from "../context.js";
import { runView } from "../views.js";
import { callHook } from "./call.js";

const AT_ONCE = 4;
const MOST_WAITING = 10_000;
const DRAIN_MS = 5000;

/** Calls the `on_end` command at most once for each committed end. The scheduler never waits. */
export class EndHook {
  readonly results = { succeeded: 0, failed: 0, dropped: 0 };
  private readonly waiting: RunView[] = [];
  private readonly callers = new Set<Promise<void>>();
  private readonly over = new AbortController();
  private overflowing = false;

  constructor(private readonly parts: Pick<Context, "home" | "settings" | "log">) {}

  ended(runs: Iterable<Run>, state: State): void {
    const hook = this.parts.settings.onEnd;
    if (hook === null || this.over.signal.aborted) return;
    for (const run of runs) {
      if (!hook.states.includes(stateOf(run))) continue;
      // A view, because a retry changes the run itself.
      if (this.waiting.length < MOST_WAITING) this.waiting.push(runView(run, state));
      else this.drop(run);
    }
    const more = Math.min(AT_ONCE - this.callers.size, this.waiting.length);
    for (let started = 0; started < more; started += 1) {
      const caller = this.callWhileWaiting(hook).finally(() => this.callers.delete(caller));
      this.callers.add(caller);
    }
  }

  /** Gives the calls that are under way or waiting a few seconds to finish. */
  async drain(): Promise<void> {
    if (this.callers.size === 0) return;
    await Promise.race([Promise.all(this.callers), sleep(DRAIN_MS, null, { ref: false })]);
  }

  stop(): void {
    const dropped = this.waiting.splice(0).length;
    if (dropped > 0) this.parts.log.warn({ dropped }, "on_end calls dropped at stop");
    this.over.abort();
  }

  private drop(run: Run): void {
    if (!this.overflowing) this.parts.log.warn({ run: run.id }, "on_end is behind; dropping calls");
    this.overflowing = true;
    this.results.dropped += 1;
  }

  private async callWhileWaiting({ argv, timeoutMs }: EndHookSettings): Promise<void> {
    const { home, log } = this.parts;
    const call = { argv, timeoutMs, home, signal: this.over.signal };
    for (;;) {
      // The commit's callers are answered first.
      await nextTurn();
      const run = this.waiting.shift();
      if (run === undefined) break;
      const failure = await callHook(call, run).catch((error: Error) => ({ cause: error.message }));
      this.results[failure === null ? "succeeded" : "failed"] += 1;
      if (failure !== null) log.warn({ run: run.id, ...failure }, "on_end failed");
    }
    this.overflowing = false;
  }
}
