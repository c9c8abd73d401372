import type { Run } from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import type { Context } from "../../server/context.js";
import type { SlurmExecutor } from "./executor.js";

export type SlurmParts = Pick<
  Context,
  "home" | "homeId" | "address" | "settings" | "log" | "engine" | "tokens"
>;

/** Why a run waits, where only the executor knows. */
export interface SlurmWait {
  text: string;
  facts: { kind: "slurm" | "pilot" } & Record<string, unknown>;
}

/** The server's only way to Slurm. It loads the executor on first use, so others pay nothing. */
export class SlurmGate {
  private executor: SlurmExecutor | null = null;
  private closed = false;

  constructor(private readonly parts: SlurmParts) {}

  /** Takes up the jobs of an earlier server. It must follow recovery, and precede any dispatch. */
  async resume(): Promise<void> {
    const { engine } = this.parts;
    if (![...engine.state.workers.values()].some((worker) => worker.room.partition)) return;
    const executor = await this.load();
    await engine.step(() => executor.resume());
  }

  /** The settings with their partition known, and with the choices that lead there. */
  async place(settings: Settings, env: Record<string, string> | undefined): Promise<Settings> {
    return settings.slurm ? (await this.load()).place(settings, settings.slurm, env) : settings;
  }

  explain(run: Run): SlurmWait | null {
    return this.executor?.explain(run) ?? null;
  }

  committed(runs: Run[]): void {
    this.executor?.committed(runs);
  }

  /** Jobs go on, for the next server to take up. */
  async close(): Promise<void> {
    this.closed = true;
    await this.executor?.close();
  }

  private async load(): Promise<SlurmExecutor> {
    const { SlurmExecutor } = await import("./executor.js");
    this.executor ??= new SlurmExecutor(this.parts);
    if (this.closed) await this.executor.close();
    return this.executor;
  }
}
