import { SetIndex } from "../set-index.js";
import { dropGists, firstIndex, Heads, type Head, type Sieve } from "./heads.js";
import { laneKey, queueIdOfLane } from "./lane-key.js";
import { comparePlaces, type Place, type Turns } from "./order.js";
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
  /** How many those are. */
  beyond: number;
  /** Under which its head is listed. */
  place: Place | null;
}

type Queues = Iterable<{ id: string }>;

/** The ready runs: every lane, and in each queue the order of their heads. */
export class Lanes {
  /** Lanes whose window is running low while the store has more. */
  readonly low = new Set<Lane>();
  private readonly byKey = new Map<string, Lane>();
  private readonly byQueue = new SetIndex<Lane>();
  /** Those that have a head. */
  private readonly byBatch = new SetIndex<Lane>();
  private readonly held = new Map<number, { run: Run; lane: Lane }>();
  /**
   * By queue. A batch has few lanes, which are listed anew at each of its turns. Single runs may have
   * thousands, so they are listed by age alone, and meet the batches' only in `heads`.
   */
  private readonly batchOrders = new Map<string, Heads>();
  private readonly singleOrders = new Map<string, Heads>();
  private readonly noted = new SetIndex<Head>();

  constructor(
    private readonly wakeups: Wakeups<unknown>,
    readonly turns: Turns,
  ) {}

  /** Makes a lane known whose runs are all still in the store. */
  open(key: string, runs: number): void {
    this.low.add(Object.assign(this.create(key), { horizon: 0, beyond: runs }));
  }

  add(run: Run): void {
    const key = laneKey(run);
    const lane = this.byKey.get(key) ?? this.create(key);
    if (lane.horizon !== null && run.id > lane.horizon) {
      lane.beyond += 1;
      return;
    }
    const arrives = run.batch ? this.lanesOfBatch(run).size === 0 : this.singleOrders.size === 0;
    if (arrives) this.turns.move(run, 0);
    const at = firstIndex(lane.window, (other) => other.id > run.id);
    if (at === 0) this.unlist(lane);
    lane.window.splice(at, 0, run);
    if (at === 0) this.list(lane);
    if (at === 0) this.wakeups.headChanged(lane.queueId);
    this.held.set(run.id, { run, lane });
    if (lane.window.length > WINDOW) this.spill(lane);
  }

  /** Does nothing for a run that is not ready. */
  remove(run: Run): void {
    const lane = this.held.get(run.id)?.lane;
    if (lane === undefined) {
      const stored = run.stage.kind === "ready" ? this.laneOf(run) : undefined;
      if (stored !== undefined) stored.beyond -= 1;
      return;
    }
    this.held.delete(run.id);
    const at = firstIndex(lane.window, (other) => other.id >= run.id);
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
    lane.beyond = all ? 0 : lane.beyond - runs.length;
    this.list(lane);
    this.review(lane);
  }

