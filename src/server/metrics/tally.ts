import { runtimeMsOf, type Attempt } from "../../core/scheduler/run.js";
import { noEnds, type Outcome } from "../../core/states.js";
import { MIB } from "../../core/units.js";
import type { Commit } from "../engine/engine.js";

/** Counts of what this term has committed. They are plain numbers, as every run passes here. */
export class Tally {
  submitted = 0;
  readonly runsEnded = noEnds();
  readonly attemptsEnded: Record<Outcome, number> = {
    succeeded: 0,
    failed: 0,
    out_of_memory: 0,
    timed_out: 0,
    cancelled: 0,
    lost: 0,
  };
  attemptSeconds = 0;
  pauses = 0;
  pausedSeconds = 0;
  /** These two cover the same attempts: those whose peak was measured. */
  grantedByteSeconds = 0;
  peakByteSeconds = 0;

  committed({ submitted, ended, attempts }: Commit): void {
    this.submitted += submitted;
    for (const { stage } of ended) {
      if (stage.kind === "ended") this.runsEnded[stage.state] += 1;
    }
    for (const attempt of attempts) this.countAttempt(attempt);
  }

  private countAttempt(attempt: Attempt): void {
    const { result, grant } = attempt;
    if (result === null) return;
    this.attemptsEnded[result.outcome] += 1;
    if (result.outcome === "lost") return;
    const seconds = runtimeMsOf(attempt, result) / 1000;
    this.attemptSeconds += seconds;
    this.pauses += result.pauses?.count ?? 0;
    this.pausedSeconds += (result.pauses?.totalMs ?? 0) / 1000;
    if (result.usage.peakMemoryBytes === null) return;
    this.grantedByteSeconds += (result.grownToMib ?? grant.memoryMib) * MIB * seconds;
    this.peakByteSeconds += result.usage.peakMemoryBytes * seconds;
  }
}
