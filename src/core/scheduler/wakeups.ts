/**
 * What dispatch must look at next. Handlers tell it what has happened, so that a pass need not
 * offer every queue to every worker.
 */
export class Wakeups<Worker> {
  /** Workers to which something has happened since they were last offered runs. */
  private readonly stirred = new Set<Worker>();
  /** Workers that had room left when they were last offered runs. */
  private readonly hungry = new Set<Worker>();
  /** The ids of queues with a head that their hungry workers have not yet seen. */
  private readonly fresh = new Set<string>();
  /** By job id: the ids of the queues in which its runs wait on `--max-running`. */
  private readonly capped = new Map<string, Set<string>>();

  /** Its room, its attempts or its willingness to take work has changed. */
  workerChanged(worker: Worker): void {
    this.stirred.add(worker);
  }

  /** One of a queue's lanes has a new head, or its head has a new chance. */
  headChanged(queueId: string): void {
    this.fresh.add(queueId);
  }

  /** Any waiting run may now need less than it did, or may no longer be held back. */
  needsChanged(): void {
    for (const worker of this.hungry) this.stirred.add(worker);
  }

  capReached(jobId: string, queueId: string): void {
    this.capped.set(jobId, (this.capped.get(jobId) ?? new Set<string>()).add(queueId));
  }

  attemptEnded(worker: Worker, jobId: string): void {
    this.stirred.add(worker);
    for (const queueId of this.capped.get(jobId) ?? []) this.fresh.add(queueId);
    this.capped.delete(jobId);
  }

  workerServed(worker: Worker, hasRoomLeft: boolean): void {
    if (hasRoomLeft) this.hungry.add(worker);
    else this.hungry.delete(worker);
    this.stirred.delete(worker);
  }

  queueServed(queueId: string): void {
    this.fresh.delete(queueId);
  }

  get isAnyDue(): boolean {
    return this.stirred.size + this.fresh.size > 0;
  }

  /** These two also yield what becomes due while they are being read. */
  dueWorkers(): Iterable<Worker> {
    return this.stirred;
  }

  dueQueues(): Iterable<string> {
    return this.fresh;
  }

  /** Those of these workers that had room left. */
  *withRoom(workers: ReadonlySet<Worker>): Generator<Worker> {
    const { hungry } = this;
    const [fewer, more] = workers.size < hungry.size ? [workers, hungry] : [hungry, workers];
    for (const worker of fewer) if (more.has(worker)) yield worker;
  }
}
