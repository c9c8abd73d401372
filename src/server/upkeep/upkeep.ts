import { tidyFleet } from "../../core/scheduler/fleet.js";
import { awaitsTrials, openTrials } from "../../core/scheduler/quarantine.js";
import { heldRuns } from "../../core/scheduler/state.js";
import type { Context } from "../context.js";
import type { Commit } from "../engine/engine.js";
import { SmallOutputs } from "../logs/small.js";
import { sweepLogs } from "../logs/sweep.js";
import { ClientPauses } from "./client-pauses.js";
import { Deadlines } from "./deadlines.js";
import { Disconnects } from "./disconnects.js";
import { prune } from "./prune.js";
import { StuckRuns } from "./stuck-runs.js";
import { Summaries } from "./summaries.js";

const SWEEP_MS = 1000;
const FIRST_PRUNE_MS = 10_000;
const PRUNE_MS = 3600 * 1000;
const PRUNE_AFTER_CHANGES = 50_000;

/** The server's background work. While nothing runs and no worker rests, it wakes once an hour. */
export class Upkeep {
  private readonly clientPauses: ClientPauses;
  private readonly deadlines: Deadlines;
  private readonly disconnects: Disconnects;
  private readonly smallOutputs: SmallOutputs;
  private readonly stuckRuns: StuckRuns;
  private readonly summaries: Summaries;
  private sweepTimer: NodeJS.Timeout | undefined;
  private pruneTimer: NodeJS.Timeout | undefined;
  private changes = 0;
  private stopped = false;

  constructor(private readonly context: Context) {
    this.clientPauses = new ClientPauses(context);
    this.deadlines = new Deadlines(context);
    this.disconnects = new Disconnects(context);
    this.smallOutputs = new SmallOutputs(context);
    this.stuckRuns = new StuckRuns(context);
    this.summaries = new Summaries(context);
    this.pruneAfter(FIRST_PRUNE_MS);
  }

  committed({ runs, attempts }: Commit): void {
    this.clientPauses.checkSoon();
    this.deadlines.committed(runs);
    this.disconnects.notice(runs);
    this.smallOutputs.committed(attempts);
    if (this.stopped) this.smallOutputs.moveAll();
    this.stuckRuns.committed(runs);
    this.summaries.committed();
    this.changes += runs.length;
    if (this.changes > PRUNE_AFTER_CHANGES) this.pruneAfter(FIRST_PRUNE_MS);
    this.sweepSoon();
  }

  stop(): void {
    this.stopped = true;
    this.clientPauses.stop();
    this.deadlines.stop();
    this.disconnects.stop();
    this.summaries.stop();
    this.smallOutputs.moveAll();
    clearTimeout(this.sweepTimer);
    clearTimeout(this.pruneTimer);
  }

  private sweepSoon(): void {
    const { engine } = this.context;
    if (this.stopped || (engine.state.running.size === 0 && !awaitsTrials(engine.state))) return;
    this.sweepTimer ??= setTimeout(() => {
      engine.post(() => {
        openTrials(engine.state, Date.now());
        engine.state.wakeups.needsChanged();
      });
      void this.attempt(sweepLogs(this.context)).then(() => {
        this.sweepTimer = undefined;
        this.sweepSoon();
      });
    }, SWEEP_MS);
  }

  private pruneAfter(ms: number): void {
    if (this.stopped) return;
    this.changes = 0;
    clearTimeout(this.pruneTimer);
    this.pruneTimer = setTimeout(() => {
      this.pruneAfter(PRUNE_MS);
      const { engine } = this.context;
      engine.post(() => {
        tidyFleet(engine.state, Date.now());
        // These include the runs from before a restart, which no commit has shown.
        this.disconnects.notice(heldRuns(engine.state));
      });
      void this.attempt(prune(this.context).then(() => sweepLogs(this.context)));
    }, ms);
  }

  private async attempt(work: Promise<unknown>): Promise<void> {
    await work.catch((error: unknown) => this.context.log.warn({ err: error }, "upkeep failed"));
  }
}
