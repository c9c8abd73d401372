/** Keeps as many pilots in Slurm as the waiting runs call for, and dismisses the idle ones. */
import { randomBytes } from "node:crypto";
import { drainWorker, removeWorker } from "../../core/scheduler/fleet.js";
import { changeChoice } from "../../core/scheduler/lifecycle.js";
import { OWN_JOB } from "../../core/scheduler/partition.js";
import { declaredNeed } from "../../core/scheduler/resources.js";
import { labelsOf, type Run } from "../../core/scheduler/run.js";
import { largestFor, type WorkQueue } from "../../core/scheduler/state.js";
import { leavesAt, stayMs } from "../../core/scheduler/time-limit.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import { loseWorker } from "../../server/engine/unreported.js";
import type { ExecutorParts, ExecutorWait } from "../../server/launch/executor.js";
import { orNull } from "../../system/system-error.js";
import { describeWait } from "./describe.js";
import { pilotFailure } from "./pilot-failure.js";
import { pilotPoolOf, pilotRecord } from "./pilot-orders.js";
import { pilotHolds, planPilots, type PilotPlan } from "./pilot-plan.js";
import { Pilot, storedPilots } from "./pilot.js";
import type { Site } from "./site.js";

/** After a pilot has been of no use, its pool's runs get jobs of their own for this long. */
const DISTRUST_MS = 10 * 60_000;

export class Pilots {
  private readonly all = new Map<string, Pilot>();
  /** The pools for which a pilot's token is being made. */
  private readonly starting = new Set<string>();
  /** The latest in each pool. */
  private readonly failures = new Map<string, { atMs: number; cause: string }>();
  private closed = false;

  constructor(
    private readonly parts: ExecutorParts,
    private readonly siteOf: (env: NodeJS.ProcessEnv) => Site,
  ) {}

  /** Within a step. */
  resume(): void {
    const { home, address } = this.parts;
    for (const record of storedPilots(home)) {
      // One that is still pending reads its file when it starts, and the port may be another now.
      record.server = address ?? record.server;
      const pilot = new Pilot(home, record, this.siteOf(record.job.env), "unsure");
      orNull(() => pilot.prepare());
      this.all.set(record.name, pilot);
    }
  }

  /** A run may come and go between two ticks. */
  committed(runs: Run[]): void {
    for (const run of this.all.size === 0 ? [] : runs) {
      this.all.get(run.attempts.at(-1)?.worker ?? "")?.seenWorking();
    }
  }

  /** Within a step. Says whether there is anything to come back for. */
  tick(): boolean {
    const { state, meta } = this.parts.engine;
    const wanted = new Map<string, WorkQueue>();
    for (const queue of [...state.queues.all()]) {
      const pool = pilotPoolOf(queue.labels);
      if (pool === null || meta.paused || !state.lanes.hasLanes(queue.id)) continue;
      wanted.set(pool, queue);
      this.supply(pool, queue);
    }
    for (const pilot of this.all.values()) this.review(pilot, wanted.get(pilot.record.pool));
    this.removeStrays();
    return wanted.size + this.all.size > 0;
  }

  maySleep({ name, awaySince }: WorkerState): boolean {
    return this.all.get(name)?.maySleep(awaySince ?? Date.now()) ?? false;
  }

  /** Null once a pilot has joined, since the scheduler then knows best. */
  explain(run: Run): ExecutorWait | null {
    const pool = pilotPoolOf(labelsOf(run));
    const pilots = this.inPool(pool);
    const [first] = pilots;
    if (pool === null || pilots.some((pilot) => pilot.hasJoined)) return null;
    if (first === undefined)
      return { text: "a pilot is being submitted", facts: { kind: "pilot" } };
    first.site.hurry();
    const { text, facts } = describeWait(first.job, first.row, first.site);
    const route = first.row?.state === "RUNNING" ? `; it must reach ${first.record.server}` : "";
    return { text: `for a pilot: ${text}${route}`, facts: { ...facts, kind: "pilot" } };
  }

  /** Why a run that asked for pilots gets a job of its own, if a pilot's failure is the cause. */
  noticeFor({ spec }: Run): string | undefined {
    const [pool] = spec.settings.choices.flatMap(({ labels }) => pilotPoolOf(labels) ?? []);
    const cause = pool === undefined ? null : this.recentFailure(pool);
    return cause === null ? undefined : `runs get jobs of their own for now, as a pilot ${cause}`;
  }

  /** Pilots that nothing waits for would only hold their nodes. The others serve the next server. */
  async close(): Promise<void> {
    this.closed = true;
    const { state } = this.parts.engine;
    const queues = [...state.queues.all()].filter((queue) => state.lanes.hasLanes(queue.id));
    const wanted = new Set(queues.map((queue) => pilotPoolOf(queue.labels)));
    for (const [name, pilot] of this.all) {
      if (state.workers.get(name)?.running.size || wanted.has(pilot.record.pool)) continue;
      this.all.delete(name);
      pilot.remove({ cancel: true });
      await this.revoke(pilot);
    }
  }

  private inPool(pool: string | null): Pilot[] {
    return [...this.all.values()].filter((pilot) => pilot.record.pool === pool && !pilot.dismissed);
  }

