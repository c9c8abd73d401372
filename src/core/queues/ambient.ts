import { SetIndex } from "../set-index.js";
import { labelsId } from "./hash.js";
import { labelTexts, type Labels } from "./labels.js";
import { meets, rootOf, rootsOf, termsOf, type Term } from "./match.js";

/** How far past need a queue is kept, so that steady load does not rewrite it. */
export const QUEUE_ADVANCE_MS = 3600 * 1000;

/** The runs that require one exact set of labels. Load creates it, and it goes when load stops. */
export interface Queue<Worker> {
  readonly id: string;
  readonly labels: Labels;
  validUntil: number;
  /** Every known worker that has its labels. */
  readonly workers: Set<Worker>;
}

interface FiledQueue<Worker> extends Queue<Worker> {
  readonly terms: Term[];
  /** The index entries under which workers find it. */
  readonly filedUnder: string[];
}

interface Member<Worker> {
  readonly has: ReadonlySet<string>;
  readonly queues: Set<FiledQueue<Worker>>;
}

/**
 * The live queues, and which workers serve which. Matching happens once, when a label set or a
 * worker first appears, and through an index in both directions.
 */
export class AmbientQueues<Worker> {
  private readonly queues = new Map<string, FiledQueue<Worker>>();
  private readonly members = new Map<Worker, Member<Worker>>();
  private readonly workersByLabel = new SetIndex<Worker>();
  /** By root and rarest required label. A worker without that label never looks at the queue. */
  private readonly queuesByLabel = new SetIndex<FiledQueue<Worker>>();

  /**
   * Makes sure that a run's queue exists and is valid at `neededUntil`. `changed` says whether the
   * queue must be stored again.
   */
  assertRun(labels: Labels, neededUntil: number): { queue: Queue<Worker>; changed: boolean } {
    const queue = this.find(labels) ?? this.add(labels, -Infinity);
    const changed = queue.validUntil < neededUntil;
    if (changed) queue.validUntil = neededUntil + QUEUE_ADVANCE_MS;
    return { queue, changed };
  }

  /** Adds a label set that is not yet known, and links it to its workers at once. */
  add(labels: Labels, validUntil: number): Queue<Worker> {
    const terms = this.rarestFirst(termsOf(labels));
    const filedUnder = (terms[0] ?? []).map((text) => `${rootOf(labels)}\0${text}`);
    const workers = this.meeting(terms);
    const queue = { id: labelsId(labels), labels, validUntil, workers, terms, filedUnder };
    this.queues.set(queue.id, queue);
    for (const entry of filedUnder) this.queuesByLabel.add(entry, queue);
    for (const worker of workers) this.members.get(worker)?.queues.add(queue);
    return queue;
  }

  /** Works out a worker's queues. Call it when the worker joins or its labels change. */
  assertWorker(worker: Worker, labels: Labels): void {
    this.removeWorker(worker);
    const member: Member<Worker> = { has: new Set(labelTexts(labels)), queues: new Set() };
    this.members.set(worker, member);
    for (const text of member.has) this.workersByLabel.add(text, worker);

    const entries = rootsOf(labels).flatMap((root) =>
      [...member.has].map((text) => `${root}\0${text}`),
    );
    for (const entry of entries) {
      for (const queue of this.queuesByLabel.get(entry)) {
        if (!queue.terms.every((term) => meets(member.has, term))) continue;
        member.queues.add(queue);
        queue.workers.add(worker);
      }
    }
  }

  removeWorker(worker: Worker): void {
    const member = this.members.get(worker);
    if (member === undefined) return;
    for (const text of member.has) this.workersByLabel.delete(text, worker);
    for (const queue of member.queues) queue.workers.delete(worker);
    this.members.delete(worker);
  }

  queuesOf(worker: Worker): ReadonlySet<Queue<Worker>> {
    return this.members.get(worker)?.queues ?? new Set();
  }

  /** Deletes the expired queues that are not in use, with their links, and returns them. */
  tidyStale(now: number, inUse: (queue: Queue<Worker>) => boolean): Queue<Worker>[] {
    const stale = [...this.queues.values()].filter(
      (queue) => queue.validUntil < now && !inUse(queue),
    );
    for (const queue of stale) {
      this.queues.delete(queue.id);
      for (const entry of queue.filedUnder) this.queuesByLabel.delete(entry, queue);
      for (const worker of queue.workers) this.members.get(worker)?.queues.delete(queue);
    }
    return stale;
  }

  find(labels: Labels): Queue<Worker> | undefined {
    return this.get(labelsId(labels));
  }

  get(id: string): Queue<Worker> | undefined {
    return this.queues.get(id);
  }

  all(): Iterable<Queue<Worker>> {
    return this.queues.values();
  }

  /** The workers that have these labels. It creates no queue. */
  workersWith(labels: Labels): ReadonlySet<Worker> {
    return this.find(labels)?.workers ?? this.meeting(this.rarestFirst(termsOf(labels)));
  }

  private rarestFirst(terms: Term[]): Term[] {
    const holders = (term: Term): number =>
      term.reduce((sum, text) => sum + this.workersByLabel.get(text).size, 0);
    // With no worker to count, the pool is still the label that most will have.
    const isPool = (term: Term): number => Number(term[0]?.startsWith("pool="));
    return terms.sort((a, b) => holders(a) - holders(b) || isPool(a) - isPool(b));
  }

  private meeting([rarest = [], ...others]: Term[]): Set<Worker> {
    const holders = others.map((term) => term.map((text) => this.workersByLabel.get(text)));
    const found = new Set<Worker>();
    for (const text of rarest) {
      for (const worker of this.workersByLabel.get(text)) {
        if (holders.every((sets) => sets.some((set) => set.has(worker)))) found.add(worker);
      }
    }
    return found;
  }
}
