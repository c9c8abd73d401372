import { setTimeout as sleep } from "node:timers/promises";
import { BLOCK_RUNS, type Summary } from "../../store/summaries.js";
import type { Context } from "../context.js";

type Parts = Pick<Context, "engine" | "store" | "log">;

/** The work waits for this long a time with no commit, so that it does not slow a burst of runs. */
const LULL_MS = 1000;
const MOST_WAIT_MS = 30_000;
/** While there are commits, it rests this many times as long as it works. */
const BUSY_REST = 19;
const STORED_AT_ONCE = 16;

/** Summarises blocks of runs for the search as they fill, and those that an earlier server left. */
export class Summaries {
  private lastId: number;
  private timer: NodeJS.Timeout | undefined;
  private isDue = true;
  private committedAt = -Infinity;
  private stopped = false;

  constructor(private readonly parts: Parts) {
    this.lastId = parts.engine.meta.lastRunId;
    this.startSoon();
  }

  /** To be called after each commit, when every id that was given is stored or never will be. */
  committed(): void {
    const { lastRunId } = this.parts.engine.meta;
    this.isDue ||= Math.floor(lastRunId / BLOCK_RUNS) > Math.floor(this.lastId / BLOCK_RUNS);
    this.lastId = lastRunId;
    this.committedAt = performance.now();
    this.startSoon();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  private startSoon(waitedMs = 0): void {
    if (!this.isDue || this.stopped) return;
    this.timer ??= setTimeout(() => {
      if (!this.isBusy() || waitedMs >= MOST_WAIT_MS) return void this.catchUp();
      this.timer = undefined;
      this.startSoon(waitedMs + LULL_MS);
    }, LULL_MS);
  }

  private isBusy(): boolean {
    return performance.now() - this.committedAt < LULL_MS;
  }

  /** After a failure the next full block brings another try. Searches are only slower meanwhile. */
  private async catchUp(): Promise<void> {
    this.isDue = false;
    await this.storeDue().catch((err: unknown) => {
      if (!this.stopped) this.parts.log.warn({ err }, "summaries for the search not stored");
    });
    this.timer = undefined;
    this.startSoon();
  }

  private async storeDue(): Promise<void> {
    const { engine, store } = this.parts;
    const made: Summary[] = [];
    const put = (): Promise<void> => engine.step(() => store.summaries.put(made.splice(0)));
    let began = performance.now();
    for await (const summary of store.summaries.due()) {
      const workedMs = Math.min(performance.now() - began, LULL_MS);
      await sleep(this.isBusy() ? BUSY_REST * workedMs : 0, undefined, { ref: false });
      if (this.stopped) return;
      if (made.push(summary) === STORED_AT_ONCE) await put();
      began = performance.now();
    }
    if (made.length > 0) await put();
  }
}
