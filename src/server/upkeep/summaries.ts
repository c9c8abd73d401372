import { setTimeout as sleep } from "node:timers/promises";
import { BLOCK_RUNS, type Summary } from "../../store/summaries.js";
import type { Context } from "../context.js";

type Parts = Pick<Context, "engine" | "store" | "log">;

/** Blocks that fill within this time share one commit. */
const GATHER_MS = 2000;
const STORED_AT_ONCE = 16;

/** Summarises blocks of runs for the search as they fill, and those that an earlier server left. */
export class Summaries {
  private lastId: number;
  private timer: NodeJS.Timeout | undefined;
  private isDue = true;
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
    this.startSoon();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  private startSoon(): void {
    if (this.isDue && !this.stopped)
      this.timer ??= setTimeout(() => void this.catchUp(), GATHER_MS);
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
      // It rests as long as it has worked, which leaves half the time to runs and calls.
      await sleep(performance.now() - began);
      if (this.stopped) return;
      if (made.push(summary) === STORED_AT_ONCE) await put();
      began = performance.now();
    }
    if (made.length > 0) await put();
  }
}
