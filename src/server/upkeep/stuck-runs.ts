import { cancelRun } from "../../core/scheduler/steering.js";
import { hasEnded, type Run } from "../../core/scheduler/run.js";
import { chunks } from "../../store/chunks.js";
import type { EdgeEnds } from "../../store/dependencies.js";
import type { Context } from "../context.js";

/** Cancels the runs that wait for another in vain, if they were submitted to be. */
export class StuckRuns {
  /** While no run has asked for this, the ends of runs cost no query. */
  private isWanted = false;

  /** The last server may have died before it got to some. */
  constructor(private readonly parts: Pick<Context, "engine" | "store" | "log">) {
    parts.engine.post(async () => {
      this.isWanted ||= await parts.store.hasCancellingEdges().catch(() => true);
      if (this.isWanted) this.cancelAmong(null);
    });
  }

  committed(runs: Run[]): void {
    const willing = runs.filter((run) => run.spec.settings.cancelIfStuck && !hasEnded(run));
    this.isWanted ||= willing.length > 0;
    if (!this.isWanted) return;
    const idsOf = (some: Run[]): Iterable<number[]> => chunks(some.map((run) => run.id));
    const blocked = willing.filter((run) => run.stage.kind === "blocked");
    for (const ids of idsOf(blocked)) this.cancelAmong({ end: "run_id", ids });
    for (const ids of idsOf(runs.filter(hasEnded))) this.cancelAmong({ end: "after_id", ids });
  }

  private cancelAmong(among: EdgeEnds | null): void {
    const { engine, store, log } = this.parts;
    const cancelled = engine.step(async () => {
      const stuck = (await store.stuckRuns(among)).filter(({ cancels }) => cancels);
      const causes = new Map(stuck.map(({ run_id, after_id }) => [run_id, after_id]));
      for (const ids of chunks(causes.keys())) {
        for (const run of await engine.currentRuns({ ids })) {
          const message = `its dependency on run ${causes.get(run.id)} could never be met`;
          cancelRun(engine.state, run, { message, graceMs: null }, Date.now());
        }
      }
    });
    cancelled.catch((err: unknown) => log.warn({ err }, "stuck runs not cancelled"));
  }
}
