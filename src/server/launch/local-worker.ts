import { hostname } from "node:os";
import type { Logger } from "pino";
import type { ServerSettings } from "../../api/defaults.js";
import { workerLabels, type Labels } from "../../core/queues/labels.js";
import { lacking } from "../../core/queues/match.js";
import type { AttemptId, ScratchOrder } from "../../core/scheduler/attempt.js";
import { relabel, roomChanged } from "../../core/scheduler/fleet.js";
import { attemptEnded, attemptSampled } from "../../core/scheduler/lifecycle.js";
import type { Assignment, Attempt, Run } from "../../core/scheduler/run.js";
import { scratchAnswered } from "../../core/scheduler/scratch.js";
import type { Settings } from "../../core/scheduler/settings.js";
import type { LinedUp } from "../../core/scheduler/state.js";
import { linedUpBegan, linedUpReturned } from "../../core/scheduler/streak.js";
import type { WorkerFacts } from "../../core/scheduler/worker.js";
import type { SignalOrder } from "../../core/signals.js";
import { completeLaunch, ownEnvironment } from "../../runner/launch-order.js";
import type { Launch, RunnerListener } from "../../runner/launch.js";
import { Runner } from "../../runner/runner.js";
import { bootId } from "../../system/process-identity.js";
import type { Engine } from "../engine/engine.js";
import { launchOf } from "./order.js";
import type { WorkerLink } from "./worker-link.js";

/** The worker embedded in the server. */
export class LocalWorker implements WorkerLink {
  /** Another home could not read its claims, so with a shared database every start is committed. */
  readonly startsAhead: boolean;
  private labels: Labels;
  private readonly ownEnv = ownEnvironment(process.env, null);

  private constructor(
    readonly name: string,
    readonly runner: Runner,
    private readonly home: string,
    private readonly givenLabels: string[],
    private readonly homeId: string | null,
  ) {
    this.startsAhead = homeId === null;
    this.labels = this.currentLabels();
  }

  static async open(
    { home, settings, log }: { home: string; settings: ServerSettings; log: Logger },
    engine: Engine,
    homeId: string | null,
  ): Promise<LocalWorker> {
    const name = embeddedName(homeId);
    let local: LocalWorker | null = null;
    const gpusChanged = (): void => local?.gpusChanged(engine, log);
    const options = { home, ...settings, embedded: true };
    const runner = await Runner.open(options, { ...listener(name, engine), gpusChanged });
    local = new LocalWorker(name, runner, home, settings.labels, homeId);
    if (runner.gpuTrouble) log.warn(runner.gpuTrouble);
    engine.links.set(name, local);
    return local;
  }

  facts(): WorkerFacts {
    const { name, runner } = this;
    return {
      name,
      labels: this.labels,
      room: runner.room(),
      measuredBy: runner.measuredBy,
      launcher: runner.launcher,
      embedded: true,
      identity: { home: this.homeId, boot: bootId() },
    };
  }

  start(run: Run, attempt: Attempt, linedUp: LinedUp[] = []): void {
    const followers = linedUp.map(({ run, assignment }) =>
      this.launchOf(run, { id: { run: run.id, number: 1 }, ...assignment }),
    );
    this.runner.start(this.launchOf(run, attempt), followers);
  }

  get takesStreaks(): boolean {
    return this.startsAhead && this.runner.takesFollowers;
  }

  recall(): void {
    this.runner.recall();
  }

  /** What it would say of these runs' surroundings, if they may come to it and there is anything. */
  noticesFor({ surroundings, choices }: Settings): string[] | undefined {
    if (!choices.some(({ labels }) => lacking(this.labels, labels).length === 0)) return undefined;
    return this.runner.inheritance.settle(surroundings).notices;
  }

  stop(id: AttemptId, graceMs: number): void {
    this.runner.stop(id, graceMs);
  }

  setFrozen(id: AttemptId, isFrozen: boolean): void {
    this.runner.setFrozen(id, isFrozen);
  }

  signal(id: AttemptId, order: SignalOrder): null {
    this.runner.signal(id, order);
    return null;
  }

  forget(id: AttemptId): void {
    this.runner.forget(id);
  }

  askScratch(order: ScratchOrder): void {
    this.runner.scratch.ask(order);
  }

  withdrawScratch(ticket: number): void {
    this.runner.scratch.withdraw(ticket);
  }

  private launchOf(run: Run, attempt: Pick<Attempt, "id"> & Assignment): Launch {
    const order = launchOf(run, attempt, { submitterEnv: true });
    Object.assign(order.attemptEnv, { SNUG_HOME: this.home, SNUG_RUN_HOME: this.home });
    return completeLaunch(order, this.ownEnv);
  }

  private currentLabels(): Labels {
    return workerLabels(this.name, [...this.runner.labels, ...this.givenLabels]);
  }

  private gpusChanged(engine: Engine, log: Logger): void {
    const { runner } = this;
    if (runner.gpuTrouble) log.warn(runner.gpuTrouble);
    else log.info({ gpus: runner.room().capacity.gpus ?? 0 }, "nvidia-smi answered");
    this.labels = this.currentLabels();
    engine.post(() => {
      const own = engine.state.workers.get(this.name);
      if (own) relabel(engine.state, own, this.labels);
    });
  }
}

/** Servers that share a database may also share a host, with each other or with a worker. */
export function embeddedName(homeId: string | null): string {
  return homeId === null ? hostname() : `${hostname()}-${homeId}`;
}

function listener(name: string, engine: Engine): RunnerListener {
  const { state } = engine;
  return {
    ended: (report) => engine.post(() => attemptEnded(state, name, report)),
    began: ({ run }) => engine.post(() => linedUpBegan(state, run, Date.now())),
    returned: ({ run }) => engine.post(() => linedUpReturned(state, run)),
    sampled: (samples) =>
      engine.post(() => {
        for (const sample of samples) attemptSampled(state, sample, Date.now());
      }),
    scratchAnswered: (ticket, answer) =>
      engine.post(() => scratchAnswered(state, name, ticket, answer)),
    roomChanged: (room) =>
      engine.post(() => {
        const worker = state.workers.get(name);
        if (worker) roomChanged(state, worker, room);
      }),
  };
}
