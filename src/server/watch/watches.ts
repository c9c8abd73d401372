import { hasEnded, isBlocked, stateOf, type Run } from "../../core/scheduler/run.js";
import { fellShort, isEnd, noEnds, type EndCounts, type EndState } from "../../core/states.js";
import type { Standing } from "../../store/store.js";
import { Blockers, type Stuck } from "./blockers.js";

/** A slow reader's backlog holds this many runs, and beyond that only their ids. */
const HELD_RUNS = 2000;

export interface Selected {
  /** Runs whose every change is news. For the others, only the end is. */
  named: ReadonlySet<number>;
  batches: ReadonlySet<number>;
  all: boolean;
  /** The starts of all its runs are news too, and so are their returns to the queue. */
  starts?: boolean;
  /** Runs that are retried are opened again, with those that were blocked on them. */
  retries?: boolean;
  /** Runs from this id on were not stored when it began. */
  firstNew: number;
}

/** One caller's wait for some runs. */
export class Watch {
  /** The runs that have not ended. */
  readonly open = new Set<number>();
  /** Runs with news for the caller, in order. An id stands for a run that must be read again. */
  readonly backlog: (Run | number)[] = [];
  readonly blockers = new Blockers();
  readonly counts: EndCounts = noEnds();
  /** The runs that failed or were cancelled, which a retry would open again. */
  private readonly short = new Map<number, EndState>();
  /** The runs that were given up as blocked; and the same by the run that they wait on. */
  private readonly stuck = new Set<number>();
  private readonly stuckOn = new Map<number, number[]>();
  /** Set while the caller has been told all there is. */
  private wake: (() => void) | null = null;

  constructor(private readonly selected: Selected) {}

  /** Takes in a run as it is stored. */
  add({ id, state, blocked }: Standing): void {
    if (isEnd(state)) this.close(id, state);
    else this.open.add(id);
    if (isEnd(state) || this.isNews(id, state === "running")) this.backlog.push(id);
    if (state === "waiting" && blocked) this.blockers.follow(id);
  }

  notice(runs: Run[]): void {
    for (const run of runs) {
      const state = stateOf(run);
      if (fellShort(state)) this.blockers.fell(run.id);
      if (state === "succeeded") this.blockers.succeeded(run.id);
      if (!hasEnded(run)) this.reopenBehind(run.id);
      if (!this.open.has(run.id)) {
        const isNew = run.id >= this.selected.firstNew && !hasEnded(run) && this.covers(run);
        if (!this.takeBackEnd(run) && !this.stuck.delete(run.id) && !isNew) continue;
        this.open.add(run.id);
        if (isBlocked(run)) this.blockers.follow(run.id);
      }
      if (isEnd(state)) this.close(run.id, state);
      else if (!this.isNews(run.id, run.attempts.length > 0)) continue;
      // A run that has not ended goes on changing, so it is read again as it is committed.
      this.backlog.push(hasEnded(run) && this.backlog.length < HELD_RUNS ? run : run.id);
    }
    if (this.backlog.length > 0 || this.blockers.hasNews) this.nudge();
  }

  /** Stops waiting for a blocked run, unless what it waits on is retried. False if it was not open. */
  giveUp({ id, on }: Stuck): boolean {
    if (!this.open.delete(id)) return false;
    if (!this.selected.retries) return true;
    this.stuck.add(id);
    const others = this.stuckOn.get(on);
    if (others === undefined) this.stuckOn.set(on, [id]);
    else others.push(id);
    return true;
  }

  /** Whether it may yet read this ended run from the store. */
  mayNeed(run: Run): boolean {
    return this.wake === null && this.covers(run);
  }

  /** Resolves at the next news or nudge. */
  changed(): Promise<void> {
    return new Promise((resolve) => (this.wake = resolve));
  }

  nudge(): void {
    this.wake?.();
    this.wake = null;
  }

  private close(id: number, state: EndState): void {
    this.open.delete(id);
    this.counts[state] += 1;
    if (this.selected.retries && fellShort(state)) this.short.set(id, state);
  }

  /** True if the run has been retried since its end was counted. */
  private takeBackEnd(run: Run): boolean {
    const earlier = this.short.get(run.id);
    if (earlier === undefined || earlier === stateOf(run)) return false;
    this.short.delete(run.id);
    this.counts[earlier] -= 1;
    return true;
  }

  /** The runs that were blocked on one that has been retried may go on after all. */
  private reopenBehind(on: number): void {
    for (const id of this.stuckOn.get(on) ?? []) {
      if (!this.stuck.delete(id)) continue;
      this.open.add(id);
      this.blockers.follow(id);
    }
    this.stuckOn.delete(on);
  }

  private isNews(id: number, hasStarted: boolean): boolean {
    return this.selected.named.has(id) || (hasStarted && this.selected.starts === true);
  }

  private covers(run: Run): boolean {
    const { named, batches, all } = this.selected;
    return all || named.has(run.id) || batches.has(run.batch?.id ?? 0);
  }
}

/** Tells the open watches about each commit. */
export class Watches {
  readonly all = new Set<Watch>();
  /** How many there have been. */
  commits = 0;

  committed(runs: Run[]): void {
    this.commits += 1;
    for (const watch of this.all) watch.notice(runs);
  }

  mayNeed(run: Run): boolean {
    for (const watch of this.all) if (watch.mayNeed(run)) return true;
    return false;
  }
}
