/** Runs attempts as Slurm jobs. To the engine it is the link to every partition. */
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { clamp } from "../../core/clamp.js";
import { assert } from "../../core/errors.js";
import { requiredLabels } from "../../core/queues/labels.js";
import { attemptKey, type AttemptId, type Partition } from "../../core/scheduler/attempt.js";
import { amounts } from "../../core/scheduler/describe.js";
import { workerJoined } from "../../core/scheduler/fleet.js";
import { maxTimeFor } from "../../core/scheduler/job-limits.js";
import { nodesFor } from "../../core/scheduler/partition.js";
import { declaredNeed, most } from "../../core/scheduler/resources.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import type { Choice, Settings, SlurmRequest } from "../../core/scheduler/settings.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import type { SignalOrder } from "../../core/signals.js";
import { formatDuration, formatMib } from "../../core/units.js";
import { loseAttempts } from "../../server/engine/unreported.js";
import type { Executor, ExecutorParts, ExecutorWait } from "../../server/launch/executor.js";
import type { WorkerLink } from "../../server/launch/worker-link.js";
import { blamed, Refusal } from "../../server/refusal.js";
import { namesIn } from "../../system/files.js";
import { orNull } from "../../system/system-error.js";
import { chargedTo } from "../account-limits.js";
import { ORDER_KINDS, slurmFolder } from "../attempt-files.js";
import { checkCluster } from "../environment.js";
import { withinOneNode } from "../job-shape.js";
import { PASSED_SIGNALS } from "../job-terms.js";
import { jobSurroundings } from "../propagated-limits.js";
import { checkFlags } from "../sbatch.js";
import { SlurmAttempt } from "./attempt.js";
import { describeWait } from "./describe.js";
import { ordersFor, submitterEnvironment } from "./orders.js";
import { Partitions } from "./partitions.js";
import { pilotPool } from "./pilot-orders.js";
import { Pilots } from "./pilots.js";
import { Site, siteKey } from "./site.js";
import { Trials } from "./trial.js";

/** The folder is listed a tenth of the time since the last news later, within these bounds. */
const TICK_MS = { least: 100, most: 2000, quietShare: 0.1 };
const ATTEMPT_FILE = /^(\d+\.\d+-\w+)\./;

export class SlurmExecutor implements Executor, WorkerLink {
  readonly startsAhead = false;
  /** By attempt key, until the result is durable. */
  private readonly attempts = new Map<string, SlurmAttempt>();
  private readonly sites = new Map<string, Site>();
  private readonly partitions: Partitions;
  private readonly pilots: Pilots;
  private readonly trials: Trials;
  private timer: { handle: NodeJS.Timeout; atMs: number } | null = null;
  private newsAtMs = 0;
  private closed = false;

  constructor(private readonly parts: ExecutorParts) {
    mkdirSync(slurmFolder(parts.home), { recursive: true, mode: 0o700 });
    this.partitions = new Partitions(parts);
    this.trials = new Trials(parts, ({ env }, id) => {
      this.siteOf(env).cancel(id);
      this.stir();
    });
    this.pilots = new Pilots(parts, (env) => this.siteOf(env));
  }

  resume(): void {
    const { engine, homeId, settings } = this.parts;
    for (const worker of [...engine.state.workers.values()]) {
      if (worker.room.partition === undefined) continue;
      if (settings.launcher === "node") worker.room.partition.runsKeeper = false;
      if (worker.identity.home !== homeId) {
        loseAttempts(this.parts, worker, "its Slurm job reports to another home");
        worker.identity = { ...worker.identity, home: homeId };
      }
      engine.links.set(worker.name, this);
      workerJoined(engine.state, worker);
      for (const { run, attempt } of worker.running.values()) {
        this.start(run, attempt);
        if (run.stage.kind === "cancelling") this.stop(attempt.id, run.spec.settings.graceMs);
      }
    }
    this.pilots.resume();
    this.stir();
  }

