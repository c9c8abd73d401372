import type { Selection } from "../../api/submission.js";
import type { Run, Spec } from "../../core/scheduler/run.js";
import { bootId, isRunning } from "../../system/process-identity.js";

const REMEMBERED_MS = 3600 * 1000;

/** Which runs have a client reading their output, and when the last one left. */
export class Readers {
  private readonly present = new Map<string, number>();
  /** In the order of leaving. */
  private readonly leftAt = new Map<string, number>();
  private readonly dead = new WeakSet<Spec>();
  private readonly since = Date.now();

  /** Returns the function that ends the hold. */
  hold(selection: Selection): () => void {
    const runs = (selection.runs ?? []).map(String);
    const keys = [...runs, ...(selection.batches ?? []).map((id) => `b${id}`)];
    for (const key of keys) this.present.set(key, (this.present.get(key) ?? 0) + 1);
    return () => keys.forEach((key) => this.leave(key));
  }

  /** A reader that is suspended, or has yet to find a new server, counts while its process lives. */
  isReading(run: Run): boolean {
    return keysOf(run).some((key) => this.present.has(key)) || this.isAlive(run.spec);
  }

  /** How long nobody has read. A restart counts as a reader leaving, since one may come back. */
  unreadMs(run: Run): number {
    if (this.isReading(run)) return 0;
    const left = keysOf(run).map((key) => this.leftAt.get(key) ?? 0);
    return Date.now() - Math.max(this.since, run.submittedAt, ...left);
  }

  /** Whether its reader is on another machine, and has not been seen to leave since the restart. */
  mayReturn(run: Run): boolean {
    const { reader } = run.spec.settings;
    const isElsewhere = reader !== undefined && reader.boot !== bootId();
    return isElsewhere && !keysOf(run).some((key) => this.leftAt.has(key));
  }

  private isAlive(spec: Spec): boolean {
    const { reader } = spec.settings;
    if (reader === undefined || reader.boot !== bootId() || this.dead.has(spec)) return false;
    if (isRunning(reader)) return true;
    this.dead.add(spec);
    return false;
  }

  private leave(key: string): void {
    const others = (this.present.get(key) ?? 1) - 1;
    if (others > 0) this.present.set(key, others);
    else this.present.delete(key);
    this.leftAt.delete(key);
    this.leftAt.set(key, Date.now());
    for (const [old, at] of this.leftAt) {
      if (Date.now() - at < REMEMBERED_MS) break;
      this.leftAt.delete(old);
    }
  }
}

function keysOf(run: Run): string[] {
  return run.batch === null ? [String(run.id)] : [String(run.id), `b${run.batch.id}`];
}
