/** Who may be paused, and what a pause must not count towards. */
import type { Job } from "../../src/core/scheduler/run.js";
import { insist } from "./broken.js";
import type { Execution } from "./execution.js";
import type { User } from "./user.js";
import type { World } from "./world.js";

export class PauseChecks {
  /** The attempts that have been paused and have no stored result, each with its job in a server. */
  private readonly paused = new Map<Execution, { server: unknown; job: Job | undefined }>();

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {}

  check() {
    const { machines, server, database } = this.world;
    for (const { executions } of machines) {
      for (const one of executions) {
        if (one.file.pauseOrder === null) continue;
        this.checkPausable(one);
        const job = server?.term.context.engine.state.running.get(one.launch.id.run)?.run.job;
        this.paused.set(one, { server, job });
      }
    }
    for (const [one, known] of this.paused) {
      const attempt = database.stored.attempts.get(one.key);
      if (!attempt?.outcome) continue;
      this.paused.delete(one);
      // These two can be stored without a word from the worker.
      if (/lost|cancelled/.test(attempt.outcome)) continue;
      this.checkTime(one, attempt, known.server === server ? known.job : undefined);
    }
  }

  private checkPausable({ key, script }: Execution) {
    const { memory, strict, sizing, pause } = this.user.submissions[script.tag]!.options!;
    const isDeclared = memory !== undefined && !memory.includes("-");
    const isPausable = !isDeclared && !strict && sizing !== "percentile" && pause !== false;
    insist("pausing", isPausable, () => `${key} is paused, and must never be`);
  }

  private checkTime(execution: Execution, { outcome, pauses_json }, job: Job | undefined) {
    const { key, launch, report, pausedMs, unpausedMs } = execution;
    const storedMs = JSON.parse(pauses_json ?? "{}").totalMs;
    insist("pausing", storedMs === pausedMs, () => `${key} stood ${pausedMs} ms, not ${storedMs}`);
    const isEarly = outcome === "timed_out" && unpausedMs < launch.timeoutMs!;
    insist("pausing", !isEarly, () => `${key} timed out after only ${unpausedMs} ms`);
    if (outcome !== "succeeded" || job === undefined) return;
    // By its machine's clock, which may have jumped.
    const ranMs = Math.max(0, report!.endedAt - report!.startedAt - pausedMs);
    const has = (ms: number) => job.history.timings.some(({ runtimeMs }) => runtimeMs === ms);
    const isSound = has(ranMs) || !has(ranMs + pausedMs);
    insist("pausing", isSound, () => `the job of ${key} has learned its pauses as runtime`);
  }
}