  async place(asked: Settings, given: Record<string, string> | undefined): Promise<Settings> {
    const { engine, address } = this.parts;
    const { slurm: request } = asked;
    assert(request, "the settings are for Slurm");
    checkRequest(request, address);
    const env = submitterEnvironment(given);
    const { facts, limitsFor } = await this.partitions.find(
      env,
      request.partition ?? env.SBATCH_PARTITION ?? null,
    );
    blamed("--executor slurm", () => checkCluster(env, facts.identity.cluster ?? null));
    assert(facts.room.partition, `${facts.name} is a partition`);
    const settings = withinOneNode(asked, facts.room.partition);
    const limits = limitsFor(chargedTo(request, env));
    const slurm = { ...request, partition: facts.identity.partition, limits };
    checkFits({ ...settings, slurm }, slurm.partition, facts.room.partition);
    await engine.step(() => {
      engine.links.set(facts.name, this);
      if (engine.state.workers.get(facts.name)?.room !== facts.room)
        workerJoined(engine.state, facts);
    });
    const choices: Settings["choices"] = [choiceOfPool(facts.name)];
    if (slurm.pilots > 0) choices.push(choiceOfPool(pilotPool(slurm, env, settings)));
    const withheld = facts.identity.withheld?.split(",") ?? [];
    const surroundings = settings.surroundings && jobSurroundings(settings.surroundings, withheld);
    return { ...settings, slurm, choices, surroundings };
  }

  async tryOut(settings: Settings, env: Record<string, string> | undefined): Promise<void> {
    const [partition] = this.parts.engine.state.queues.workersWith(settings.choices[0].labels);
    const words = partition ? await this.trials.refusalOf(settings, env, partition) : null;
    if (words !== null) throw new Refusal("refused", words);
  }

  start(run: Run, attempt: Attempt): void {
    const { engine } = this.parts;
    const key = attemptKey(attempt.id);
    const partition = engine.state.workers.get(attempt.worker)?.room.partition;
    if (this.closed || this.attempts.has(key) || attempt.result !== null || !partition) return;
    const orders = ordersFor(this.parts, run, attempt, partition);
    orders.notice = this.pilots.noticeFor(run);
    const tracked = new SlurmAttempt(run, attempt, orders, this.siteOf(orders.job.env), engine);
    this.attempts.set(key, tracked);
    tracked.site.add(tracked.job);
    this.stir();
  }

  stop(id: AttemptId, graceMs: number): void {
    this.attempts.get(attemptKey(id))?.stop(graceMs);
    this.stir();
  }

  signal(id: AttemptId, order: SignalOrder): string | null {
    const tracked = this.attempts.get(attemptKey(id));
    if (!tracked?.job.id) return "its Slurm job has not begun";
    if (order.to !== "steps" && !PASSED_SIGNALS.includes(order.signal)) {
      return `inside a Slurm job, snug cannot pass ${order.signal} on to the script`;
    }
    tracked.site.send(tracked.job.id, order);
    return null;
  }

  forget(id: AttemptId): void {
    const tracked = this.attempts.get(attemptKey(id));
    if (tracked?.turnedToNode) this.partitions.noteKeeperFailed(tracked.attempt.worker);
    tracked?.orders.files.remove();
    this.attempts.delete(attemptKey(id));
  }

  explain(run: Run): ExecutorWait | null {
    const tracked = this.attempts.get(attemptKey({ run: run.id, number: run.attempts.length }));
    if (tracked === undefined || tracked.ended) return this.pilots.explain(run);
    tracked.site.hurry();
    const { text, facts } = describeWait(tracked.job, tracked.row, tracked.site);
    return { text: [text, tracked.orders.notice].filter(Boolean).join("; "), facts };
  }

  maySleep(worker: WorkerState): boolean {
    return this.pilots.maySleep(worker);
  }

