import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "../../store/store.js";
import { Tokens } from "../access/tokens.js";
import type { Context } from "../context.js";
import { Dashboard } from "../dashboard/dashboard.js";
import { Engine } from "../engine/engine.js";
import { recover } from "../engine/recover.js";
import { Fleet } from "../fleet/fleet.js";
import { IssuedNote } from "../home/issued.js";
import { logTrouble } from "../home/server-log.js";
import { EndHook } from "../hooks/end-hook.js";
import { FollowUps } from "../hooks/follow-ups.js";
import { Traces } from "../insight/traces.js";
import { LazyExecutor } from "../launch/executor.js";
import { LocalWorker } from "../launch/local-worker.js";
import { Readers } from "../logs/readers.js";
import { Tally } from "../metrics/tally.js";
import { cancel, cancelAll, payCancel } from "../operations/steer.js";
import { Schedules } from "../schedules/schedules.js";
import { Upkeep } from "../upkeep/upkeep.js";
import { Watches } from "../watch/watches.js";
import type { Basis } from "./leadership.js";

/** What a term has where several homes share a database. */
export interface Sharing {
  homeId: string;
  /** Fires when the term is over, whatever it was doing. */
  lost: AbortSignal;
}

/** One unbroken stretch of leading. All that is known in memory belongs to it, and ends with it. */
export class Term {
  private readonly over = new AbortController();
  /** Fires when its callers must be cut off, because it ended without answering them. */
  readonly abandoned = this.over.signal;
  private upkeep: Upkeep | null = null;

  private constructor(
    readonly context: Context,
    private readonly note: IssuedNote,
  ) {}

  static async begin(basis: Basis, store: Store, sharing: Sharing | null): Promise<Term> {
    const { home, settings, log, disk } = basis;
    const homeId = sharing?.homeId ?? null;
    const watches = new Watches();
    const tokens = await Tokens.load(store.tokens);
    const tally = new Tally();
    const endHook = new EndHook(basis);
    const followUps = new FollowUps(() => term.context);
    const meta = await store.meta();
    const note = new IssuedNote(home);
    const { issued, wasBehind } = note.catchUp(meta);
    const engine: Engine = new Engine(store, meta, {
      log,
      issued: (committed) => note.write(committed),
      guard: (write) => disk.guard(write),
      followUp: (ended) => followUps.takeIn(ended),
      committed: (commit) => {
        followUps.committed();
        watches.committed(commit.runs);
        term.upkeep?.committed(commit);
        executor.committed(commit.runs);
        traces.wake();
        tally.committed(commit);
        endHook.ended(commit.ended, engine.state);
        logTrouble(log, commit);
      },
      damaged: () => watches.all.forEach((watch) => watch.nudge()),
      cancelAll: (which) => {
        cancelAll(engine, which).catch((err: unknown) =>
          log.warn({ err }, "cancel not yet stored"),
        );
      },
    });
    engine.setMeta(issued);
    const local = settings.worker ? await LocalWorker.open(basis, engine, homeId) : null;
    const readers = new Readers();
    const parts = { ...basis, homeId, store, tokens, engine, local, watches, readers };
    const executor = new LazyExecutor(parts, basis.loadExecutor);
    const traces = new Traces(parts);
    const dashboard = new Dashboard(() => term.context);
    const schedules = new Schedules(() => term.context);
    const term: Term = new Term(
      {
        ...parts,
        executor,
        schedules,
        tally,
        endHook,
        followUps,
        traces,
        dashboard,
        fleet: new Fleet({ ...parts, executor }),
      },
      note,
    );
    sharing?.lost.addEventListener("abort", () => void term.abandon());
    try {
      sharing?.lost.throwIfAborted();
      await term.start(wasBehind);
    } catch (error) {
      await term.abandon();
      throw error;
    }
    return term;
  }

  /** Commits what is left. Returns the number of attempts that go on running. */
  async end(options: { cancel: boolean }): Promise<number> {
    const { engine } = this.context;
    await this.unlessAbandoned(this.finish(options.cancel));
    await this.closeParts();
    return engine.state.running.size;
  }

  /** From this call on it writes nothing and starts nothing. Running commands go on. */
  abandon(): Promise<void> {
    this.context.engine.abandon();
    this.over.abort();
    return this.closeParts();
  }

  private async start(wasBehind: boolean): Promise<void> {
    const { engine, log } = this.context;
    const recovered = engine.step(() => recover(this.context, wasBehind));
    for (const owed of engine.meta.owedCancels) {
      payCancel(engine, owed).catch((err: unknown) => log.warn({ err }, "cancel not yet stored"));
    }
    this.upkeep = new Upkeep(this.context);
    this.context.followUps.start();
    await this.unlessAbandoned(recovered);
    await this.unlessAbandoned(this.context.executor.resume());
    this.context.fleet.awaitRestored();
    engine.post(() => void (engine.halted = false));
    await this.unlessAbandoned(this.context.traces.resume());
    await this.context.schedules.start();
    if (!this.abandoned.aborted) await this.context.dashboard.resume();
  }

  private async finish(cancelRuns: boolean): Promise<void> {
    const { log, engine } = this.context;
    const warn = (err: unknown): void => log.warn({ err }, "changes not stored at stop");
    engine.halted = true;
    this.upkeep?.stop();
    this.context.schedules.stop();
    if (cancelRuns) {
      await cancel(this.context, { all: true }).catch(warn);
      while (engine.state.running.size > 0 && !this.abandoned.aborted) await sleep(10);
    }
    // While the engine still answers, as the hook may call snug.
    await engine.command(() => undefined).catch(warn);
    await this.context.endHook.drain();
    this.context.fleet.stop();
    this.context.traces.stop();
    await engine.close().catch(warn);
  }

  private async closeParts(): Promise<void> {
    this.note.close();
    this.context.schedules.stop();
    this.context.endHook.stop();
    this.context.followUps.stop();
    this.upkeep?.stop();
    this.context.fleet.stop();
    this.context.traces.stop();
    await Promise.all([
      this.context.executor.close(),
      this.context.dashboard.suspend(),
      this.context.local?.runner.close(),
    ]);
  }

  /** An abandoned engine runs no more steps, so work that waits for one never ends. */
  private async unlessAbandoned(work: Promise<void>): Promise<void> {
    if (!this.abandoned.aborted) await Promise.race([work, once(this.abandoned, "abort")]);
  }
}
