import type { Run } from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import { kindFor, kindOf } from "../../core/scheduler/worker-kind.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import type { Context } from "../context.js";

export type ExecutorParts = Pick<
  Context,
  "home" | "homeId" | "address" | "settings" | "log" | "engine" | "tokens"
>;

/** Why a run waits, where only the executor knows. */
export interface ExecutorWait {
  text: string;
  facts: { kind: "slurm" | "pilot" } & Record<string, unknown>;
}

/** Brings in the workers that have their own queue, and is the engine's link to each. */
export interface Executor {
  /** Within a step: takes up the jobs of an earlier server. */
  resume(): void;
  /** The settings with their worker known, and with the choices that lead there. */
  place(settings: Settings, env: Record<string, string> | undefined): Promise<Settings>;
  /** Throws a refusal if its own queue would refuse a run with these settings, once placed. */
  tryOut(settings: Settings, env: Record<string, string> | undefined): Promise<void>;
  explain(run: Run): ExecutorWait | null;
  /** Whether a silent worker is a job of its own that is suspended, or has yet to be asked about. */
  maySleep(worker: WorkerState): boolean;
  committed(runs: Run[]): void;
  /** Jobs go on, for the next server to take up. */
  close(): Promise<void>;
}

export type LoadExecutor = () => Promise<new (parts: ExecutorParts) => Executor>;

/** Loads the executor on first use, so that a server which never needs it pays nothing. */
export class LazyExecutor {
  private executor: Executor | null = null;
  private closed = false;

  constructor(
    private readonly parts: ExecutorParts,
    private readonly loadClass: LoadExecutor,
  ) {}

  /** It must follow recovery, and precede any dispatch. */
  async resume(): Promise<void> {
    const { engine } = this.parts;
    if (![...engine.state.workers.values()].some(({ room }) => kindOf(room).ownQueue)) return;
    const executor = await this.load();
    await engine.step(() => executor.resume());
  }

  async place(settings: Settings, env: Record<string, string> | undefined): Promise<Settings> {
    return kindFor(settings).ownQueue ? (await this.load()).place(settings, env) : settings;
  }

  async tryOut(settings: Settings, env: Record<string, string> | undefined): Promise<void> {
    if (kindFor(settings).ownQueue) await (await this.load()).tryOut(settings, env);
  }

  explain(run: Run): ExecutorWait | null {
    return this.executor?.explain(run) ?? null;
  }

  maySleep(worker: WorkerState): boolean {
    return this.executor?.maySleep(worker) ?? false;
  }

  committed(runs: Run[]): void {
    this.executor?.committed(runs);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.executor?.close();
  }

  private async load(): Promise<Executor> {
    const Loaded = await this.loadClass();
    this.executor ??= new Loaded(this.parts);
    if (this.closed) await this.executor.close();
    return this.executor;
  }
}
