import { setImmediate } from "node:timers/promises";
import { fellShort } from "../../core/states.js";
import { chunks } from "../../store/chunks.js";
import type { Store } from "../../store/store.js";

const RUNS_PER_TURN = 5000;

/**
 * Finds which of a watch's runs come after one that failed or was cancelled, however indirectly.
 * It reads only what those runs wait for, and each edge once.
 */
export class Blockers {
  /** The runs that come directly after each run, as far as they matter to the watch. */
  private readonly dependants = new Map<number, number[]>();
  /** The blocked runs whose edges are known, or are about to be read. */
  private readonly followed = new Set<number>();
  private readonly unread: number[] = [];
  private readonly newlyFallen: number[] = [];

  get hasNews(): boolean {
    return this.unread.length + this.newlyFallen.length > 0;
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

  /** The runs that were found to be stuck since the last call, each with a run that it waits on. */
  async take(store: Store): Promise<{ id: number; on: number }[]> {
    const fallen = new Set<number>();
    while (this.hasNews) {
      await this.readEdges(store, fallen);
      await this.checkFallen(store, fallen);
    }
    const stuck: { id: number; on: number }[] = [];
    for (const on of [...fallen].sort((a, b) => a - b)) {
      for (const id of this.detachAfter(on)) {
        if (stuck.push({ id, on }) % RUNS_PER_TURN === 0) await setImmediate();
      }
    }
    return stuck.sort((a, b) => a.id - b.id);
  }

  private async readEdges(store: Store, fallen: Set<number>): Promise<void> {
    while (this.unread.length > 0) {
      for (const ids of chunks(this.unread.splice(0))) {
        for await (const edges of store.edgesOf(ids)) {
          for (const edge of edges) {
            const after = this.dependants.get(edge.after_id);
            if (after === undefined) this.dependants.set(edge.after_id, [edge.run_id]);
            else after.push(edge.run_id);
            if (fellShort(edge.state)) fallen.add(edge.after_id);
            else if (edge.blocked) this.follow(edge.after_id);
          }
        }
      }
    }
  }

  /** One that fell while the caller was not reading may have been retried since. */
  private async checkFallen(store: Store, fallen: Set<number>): Promise<void> {
    const awaited = this.newlyFallen.splice(0).filter((id) => this.dependants.has(id));
    for (const ids of chunks(awaited)) {
      for (const run of await store.states({ ids })) if (fellShort(run.state)) fallen.add(run.id);
    }
  }

  /** Forgets all that comes after a run, so that no later failure goes over it again. */
  private *detachAfter(source: number): Generator<number> {
    const reached = [source];
    for (let next = reached.pop(); next !== undefined; next = reached.pop()) {
      for (const id of this.dependants.get(next) ?? []) {
        if (!this.followed.delete(id)) continue;
        reached.push(id);
        yield id;
      }
      this.dependants.delete(next);
    }
  }
}