  private recentFailure(pool: string): string | null {
    const failure = this.failures.get(pool);
    return failure && performance.now() - failure.atMs < DISTRUST_MS ? failure.cause : null;
  }

  private supply(pool: string, queue: WorkQueue): void {
    const { state } = this.parts.engine;
    const lanes = [...state.lanes.heads([queue])].flatMap((run) => state.lanes.laneOf(run) ?? []);
    const waiting = lanes.reduce((sum, lane) => sum + lane.window.length, 0);
    const busy = [...queue.workers].reduce((sum, worker) => sum + worker.running.size, 0);
    const failed = this.recentFailure(pool) !== null;
    const serving = this.inPool(pool);
    const hopeless = this.parts.address === null || (failed && serving.length === 0);

    for (const { window } of lanes) {
      const [run] = window;
      if (run === undefined) continue;
      const plan = hopeless ? null : this.planFor(run, waiting + busy);
      if (plan === null) for (const one of [...window]) changeChoice(state, one, OWN_JOB);
      else if (!failed && this.needsMore(run, plan, serving)) void this.add(pool, run, plan);
    }
  }

  /** Null for a run that no pilot could hold. */
  private planFor(run: Run, runs: number): PilotPlan | null {
    const largest = largestFor(this.parts.engine.state, { ...run, choice: OWN_JOB });
    const partition = largest?.memory.room.partition;
    return partition ? planPilots(run, runs, partition) : null;
  }

  private needsMore(run: Run, plan: PilotPlan, serving: Pilot[]): boolean {
    const able = serving.filter((pilot) => this.canTake(pilot, run));
    return able.length < plan.count && serving.length < (run.spec.settings.slurm?.pilots ?? 0);
  }

  private canTake({ record }: Pilot, run: Run): boolean {
    const worker = this.parts.engine.state.workers.get(record.name);
    const leftMs = worker ? (leavesAt(worker.labels) ?? Infinity) - Date.now() : record.stayMs;
    return pilotHolds(record.job.size, declaredNeed(run.spec.settings)) && stayMs(run) < leftMs;
  }

  private async add(pool: string, run: Run, plan: PilotPlan): Promise<void> {
    const { home, tokens, log } = this.parts;
    if (this.starting.has(pool)) return;
    this.starting.add(pool);
    const name = `pilot-${randomBytes(4).toString("hex")}`;
    try {
      const { token } = await tokens.create({ role: "worker", name });
      const record = pilotRecord(this.parts, run, plan, { name, token });
      if (!this.closed)
        this.all.set(name, new Pilot(home, record, this.siteOf(record.job.env), "unsent"));
    } catch (err) {
      log.warn({ err }, "pilot not started");
    } finally {
      this.starting.delete(pool);
    }
  }

  private review(pilot: Pilot, waiting: WorkQueue | undefined): void {
    const { engine, log } = this.parts;
    const { name, pool } = pilot.record;
    const worker = engine.state.workers.get(name);
    if (worker !== undefined) pilot.seenAs(worker);
    const isSpare = pilot.hasJoined ? pilot.isIdle : waiting === undefined;
    if (!pilot.dismissed && (isSpare || pilot.gone !== null)) {
      const cause = pilotFailure(engine.state, pilot, waiting);
      if (cause !== null) {
        log.warn({ pilot: name, cause }, "pilot of no use; runs get their own jobs");
        this.failures.set(pool, { atMs: performance.now(), cause });
      }
      this.dismiss(pilot);
    }
    const isThere = worker?.awaySince === null && pilot.gone === null;
    if (pilot.dismissed && !isThere) this.forget(pilot);
  }

  private forget(pilot: Pilot): void {
    const { name } = pilot.record;
    const worker = this.parts.engine.state.workers.get(name);
    const how = `has left: ${pilot.gone ?? "it was dismissed"}`;
    if (worker !== undefined) loseWorker(this.parts, worker, how);
    // One that has joined leaves by itself, so that Slurm records no cancel.
    pilot.remove({ cancel: !pilot.hasJoined && pilot.gone === null });
    this.all.delete(name);
  }

  /** A worker can outlast its pilot: over a restart, or by joining just as it is withdrawn. */
  private removeStrays(): void {
    const { state } = this.parts.engine;
    for (const worker of [...state.workers.values()]) {
      const hasLeft = worker.awaySince !== null && worker.running.size === 0;
      if (hasLeft && pilotPoolOf(worker.labels) !== null && !this.all.has(worker.name))
        removeWorker(state, worker, Date.now());
    }
  }

  /** It takes no more runs from this step on, and leaves when its token is refused. */
  private dismiss(pilot: Pilot): void {
    const { state } = this.parts.engine;
    const worker = state.workers.get(pilot.record.name);
    pilot.dismissed = true;
    if (worker !== undefined) drainWorker(state, worker);
    void this.revoke(pilot);
  }

  private async revoke({ record }: Pilot): Promise<void> {
    const { tokens, log } = this.parts;
    await tokens.revoke(record.token).catch((err: unknown) => log.warn({ err }, "token kept"));
  }
}