  /** Runs may have come that need pilots. */
  committed(runs: Run[]): void {
    this.pilots.committed(runs);
    this.tickWithin(TICK_MS.least);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer?.handle);
    await this.pilots.close();
    await Promise.all([...this.sites.values()].map((site) => site.close()));
  }

  private siteOf(env: NodeJS.ProcessEnv): Site {
    const site = this.sites.get(siteKey(env)) ?? new Site(env, this.parts.log);
    this.sites.set(siteKey(env), site);
    return site;
  }

  private stir(): void {
    this.newsAtMs = performance.now();
    this.tickWithin(TICK_MS.least);
  }

  private tickWithin(delayMs: number): void {
    const atMs = performance.now() + delayMs;
    if (this.closed || (this.timer?.atMs ?? Infinity) <= atMs) return;
    clearTimeout(this.timer?.handle);
    const handle = setTimeout(() => this.parts.engine.post(() => this.tick()), delayMs);
    this.timer = { handle, atMs };
  }

  private tick(): void {
    this.timer = null;
    if (this.closed) return;
    this.readFolder();
    const hasPilots = this.pilots.tick();
    for (const site of this.sites.values()) site.tick();
    if (!hasPilots && [...this.sites.values()].every((site) => site.isIdle)) return;
    const quietMs = (performance.now() - this.newsAtMs) * TICK_MS.quietShare;
    this.tickWithin(clamp(quietMs, TICK_MS.least, TICK_MS.most));
  }

  private readFolder(): void {
    const folder = slurmFolder(this.parts.home);
    const listed = new Set(namesIn(folder));
    const tokens = new Set<string>();
    for (const tracked of this.attempts.values()) {
      tokens.add(tracked.orders.files.token);
      if (!tracked.ended && tracked.look(listed)) this.newsAtMs = performance.now();
    }
    // A crash leaves these, and so does a duplicate that starts after its attempt has ended.
    const leftOver = [...listed].filter((name) => {
      const token = ATTEMPT_FILE.exec(name)?.[1];
      return token !== undefined && !tokens.has(token);
    });
    const isLaunch = (name: string): number =>
      Number(ORDER_KINDS.some((kind) => name.endsWith(`.${kind}`)));
    for (const name of leftOver.sort((a, b) => isLaunch(b) - isLaunch(a))) {
      orNull(() => rmSync(join(folder, name), { recursive: true, force: true }));
    }
  }
}

function checkRequest(request: SlurmRequest, address: string | null): void {
  const shaping = request.shape?.flags.filter((flag) => !flag.startsWith("--cpus-per-")) ?? [];
  blamed("sbatch's flags", () => checkFlags([...request.flags, ...shaping]));
  if (request.pilots === 0 || address !== null) return;
  throw new Refusal(
    "refused",
    "--pilots: they need a route to the server; stop it, and start it with --listen HOST:PORT",
  );
}

function checkFits(settings: Settings, name: string, partition: Partition): void {
  const never = (cause: string): Refusal =>
    new Refusal("refused", `this run could never start: ${cause}`);
  if (nodesFor(partition, settings).length === 0) {
    const need = amounts(declaredNeed(settings));
    const has = amounts(partition.nodes.reduce(most));
    const { maxMibPerCpu: perCpuMib } = partition;
    const rule = perCpuMib ? `, at ${formatMib(perCpuMib)} for each CPU (MaxMemPerCPU)` : "";
    throw never(`it needs ${need} on one node, and those of ${name} have at most ${has}${rule}`);
  }
  const { timeoutMs } = settings;
  const { maxTimeMs } = partition;
  // A QOS may lift the partition's limit.
  const isTooLong = (limitMs: number | null): boolean => (timeoutMs ?? 0) > (limitMs ?? Infinity);
  if (
    timeoutMs &&
    maxTimeMs &&
    isTooLong(maxTimeMs) &&
    isTooLong(maxTimeFor(partition, settings))
  ) {
    const limit = `${name} allows ${formatDuration(maxTimeMs)}`;
    throw never(`its --timeout is ${formatDuration(timeoutMs)}, and ${limit}`);
  }
}

function choiceOfPool(pool: string): Choice {
  return { labels: requiredLabels([`pool=${pool}`]), afterMs: 0 };
}
