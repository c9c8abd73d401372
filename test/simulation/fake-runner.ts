import {
  attemptKey,
  unfinishedReport,
  type AttemptId,
  type MemoryKill,
} from "../../src/core/scheduler/attempt.js";
import { mergeOrders } from "../../src/runner/keepers/claim.js";
import type { Launch, RunnerListener } from "../../src/runner/launch.js";
import { Monitor } from "../../src/runner/monitor.js";
import { PauseLog } from "../../src/runner/pause-log.js";
import { adoptedAttempt, type RunningAttempt } from "../../src/runner/running-attempt.js";
import type { Claim, Machine } from "./machine.js";
import { stage } from "./stage.js";

/** Keeps the contract of the real `Runner`, on a simulated machine. Its monitor is the real one. */
export class FakeRunner {
  readonly measuredBy = "watchdog";
  readonly launcher = "keeper";
  readonly labels = [];
  /** No simulated run asks for scratch, so there is never an ask to withdraw. */
  readonly scratch = { withdrawAll() {} };
  /** Nor has one any surroundings. */
  readonly inheritance = { settle: () => ({}) };
  private readonly world = stage.world;
  private readonly process = this.world.clock.current!;
  private readonly machine = this.process.machine as Machine;
  private readonly known = new Set<string>();
  /** Handed to a keeper that has yet to make the claim. */
  private readonly unclaimed = new Set<string>();
  private readonly watched = new Map<string, RunningAttempt>();
  private readonly monitor: Monitor;
  private closed = false;

  static async open(_options: unknown, listener: RunnerListener) {
    return new FakeRunner(listener);
  }

  constructor(private readonly listener: RunnerListener) {
    const options = { home: "", cpus: null, memoryMib: null, gpus: { kind: "absent" } } as const;
    this.monitor = new Monitor(options, null, listener, ({ key }, graceMs, cause) =>
      this.order(key, graceMs, cause),
    );
    this.machine.worker = this;
  }

  get isOpen() {
    return !this.closed;
  }

  room() {
    return this.monitor.room;
  }

  refreshRoom() {
    if (!this.closed) this.monitor.refreshRoom();
    return this.room();
  }

  adopt() {
    const claims = [...this.machine.claims.values()];
    for (const claim of claims) this.follow(claim);
    return claims.map(({ id, note, startedAt }) => ({ id, note, startedAt }));
  }

  start(launch: Launch) {
    const key = attemptKey(launch.id);
    if (this.known.has(key) || this.closed) return;
    this.known.add(key);
    this.unclaimed.add(key);
    const begin = () => {
      if (!this.unclaimed.has(key)) return;
      if (this.monitor.mustWait(launch)) return this.soon(begin, 100);
      this.unclaimed.delete(key);
      this.follow(this.machine.claims.get(key) ?? this.machine.launch(launch));
    };
    this.soon(begin);
  }

  stop(id: AttemptId, graceMs = 0) {
    const stopped = { kind: "stopped" } as const;
    if (this.machine.claims.has(attemptKey(id))) {
      this.order(attemptKey(id), graceMs, null);
    } else if (this.unclaimed.delete(attemptKey(id))) {
      const report = unfinishedReport({ id, startedAt: Date.now() }, stopped, Date.now());
      this.world.stoppedUnclaimed.add(attemptKey(id));
      this.soon(() => this.listener.ended(report));
    }
  }

  setFrozen(id: AttemptId, isFrozen: boolean) {
    this.monitor.setFrozen(attemptKey(id), isFrozen);
  }

  forget(id: AttemptId) {
    const key = attemptKey(id);
    const claim = this.machine.claims.get(key);
    if (claim?.report === null || this.unclaimed.has(key)) return;
    this.known.delete(key);
    if (claim !== undefined) this.machine.remove(claim);
  }

  async close() {
    this.closed = true;
    this.monitor.close();
  }

  report({ id, report, execution }: Claim) {
    const key = attemptKey(id);
    if (report === null || !this.known.has(key)) return;
    this.soon(() => {
      const attempt = this.watched.get(key);
      this.watched.delete(key);
      if (attempt) this.monitor.remove(attempt, null);
      const log = attempt?.pauseLog ?? (execution && PauseLog.from(execution.file));
      log?.correctTotal(execution!.pausedMs);
      this.listener.ended({ ...structuredClone(report), pauses: log?.read() });
    });
  }

  roomChanged() {
    this.soon(() => this.refreshRoom());
  }

  private follow(claim: Claim) {
    const key = attemptKey(claim.id);
    this.known.add(key);
    if (claim.report !== null) return this.report(claim);
    if (this.watched.has(key)) return;
    const { file, pid } = claim.execution!;
    const attempt = {
      ...adoptedAttempt(claim.id, key, { ...file, terms: { ...file.terms } }),
      keeperPid: pid + 1,
    };
    if (attempt.pauseLog?.isPaused) this.world.tally("adopted pause", key);
    this.watched.set(key, attempt);
    this.monitor.add(attempt);
  }

  private order(key: string, graceMs: number | null, cause: MemoryKill | null) {
    const attempt = this.watched.get(key);
    const execution = this.machine.claims.get(key)?.execution;
    if (attempt === undefined || this.closed) return;
    if (cause !== null) this.world.note(`${key} is killed: ${cause}, with ${this.machine.uses}`);
    const order = { graceMs: graceMs ?? attempt.terms.graceMs, cause, peakBytes: null };
    attempt.order = mergeOrders(attempt.order, order);
    if (execution?.report === null) execution.orderStop(attempt.order);
    this.monitor.pauser.drop(attempt);
  }

  private soon(action: () => void, ms = 1) {
    this.world.clock.after(ms, this.process, () => this.closed || action());
  }
}
