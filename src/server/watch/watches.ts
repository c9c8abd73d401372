import { hasEnded, isBlocked, stateOf, type Run } from "../../core/scheduler/run.js";
import { fellShort, isEnd, noEnds, type EndCounts } from "../../core/states.js";
import type { Standing } from "../../store/store.js";
import { Blockers } from "./blockers.js";

/** A slow reader's backlog holds this many runs, and beyond that only their ids. */
const HELD_RUNS = 2000;

export interface Selected {
  /** Runs whose every change is news. For the others, only the end is. */
  named: ReadonlySet<number>;
  batches: ReadonlySet<number>;
  all: boolean;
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
  /** Set while the caller has been told all there is. */
  private wake: (() => void) | null = null;

  constructor(private readonly selected: Selected) {}

  /** Takes in a run as it is stored. */
  add({ id, state, blocked }: Standing): void {
    if (isEnd(state)) this.counts[state] += 1;
    else this.open.add(id);
    if (isEnd(state) || this.selected.named.has(id)) this.backlog.push(id);
    if (state === "waiting" && blocked) this.blockers.follow(id);
  }

  notice(runs: Run[]): void {
    for (const run of runs) {
      const state = stateOf(run);
      if (fellShort(state)) this.blockers.fell(run.id);
      if (state === "succeeded") this.blockers.succeeded(run.id);
      if (!this.open.has(run.id)) {
        if (run.id < this.selected.firstNew || hasEnded(run) || !this.covers(run)) continue;
        this.open.add(run.id);
        if (isBlocked(run)) this.blockers.follow(run.id);
      }
      if (isEnd(state)) {
        this.open.delete(run.id);
        this.counts[state] += 1;
      } else if (!this.selected.named.has(run.id)) continue;
      // A run that has not ended goes on changing, so it is read again as it is committed.
      this.backlog.push(hasEnded(run) && this.backlog.length < HELD_RUNS ? run : run.id);
    }
    if (this.backlog.length > 0 || this.blockers.hasNews) this.nudge();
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
