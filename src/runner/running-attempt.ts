import { attemptKey, type AttemptId } from "../core/scheduler/attempt.js";
import type { Claim, StopOrder, Terms } from "./keepers/claim.js";
import { Meter } from "./measure/meter.js";
import { PauseLog } from "./pause-log.js";

/** An attempt from its start or adoption until its report. */
export interface RunningAttempt {
  readonly id: AttemptId;
  readonly key: string;
  readonly claimPath: string;
  readonly terms: Terms;
  readonly startedAt: number;
  readonly meter: Meter;
  /** Null while no keeper has it. */
  keeperPid: number | null;
  /** Its command's. It is read from the claim with the first samples. */
  pid?: number;
  order: StopOrder | null;
  /** Null until it has been paused. */
  pauseLog: PauseLog | null;
  /** Its cgroup's limit as this worker last set it; null for none or unknown. */
  cgroupLimitBytes: number | null;
  /** Whether another attempt was running when it was last looked at. */
  hadCompany: boolean;
  /** The GPUs that it was seen to use without a grant, each with the run that had it, if any. */
  readonly ungrantedGpus: Map<string, number | null>;
}

export function newAttempt(id: AttemptId, claimPath: string, terms: Terms): RunningAttempt {
  return {
    id,
    key: attemptKey(id),
    claimPath,
    terms,
    startedAt: Date.now(),
    meter: new Meter(performance.now(), false),
    keeperPid: null,
    order: null,
    pauseLog: null,
    cgroupLimitBytes: null,
    hadCompany: false,
    ungrantedGpus: new Map(),
  };
}

export function adoptedAttempt(id: AttemptId, claimPath: string, claim: Claim): RunningAttempt {
  return {
    ...newAttempt(id, claimPath, claim.terms),
    startedAt: claim.startedAt,
    meter: new Meter(performance.now(), true),
    order: claim.order,
    pauseLog: PauseLog.from(claim),
    // Nobody saw whether it ran alone, and it gets the benefit of the doubt.
    hadCompany: true,
  };
}
