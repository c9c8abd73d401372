import { attemptKey, unfinishedReport, type AttemptId } from "../../src/core/scheduler/attempt.js";
import type { Launch, RunnerListener } from "../../src/runner/launch.js";
import type { Claim, Machine } from "./machine.js";
import { stage } from "./stage.js";

/** Keeps the contract of the real `Runner`, on a simulated machine. */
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
  private closed = false;

  static async open(_options: unknown, listener: RunnerListener) {
    return new FakeRunner(listener);
  }

  constructor(private readonly listener: RunnerListener) {
    this.machine.worker = this;
  }

  room() {
    const { capacity, outside, places } = this.machine;
    return { capacity, outside, places, usualOutsideMemoryMib: 0, pause: null };
  }

  refreshRoom() {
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
    this.soon(() => {
      if (!this.unclaimed.delete(key)) return;
      const claim = this.machine.claims.get(key);
      if (claim === undefined) this.machine.launch(launch);
      else this.follow(claim);
    });
  }

  stop(id: AttemptId, graceMs = 0) {
    const { clock, random } = this.world;
    const stopped = { kind: "stopped" } as const;
    const claim = this.machine.claims.get(attemptKey(id));
    if (claim !== undefined) {
      const delayMs = random.between(0, Math.min(graceMs, 300));
      clock.after(delayMs, null, () => this.machine.end(claim, stopped));
    } else if (this.unclaimed.delete(attemptKey(id))) {
      const report = unfinishedReport({ id, startedAt: Date.now() }, stopped, Date.now());
      this.world.stoppedUnclaimed.add(attemptKey(id));
      this.soon(() => this.listener.ended(report));
    }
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
  }

  report({ id, report }: Claim) {
    if (report === null || !this.known.has(attemptKey(id))) return;
    this.soon(() => this.listener.ended(structuredClone(report)));
  }

  sample({ id, report }: Claim, memoryBytes: number) {
    if (report === null) this.soon(() => this.listener.sampled([{ id, memoryBytes }]));
  }

  roomChanged() {
    this.soon(() => this.listener.roomChanged(this.room()));
  }

  private follow(claim: Claim) {
    this.known.add(attemptKey(claim.id));
    this.report(claim);
  }

  private soon(action: () => void) {
    this.world.clock.after(1, this.process, () => this.closed || action());
  }
}
