import { SetIndex } from "../set-index.js";
import { compareRuns, dropGists, firstIndex, Heads, type Head, type Sieve } from "./heads.js";
import { laneKey, queueIdOfLane } from "./lane-key.js";
import type { Job, Run } from "./run.js";
import { Wakeups } from "./wakeups.js";

/** The most runs of one lane that are held in memory. */
export const WINDOW = 512;

/**
 * Ready runs that ask for about the same, oldest first. Dispatch looks only at each lane's head, so
 * its cost does not grow with the number of waiting runs.
 */
export interface Lane {
  readonly key: string;
  readonly queueId: string;
  /** The oldest of its runs. */
  readonly window: Run[];
  /** Runs with a higher id are only in the store. Null when the window holds them all. */
  horizon: number | null;
}

/** The ready runs: every lane, and in each queue the order of their heads. */
export class Lanes {
  private readonly byKey = new Map<string, Lane>();
  private readonly byQueue = new SetIndex<Lane>();
  private readonly held = new Map<number, { run: Run; lane: Lane }>();
  /** By queue. */
  private readonly orders = new Map<string, Heads>();
  private readonly headsByJob = new SetIndex<Run>();
  private readonly noted = new SetIndex<Head>();
  /** Lanes whose window is running low while the store has more. */
  readonly low = new Set<Lane>();

  constructor(private readonly wakeups: Wakeups<unknown>) {}

  /** Makes a lane known whose runs are all still in the store. */
  open(key: string): void {
    this.low.add(this.create(key, 0));
  }

  add(run: Run): void {
    const key = laneKey(run);
    const lane = this.byKey.get(key) ?? this.create(key, null);
    if (lane.horizon !== null && run.id > lane.horizon) return;
    const at = firstIndex(lane.window, (other) => other.id > run.id);
    if (at === 0) this.unlist(lane);
    lane.window.splice(at, 0, run);
    if (at === 0) this.list(lane);
    if (at === 0) this.wakeups.headChanged(lane.queueId);
    this.held.set(run.id, { run, lane });
    if (lane.window.length > WINDOW) this.spill(lane);
  }

  /** Does nothing for a run that is not held. */
  remove(id: number): void {
    const lane = this.held.get(id)?.lane;
    if (lane === undefined) return;
    this.held.delete(id);
    const at = firstIndex(lane.window, (other) => other.id >= id);
    if (at === 0) this.unlist(lane);
    lane.window.splice(at, 1);
    if (at === 0) this.list(lane);
    this.review(lane);
  }

  /** Takes the stored runs past a lane's horizon, oldest first. `all` says that none are left. */
  refill(lane: Lane, runs: Run[], all: boolean): void {
    if (lane.window.length === 0) this.wakeups.headChanged(lane.queueId);
    this.unlist(lane);
    for (const run of runs) {
      lane.window.push(run);
      this.held.set(run.id, { run, lane });
    }
    lane.horizon = all ? null : (runs.at(-1)?.id ?? lane.horizon);
    this.list(lane);
    this.review(lane);
  }

  find(id: number): Run | undefined {
    return this.held.get(id)?.run;
  }

  *runs(): Generator<Run> {
    for (const { run } of this.held.values()) yield run;
  }

  laneOf(run: Run): Lane | undefined {
    return this.byKey.get(laneKey(run));
  }

  /** How many ready runs of this run's batch are in its queue. It stops counting at `most`. */
  countOfBatch(run: Run, most: number): number {
    const queueId = this.held.get(run.id)?.lane.queueId;
    let count = 0;
    for (const head of this.headsByJob.get(run.job.id)) {
      const lane = this.held.get(head.id)?.lane;
      if (head.batch === run.batch && lane?.queueId === queueId) count += lane?.window.length ?? 0;
      if (count >= most) break;
    }
    return count;
  }

  /** What a job's runs need has changed, so the sieve must look at them anew. */
  resize(job: Job): void {
    dropGists(this.noted, job);
  }

  /** Has a waiting run offered to its queue's idle workers again. */
  refresh(id: number): void {
    const lane = this.held.get(id)?.lane;
    if (lane !== undefined) this.wakeups.headChanged(lane.queueId);
  }

  has(key: string): boolean {
    return this.byKey.has(key);
  }

  hasLanes(queueId: string): boolean {
    return this.byQueue.get(queueId).size > 0;
  }

  /**
   * The heads of these queues' lanes, in order, less those that the sieve holds back once there is
   * one. A run that follows one that has left comes too.
   */
  *heads(queues: Iterable<{ id: string }>, sieve = (): Sieve | null => null): Generator<Run> {
    // Each queue's next head, the last in line first.
    const next: { run: Run; queueId: string }[] = [];
    const advance = (queueId: string, previous: Run | null): void => {
      const run = this.orders.get(queueId)?.after(previous, sieve());
      if (run === undefined) return;
      const at = firstIndex(next, (other) => compareRuns(other.run, run) < 0);
      next.splice(at, 0, { run, queueId });
    };
    for (const { id } of queues) advance(id, null);
    for (let first = next.pop(); first; first = next.pop()) {
      yield first.run;
      advance(first.queueId, first.run);
    }
  }

  /** Whether a lane's next run is only in the store, so that the order is not known. */
  get starved(): boolean {
    for (const lane of this.low) if (lane.window.length === 0) return true;
    return false;
  }

  private create(key: string, horizon: number | null): Lane {
    const lane = { key, queueId: queueIdOfLane(key), window: [], horizon };
    this.byKey.set(key, lane);
    this.byQueue.add(lane.queueId, lane);
    return lane;
  }

  private spill(lane: Lane): void {
    for (const run of lane.window.splice(WINDOW)) this.held.delete(run.id);
    lane.horizon = lane.window.at(-1)?.id ?? 0;
  }

  private review(lane: Lane): void {
    if (lane.horizon !== null && lane.window.length < WINDOW / 2) this.low.add(lane);
    else this.low.delete(lane);
    if (lane.horizon !== null || lane.window.length > 0) return;
    this.byKey.delete(lane.key);
    this.byQueue.delete(lane.queueId, lane);
  }

  private list({ queueId, window: [head] }: Lane): void {
    if (head === undefined) return;
    const order = this.orders.get(queueId) ?? new Heads(this.noted);
    order.add(head);
    this.orders.set(queueId, order);
    this.headsByJob.add(head.job.id, head);
  }

  private unlist({ queueId, window: [head] }: Lane): void {
    const order = this.orders.get(queueId);
    if (order === undefined || head === undefined) return;
    order.remove(head);
    if (order.isEmpty) this.orders.delete(queueId);
    this.headsByJob.delete(head.job.id, head);
  }
}
