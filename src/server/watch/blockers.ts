import { setImmediate } from "node:timers/promises";
import { fellShort, isEnd } from "../../core/states.js";
import { chunks } from "../../store/chunks.js";
import type { Edge } from "../../store/dependencies.js";
import type { Store } from "../../store/store.js";

const RUNS_PER_TURN = 5000;

/** `on_succeeded` says that it was a failure of the run `on` that was waited for. */
export interface Stuck {
  id: number;
  on: number;
  on_succeeded?: boolean;
}

interface Found {
  fallen: Set<number>;
  /** Runs that wait for the failure of one that has succeeded, with that one. */
  disappointed: Map<number, number>;
}

/**
 * Finds which of a watch's runs come after one that ended the wrong way, however indirectly.
 * It reads only what those runs wait for, and each edge once.
 */
export class Blockers {
  /** The runs that come directly after each run, as far as they matter to the watch. */
  private readonly dependants = new Map<number, number[]>();
  /** The same for edges that are not plain, to runs that have not ended. */
  private readonly conditional = new Map<number, number[]>();
  /** The blocked runs whose edges are known, or are about to be read. */
  private readonly followed = new Set<number>();
  private readonly unread: number[] = [];
  private readonly newlyFallen: number[] = [];
  private readonly newlySucceeded: number[] = [];
  private isTaking = false;

  get hasNews(): boolean {
    return this.unread.length + this.newlyFallen.length + this.newlySucceeded.length > 0;
  }

  /** This run waits for others. */
  follow(id: number): void {
    if (this.followed.has(id)) return;
    this.followed.add(id);
    this.unread.push(id);
  }

  /** This run, which may be any, has failed or was cancelled. */
  fell(id: number): void {
    if (this.followed.size > 0) this.newlyFallen.push(id);
  }

  /** This run, which may be any, has succeeded. An edge to it may be being read just now. */
  succeeded(id: number): void {
    if (this.isTaking || this.conditional.has(id)) this.newlySucceeded.push(id);
  }

  /** The runs that were found to be stuck since the last call, each with a run that it waits on. */
  async take(store: Store): Promise<Stuck[]> {
    const found: Found = { fallen: new Set(), disappointed: new Map() };
    this.isTaking = true;
    while (this.hasNews) {
      await this.readEdges(store, found);
      await this.checkFallen(store, found);
      await this.checkSucceeded(store, found);
    }
    this.isTaking = false;
    const stuck: Stuck[] = [];
    for (const on of [...found.fallen].sort((a, b) => a - b)) {
      for (const id of this.detach(this.takeDependants(on))) {
        if (stuck.push({ id, on }) % RUNS_PER_TURN === 0) await setImmediate();
      }
    }
    for (const [first, on] of found.disappointed) {
      for (const id of this.detach([first])) stuck.push({ id, on, on_succeeded: true });
    }
    return stuck.sort((a, b) => a.id - b.id);
  }

  private async readEdges(store: Store, found: Found): Promise<void> {
    while (this.unread.length > 0) {
      for (const ids of chunks(this.unread.splice(0))) {
        for await (const edges of store.edgesOf(ids)) {
          for (const edge of edges) this.note(edge, found);
        }
      }
    }
  }

  private note(edge: Edge, { fallen, disappointed }: Found): void {
    const { run_id: id, after_id: other, state } = edge;
    if (edge.until && isEnd(state)) {
      // A run that is about to be cancelled is not stuck, and those after it may yet go on.
      if (!edge.cancels) disappointed.set(id, other);
      return;
    }
    const lists = edge.until ? this.conditional : this.dependants;
    const after = lists.get(other);
    if (after === undefined) lists.set(other, [id]);
    else after.push(id);
    if (fellShort(state)) fallen.add(other);
    else if (edge.blocked) this.follow(other);
  }

  /** One that fell while the caller was not reading may have been retried since. */
  private async checkFallen(store: Store, { fallen }: Found): Promise<void> {
    const ended = this.newlyFallen.splice(0);
    for (const id of ended) this.conditional.delete(id);
    for (const ids of chunks(ended.filter((id) => this.dependants.has(id)))) {
      for (const run of await store.states({ ids })) if (fellShort(run.state)) fallen.add(run.id);
    }
  }

  private async checkSucceeded(store: Store, { disappointed }: Found): Promise<void> {
    const awaited = this.newlySucceeded.splice(0).filter((id) => this.conditional.delete(id));
    for (const ids of chunks(awaited)) {
      for (const edge of await store.stuckRuns({ end: "after_id", ids })) {
        if (!edge.cancels) disappointed.set(edge.run_id, edge.after_id);
      }
    }
  }

  /** Forgets these runs and all that comes after them, so that no later failure goes over it again. */
  private *detach(first: number[]): Generator<number> {
    const reached = [first];
    for (let next = reached.pop(); next !== undefined; next = reached.pop()) {
      for (const id of next) {
        if (!this.followed.delete(id)) continue;
        reached.push(this.takeDependants(id), this.conditional.get(id) ?? []);
        yield id;
      }
    }
  }

  private takeDependants(id: number): number[] {
    const after = this.dependants.get(id) ?? [];
    this.dependants.delete(id);
    return after;
  }
}
