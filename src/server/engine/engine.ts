import type { Logger } from "pino";
import { dispatch } from "../../core/scheduler/dispatch.js";
import { WINDOW } from "../../core/scheduler/lanes.js";
import { enqueue, setHistory, unblock } from "../../core/scheduler/lifecycle.js";
import {
  hasEnded,
  isAssigned,
  type Attempt,
  type Batch,
  type Job,
  type Run,
} from "../../core/scheduler/run.js";
import { heldRun, newState, type Outbox, type State } from "../../core/scheduler/state.js";
import { EMPTY_HISTORY } from "../../core/sizing/history.js";
import { ROWS_PER_STATEMENT } from "../../store/chunks.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { Meta, SubmissionRow } from "../../store/schema.js";
import type { Store } from "../../store/store.js";
import { DatabaseDamage } from "../../system/sqlite-fault.js";
import type { WorkerLink } from "../launch/worker-link.js";
import { HeadStart, isHeldForCaller } from "./head-start.js";
import { Journal, type Effect, type Intake } from "./journal.js";

/** What one commit has stored. */
export interface Commit {
  /** As they are now. */
  runs: Run[];
  /** Those of the runs that have just ended. */
  ended: Iterable<Run>;
  attempts: Attempt[];
  /** How many of the runs are new. */
  submitted: number;
}

/** What the engine needs from the rest of the server. */
export interface Surroundings {
  log: Logger;
  /** Tries a write, making room on a full disk if it can. Throws what callers should be told. */
  guard<Result>(write: () => Promise<Result>): Promise<Result>;
  /** This is stored, and nobody has been told yet. */
  issued(meta: Meta): void;
  /** Takes in the runs that these ends call for, if it has not yet. True if there are any. */
  followUp(ended: Iterable<Run>): Promise<boolean>;
  committed(commit: Commit): void;
  cancelAll(which: { tiedTo: number } | { waitingIn: Batch }): void;
  /** `Engine.damage` has been set. */
  damaged(): void;
}

/** How long a commit that nobody waits for gathers more changes. */
const GATHER_MS = 100;
const RETRY_COMMIT_MS = 1000;

/**
 * The one writer. Steps run one at a time; after each burst of them it dispatches, commits what
 * changed as a group, and only then acknowledges and acts.
 */
export class Engine {
  readonly state: State = newState(this.outbox());
  readonly links = new Map<string, WorkerLink>();
  /** While set, results are recorded but nothing starts. */
  halted = true;
  /** While set, what has happened cannot be stored, so waiting for it is in vain. */
  damage: DatabaseDamage | null = null;

  private journal = new Journal();
  private readonly headStart = new HeadStart();
  private steps: (() => Promise<void> | void)[] = [];
  private turning = false;
  private closed = false;
  private commitDue = false;
  private timer: NodeJS.Timeout | null = null;

  constructor(
    readonly store: Store,
    readonly meta: Meta,
    private readonly around: Surroundings,
  ) {}

  /** Applies an event. It must not throw. */
  post(event: () => Promise<void> | void): void {
    this.steps.push(event);
    if (this.turning) return;
    this.turning = true;
    setImmediate(() => void this.turn());
  }

