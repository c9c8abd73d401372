import type { RunView, WatchEvent } from "../../api/views.js";
import { PausedRuns } from "../../core/pause-text.js";
import { Reruns } from "../../core/reruns.js";
import { END_STATES, type EndCounts } from "../../core/states.js";
import { tallyText } from "../../wording/batch.js";
import type { Counts } from "./progress.js";

type Shortfall = "failed" | "cancelled" | "blocked";

/** Counts what becomes of watched runs. One that is retried meanwhile counts by its last end. */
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
  /** How the runs that may yet be retried were counted, and after how many attempts. */
  private readonly short = new Map<number, { as: Shortfall; attempts: number }>();

  get ended(): number {
    return this.succeeded + this.failed + this.cancelled + this.blocked;
  }

  count(event: WatchEvent): void {
    if (event.event === "selected") this.total = event.total;
    if (event.event === "blocked") this.settle(event.id, "blocked", this.attemptsCounted(event.id));
    if (event.event === "progress") {
      this.running = event.running;
      this.remainingMs = event.remaining_ms;
    }
    if (event.event === "done" && event.counts) this.addPruned(event.counts);
    if (event.event === "ended") this.addEnd(event.run);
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

  private addEnd(run: RunView): void {
    const { id, state, attempts } = run;
    this.reruns.add(run);
    this.paused.add({ ...run, attempts: attempts.slice(this.attemptsCounted(id)) });
    const as = state === "succeeded" || state === "cancelled" ? state : "failed";
    this.settle(id, as, attempts.length);
  }

  private attemptsCounted(id: number): number {
    return this.short.get(id)?.attempts ?? 0;
  }

  private settle(id: number, as: Shortfall | "succeeded", attempts: number): void {
    const earlier = this.short.get(id);
    if (earlier !== undefined) this[earlier.as] -= 1;
    this[as] += 1;
    if (as === "succeeded") this.short.delete(id);
    else this.short.set(id, { as, attempts });
  }

  private addPruned(counts: EndCounts): void {
    for (const state of END_STATES) {
      const unseen = Math.max(0, counts[state] - this[state]);
      this[state] += unseen;
      this.pruned += unseen;
    }
  }
}
