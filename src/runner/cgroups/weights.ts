/**
 * Applies CPU weights where version 1 keeps them in a hierarchy of their own. A second cgroup would
 * slow every start, so only attempts that last get one.
 */
import type { RunningAttempt } from "../running-attempt.js";
import { applyWeight, separateWeightPath, weightOf } from "./attempt-cgroup.js";
import { removeIfEmpty } from "./files.js";

const WORTH_WEIGHING_MS = 200;

export class LateWeights {
  private readonly states = new WeakMap<RunningAttempt, "moving" | "check_again" | "done">();

  sampled(attempt: RunningAttempt): void {
    const { cgroup } = attempt.terms;
    const path = cgroup && separateWeightPath(cgroup);
    const state = this.states.get(attempt);
    const pids = attempt.meter.members.map((member) => member.pid);
    if (path === null || state === "moving" || state === "done" || pids.length === 0) return;
    if (Date.now() - attempt.startedAt < WORTH_WEIGHING_MS) return;
    this.states.set(attempt, "moving");
    void applyWeight(path, weightOf(attempt.terms), pids).then((moved) => {
      this.states.set(attempt, moved ? "check_again" : "done");
    });
  }

  /** The keeper removes the cgroup, unless it was made just as the attempt ended. */
  ended(attempt: RunningAttempt): void {
    const path = attempt.terms.cgroup && separateWeightPath(attempt.terms.cgroup);
    if (path !== null && this.states.has(attempt)) removeIfEmpty(path);
  }
}