  /**
   * Runs work with the state to itself: no event or commit comes between its awaits. Streaks are
   * recalled first, so every run is where the state says it is.
   */
  step<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    if (this.state.linedUp.size > 0) for (const link of this.links.values()) link.recall?.();
    return new Promise((resolve, reject) => {
      this.post(() => Promise.resolve().then(work).then(resolve, reject));
    });
  }

  /** A step that resolves once its changes are durable. */
  command<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.step(async () => {
        const result = await work();
        this.journal.waiters.push({ resolve: () => resolve(result), reject });
      }).catch(reject);
    });
  }

  /** Within a step: stored runs, each replaced by the newer copy in memory where there is one. */
  async currentRuns(query: RunQuery): Promise<Run[]> {
    const stored = await this.store.runs(query);
    return stored.map((run) => heldRun(this.state, run.id) ?? this.journal.runs.get(run.id) ?? run);
  }

  /** How many runs users see as running. */
  countRunning(): number {
    return [...this.state.running.values()].filter(({ run }) => !isAssigned(run)).length;
  }

  setMeta(values: Partial<Meta>): void {
    Object.assign(this.meta, values);
    Object.assign(this.journal.meta, values);
  }

  /** Within a command: the next commit stores these runs, and then the scheduler gets them. */
  takeIn(intake: Intake): void {
    this.journal.intakes.push(intake);
  }

  /** The runs that are taken in and not yet stored, oldest first. */
  incomingRuns(): Run[] {
    return this.journal.intakes.flatMap((intake) => intake.runs);
  }

  /** Those, and the stored runs that have changed since. */
  uncommittedRuns(): Run[] {
    return [...this.journal.runs.values(), ...this.incomingRuns()];
  }

  /** Within a step: the submission that had this key, whether or not it is stored yet. */
  async submission(key: string): Promise<SubmissionRow | undefined> {
    const incoming = this.journal.intakes.find((intake) => intake.receipt?.key === key);
    return incoming?.receipt ?? (await this.store.submission(key));
  }

  /** The ids of the runs that the next commit refers to, and that must therefore not be pruned. */
  runsInUse(): Set<number> {
    const { runs, intakes } = this.journal;
    const awaited = intakes.flatMap(({ awaited: { shared, own } }) => [[...shared.keys()], ...own]);
    return new Set([...runs.keys(), ...awaited.flat()]);
  }

  /** Within a command: has a job stored as it is now. */
  saveJob(job: Job): void {
    this.journal.jobs.add(job);
  }

  /** Within a command: drops what a job has learned, and the record of what was imported. */
  forgetJob(job: Job): void {
    setHistory(this.state, job, EMPTY_HISTORY);
    this.journal.jobs.add(job);
    this.journal.forgotten.add(job);
  }

  /** Within a command: records these as imported for a job, and returns those that are new to it. */
  async noteImports<Item extends { fingerprint: string }>(
    job: Job,
    items: Item[],
  ): Promise<Item[]> {
    const fingerprints = items.map((item) => item.fingerprint);
    const stored = await this.store.imported(job.id, fingerprints);
    const noted = this.journal.imports.get(job) ?? new Set();
    this.journal.imports.set(job, noted);
    return items.filter(({ fingerprint }) => {
      if (stored.has(fingerprint) || noted.has(fingerprint)) return false;
      noted.add(fingerprint);
      return true;
    });
  }

  /** Works through a query of any size, with a step or a command for each page. */
  async eachPage(
    query: RunQuery,
    how: "step" | "command",
    work: (page: RunQuery) => Promise<void>,
  ): Promise<void> {
    const pages = this.store.pages(query);
    for (let isDone = false; !isDone;) {
      isDone = await this[how](async () => {
        const next = await pages.next();
        if (!next.done) await work(next.value);
        return next.done === true;
      });
    }
  }

  /** Within a step: queues runs that have no dependency left. Each further page takes its own step. */
  async unblock(ids: number[], from = 0): Promise<void> {
    if (from >= ids.length) return;
    const next = from + ROWS_PER_STATEMENT;
    for (const run of await this.currentRuns({ ids: ids.slice(from, next) })) {
      // Not through the outbox, which would take a cancelled run for one that has just ended.
      if (unblock(this.state, run)) this.journal.runs.set(run.id, run);
    }
    if (next < ids.length) this.post(() => this.unblock(ids, next));
  }

  /** Commits what is left. Later steps never run: their callers are cut off, and try again. */
  async close(): Promise<void> {
    this.halted = true;
    await this.command(() => undefined).finally(() => {
      this.closed = true;
      if (this.timer !== null) clearTimeout(this.timer);
    });
  }

  /** Stops at once, and commits nothing more. */
  abandon(): void {
    this.halted = true;
    this.closed = true;
    this.links.clear();
    if (this.timer !== null) clearTimeout(this.timer);
  }

  private async turn(): Promise<void> {
    if (this.closed) return;
    for (const step of this.steps.splice(0)) await step();
    // A follow-up is stored first, or the next run would take the room that its end has freed.
    const isFollowed = await this.around.followUp(this.journal.ended).catch(() => false);
    if (!this.halted && !this.meta.paused && !isFollowed) dispatch(this.state, Date.now());

    const isAwaited = isFollowed || [...this.journal.ended].some(isHeldForCaller);
    const mustCommit = isAwaited || this.journal.urgent || this.state.lanes.low.size > 0;
    const mayGather = this.headStart.active && this.state.running.size > 0 && !this.commitDue;
    if (mustCommit || (!this.journal.empty && !mayGather)) await this.commitAndRefill();
    if (!this.journal.empty) this.commitAfter(GATHER_MS);

    if (this.steps.length > 0) setImmediate(() => void this.turn());
    else this.turning = false;
  }

  private async commitAndRefill(): Promise<void> {
    const journal = this.journal;
    try {
      await this.around.followUp(journal.ended);
    } catch (error) {
      this.commitFailed(error);
      return;
    }
    const cleared = this.halted ? [] : this.headStart.propose(this.state, this.incomingRuns());
    if (cleared !== null) this.setMeta({ cleared });
    if (journal.changed) this.setMeta({ commits: this.meta.commits + 1 });
    if (this.timer !== null) clearTimeout(this.timer);
    this.timer = null;
    this.commitDue = false;

    const changes = journal.changes(this.state);
    let unblocked: number[] = [];
    try {
      if (journal.changed) unblocked = await this.around.guard(() => this.store.commit(changes));
    } catch (error) {
      this.commitFailed(error);
      return;
    }
    if (journal.changed) this.around.issued(this.meta);
    const submitted = this.incomingRuns();
    this.journal = new Journal();
    this.headStart.committed(cleared);
    this.damage = null;
    for (const effect of journal.effects) this.carryOut(effect);
    for (const waiter of journal.waiters) waiter.resolve();
    const { runs, attempts } = changes;
    this.around.committed({ runs, attempts, ended: journal.ended, submitted: submitted.length });

    const { lanes } = this.state;
    const moreToStart = journal.intakes.length + lanes.low.size + unblocked.length > 0;
    for (const run of submitted) enqueue(this.state, run);
    // The store is read while it is exact: nothing has changed since the commit.
    for (const lane of [...lanes.low]) {
      const limit = WINDOW - lane.window.length;
      const next = await this.store.runs({ lane: lane.key, above: lane.horizon ?? 0, limit });
      lanes.refill(lane, next, next.length < limit);
    }
    if (moreToStart) this.post(() => this.unblock(unblocked));
  }

  /** Submissions are refused and leave no trace. All else stays in the journal for the next try. */
  private commitFailed(error: unknown): void {
    if (this.closed) return;
    this.around.log.error({ err: error }, "commit failed");
    const { journal } = this;
    for (const waiter of journal.waiters.splice(0)) waiter.reject(error);
    // Without the submissions the next try may succeed.
    // Follow-ups are no such submissions: each try takes them in again.
    const isSubmitted = this.incomingRuns().some((run) => run.spec.settings.endOf === undefined);
    if (error instanceof DatabaseDamage && !isSubmitted) {
      this.damage = error;
      this.around.damaged();
    }
    journal.intakes = [];
    // Stopping a command may be what frees the disk.
    for (const effect of journal.effects) if (effect.kind === "stop") this.carryOut(effect);
    this.commitAfter(RETRY_COMMIT_MS);
  }

  private commitAfter(ms: number): void {
    this.timer ??= setTimeout(() => this.post(() => void (this.commitDue = true)), ms);
  }

  private carryOut(effect: Effect): void {
    if (effect.kind === "forget") {
      this.links.get(effect.worker)?.forget(effect.id);
      return;
    }
    const link = this.links.get(effect.attempt.worker);
    if (effect.kind === "start") link?.start(effect.run, effect.attempt, effect.linedUp);
    else if (effect.kind === "freeze") link?.setFrozen?.(effect.attempt.id, effect.isFrozen);
    else link?.stop(effect.attempt.id, effect.graceMs);
  }

  private outbox(): Outbox {
    return {
      runChanged: (run) => {
        this.journal.runs.set(run.id, run);
        if (hasEnded(run)) this.journal.ended.add(run);
        else this.journal.ended.delete(run);
      },
      attemptChanged: (attempt) => this.journal.attempts.add(attempt),
      jobChanged: (job) => this.journal.jobs.add(job),
      specAdded: (spec) => this.journal.specs.add(spec),
      batchChanged: (batch) => this.journal.batches.add(batch),
      queueChanged: (id) => this.journal.queues.add(id),
      workerChanged: (name) => this.journal.workers.add(name),
      mayLineUp: (run, worker) =>
        // A step that is already waiting has had its recall.
        this.steps.length === 0 &&
        this.headStart.isCleared(run) &&
        this.links.get(worker)?.takesStreaks === true,
      start: (run, attempt, linedUp) => {
        const effect = { kind: "start", run, attempt, linedUp } as const;
        const ahead = this.links.get(attempt.worker)?.startsAhead ?? false;
        if (ahead && this.headStart.allows(run, attempt)) this.carryOut(effect);
        else this.journal.effects.push(effect);
      },
      stop: (attempt, graceMs) => this.journal.effects.push({ kind: "stop", attempt, graceMs }),
      freeze: (attempt, isFrozen) =>
        this.journal.effects.push({ kind: "freeze", attempt, isFrozen }),
      settled: (worker, id) => this.journal.effects.push({ kind: "forget", worker, id }),
      askScratch: (worker, order) => this.links.get(worker)?.askScratch?.(order),
      withdrawScratch: (worker, ticket) => this.links.get(worker)?.withdrawScratch?.(ticket),
      cancelAll: (which) => this.around.cancelAll(which),
    };
  }
}