  /** An attempt of this run has begun (1) or ended (-1). */
  takeTurn(run: Run, change: 1 | -1): void {
    this.turns.move(run, change);
    for (const lane of [...this.lanesOfBatch(run)]) {
      this.unlist(lane);
      this.list(lane);
    }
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

  inQueue(queueId: string): ReadonlySet<Lane> {
    return this.byQueue.get(queueId);
  }

  /** The ready run of a batch that is first in line, and how many are ready in all. */
  readyIn(batchId: number): { next: Run | undefined; count: number } {
    const lanes = [...this.byBatch.get(String(batchId))];
    const heads = lanes.flatMap(({ window }) => window.slice(0, 1));
    const [next] = heads.sort((a, b) => this.turns.compare(a, b));
    return { next, count: lanes.reduce((sum, lane) => sum + sizeOf(lane), 0) };
  }

  /** How many ready runs of this run's batch are in its queue. */
  countOfBatch(run: Run): number {
    const queueId = this.held.get(run.id)?.lane.queueId;
    const lanes = [...this.lanesOfBatch(run)].filter((lane) => lane.queueId === queueId);
    return lanes.reduce((sum, lane) => sum + sizeOf(lane), 0);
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
   * one. A run that follows one that has left comes too. A single run that does not contend for room
   * comes without waiting for its turn, so that it hides none of those behind it.
   */
  *heads(
    queues: Queues,
    sieve = (): Sieve | null => null,
    contends: (run: Run) => boolean = () => true,
  ): Generator<Run> {
    const ids = Array.from(queues, ({ id }) => id);
    const singles = merged(this.singleOrders, ids, sieve);
    const batches = merged(this.batchOrders, ids, sieve);
    let [single, batched] = [singles.next().value, batches.next().value];
    while (single && batched) {
      if (this.turns.compare(single, batched) < 0 || !contends(single)) {
        yield single;
        single = singles.next().value;
      } else {
        yield batched;
        batched = batches.next().value;
      }
    }
    const last = single ?? batched;
    if (last) yield last;
    yield* single ? singles : batches;
  }

  /** Whether a lane's next run is only in the store, so that the order is not known. */
  get starved(): boolean {
    for (const lane of this.low) if (lane.window.length === 0) return true;
    return false;
  }

  private lanesOfBatch({ batch }: Run): ReadonlySet<Lane> {
    return this.byBatch.get(String(batch?.id));
  }

  private create(key: string): Lane {
    const queueId = queueIdOfLane(key);
    const lane = { key, queueId, window: [], horizon: null, beyond: 0, place: null };
    this.byKey.set(key, lane);
    this.byQueue.add(queueId, lane);
    return lane;
  }

  private spill(lane: Lane): void {
    for (const run of lane.window.splice(WINDOW)) {
      this.held.delete(run.id);
      lane.beyond += 1;
    }
    lane.horizon = lane.window.at(-1)?.id ?? 0;
  }

  private review(lane: Lane): void {
    if (lane.horizon !== null && lane.window.length < WINDOW / 2) this.low.add(lane);
    else this.low.delete(lane);
    if (lane.horizon !== null || lane.window.length > 0) return;
    this.byKey.delete(lane.key);
    this.byQueue.delete(lane.queueId, lane);
  }

  private list(lane: Lane): void {
    const [run] = lane.window;
    if (run === undefined) return;
    const orders = run.batch ? this.batchOrders : this.singleOrders;
    const order = orders.get(lane.queueId) ?? new Heads(this.noted);
    lane.place = run.batch ? this.turns.placeOf(run) : { running: 0, stamp: 0, run };
    order.add(lane.place);
    orders.set(lane.queueId, order);
    if (run.batch) this.byBatch.add(String(run.batch.id), lane);
  }

  private unlist(lane: Lane): void {
    const { place, queueId } = lane;
    if (place === null) return;
    const { batch } = place.run;
    const orders = batch ? this.batchOrders : this.singleOrders;
    const order = orders.get(queueId) as Heads;
    order.remove(place);
    if (order.isEmpty) orders.delete(queueId);
    if (batch) this.byBatch.delete(String(batch.id), lane);
    lane.place = null;
  }
}

export function sizeOf(lane: Lane): number {
  return lane.window.length + lane.beyond;
}

/** The heads of several queues as one line. */
function* merged(
  orders: Map<string, Heads>,
  queueIds: string[],
  sieve: () => Sieve | null,
): Generator<Run, undefined> {
  // Each queue's next head, the last in line first.
  const next: { place: Place; queueId: string }[] = [];
  const advance = (queueId: string, previous: Place | null): void => {
    const place = orders.get(queueId)?.after(previous, sieve());
    if (place === undefined) return;
    const at = firstIndex(next, (other) => comparePlaces(other.place, place) < 0);
    next.splice(at, 0, { place, queueId });
  };
  for (const id of queueIds) advance(id, null);
  for (let first = next.pop(); first; first = next.pop()) {
    yield first.place.run;
    advance(first.queueId, first.place);
  }
}
