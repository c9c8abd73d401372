import type { Receipt } from "../../api/submission.js";
import type { Ended } from "../follow/attempt-output.js";

/** Beyond this, early output is fetched again when its turn comes. */
const HELD_OUTPUT_BYTES = 32 * 1024 * 1024;

/** Holds back the runs that end early, so that a batch is shown in the order of its values. */
export class RunOrder {
  private readonly early = new Map<number, Ended>();
  private heldBytes = 0;
  private readonly ids: Iterator<number, undefined>;
  /** The run whose turn it is. */
  nextId: number | undefined;

  constructor(receipts: Receipt[]) {
    this.ids = idsOf(receipts);
    this.nextId = this.ids.next().value;
  }

  /** The runs whose turn has come, now that this one has ended. A retried run's may have passed. */
  release(ended: Ended): Ended[] {
    if (this.nextId === undefined || ended.run.id < this.nextId) return [ended];
    const superseded = this.early.get(ended.run.id);
    if (superseded !== undefined) this.heldBytes -= outputBytes(superseded);
    const isKept = ended.run.id === this.nextId || this.heldBytes < HELD_OUTPUT_BYTES;
    const held: Ended = isKept ? ended : { event: "ended", run: ended.run };
    this.early.set(ended.run.id, held);
    this.heldBytes += outputBytes(held);
    const due: Ended[] = [];
    for (let next = this.takeNext(); next !== undefined; next = this.takeNext()) due.push(next);
    return due;
  }

  /** The ended runs that are held up by an earlier run whose dependency failed. */
  rest(): Ended[] {
    return [...this.early.values()].sort((a, b) => a.run.id - b.run.id);
  }

  private takeNext(): Ended | undefined {
    const next = this.nextId === undefined ? undefined : this.early.get(this.nextId);
    if (next === undefined) return undefined;
    this.early.delete(next.run.id);
    this.heldBytes -= outputBytes(next);
    this.nextId = this.ids.next().value;
    return next;
  }
}

function* idsOf(receipts: Receipt[]): Generator<number, undefined> {
  for (const { first_id: firstId, count } of receipts) {
    for (let offset = 0; offset < count; offset += 1) yield firstId + offset;
  }
}

function outputBytes({ stdout = "", stderr = "" }: Ended): number {
  return stdout.length + stderr.length;
}
