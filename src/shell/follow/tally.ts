import type { WatchEvent } from "../../api/views.js";
import { PausedRuns } from "../../core/pause-text.js";
import { Reruns } from "../../core/reruns.js";
import { END_STATES, type EndCounts } from "../../core/states.js";
import { tallyText } from "../output/run-text.js";
import type { Counts } from "./progress.js";

/** Counts what becomes of watched runs. */
export class Tally implements Counts {
  total = 0;
  succeeded = 0;
  failed = 0;
  cancelled = 0;
  blocked = 0;
  /** How many of the ended ones had been pruned, and so sent no event. */
  pruned = 0;
  running: number | null = null;
  remainingMs: number | null = null;
  readonly reruns = new Reruns();
  private readonly paused = new PausedRuns();

  get ended(): number {
    return this.succeeded + this.failed + this.cancelled + this.blocked;
  }

  count(event: WatchEvent): void {
    if (event.event === "selected") this.total = event.total;
    if (event.event === "blocked") this.blocked += 1;
    if (event.event === "progress") {
      this.running = event.running;
      this.remainingMs = event.remaining_ms;
    }
    if (event.event === "done" && event.counts) this.addPruned(event.counts);
    if (event.event === "ended") {
      this.reruns.add(event.run);
      this.paused.add(event.run);
      const { state } = event.run;
      this[state === "succeeded" || state === "cancelled" ? state : "failed"] += 1;
    }
  }

  /** `98 succeeded, 2 failed`. */
  text(): string {
    const { succeeded, failed, cancelled, blocked } = this;
    return tallyText({ succeeded, failed, cancelled, blocked });
  }

  /** What befell them on the way, as clauses that each begin with `;`. */
  remarks(): string {
    return this.reruns.clause() + this.paused.clause();
  }

  private addPruned(counts: EndCounts): void {
    for (const state of END_STATES) {
      const unseen = Math.max(0, counts[state] - this[state]);
      this[state] += unseen;
      this.pruned += unseen;
    }
  }
}
