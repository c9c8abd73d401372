/** Holds what is stored against what users were told, and against what really happened. */
import { attemptKey } from "../../src/core/scheduler/attempt.js";
import { BUDGETS } from "../../src/core/scheduler/conclude.js";
import { insist } from "./broken.js";
import type { Stored } from "./database.js";
import type { Execution } from "./execution.js";
import { LEASE_MS } from "./programs.js";
import type { User } from "./user.js";
import type { World } from "./world.js";

const OUTCOMES = { timed_out: "timed_out", out_of_memory: "out_of_memory", stopped: "cancelled" };

export function tagOf(run): number {
  return JSON.parse(JSON.parse(run.argv_json)[1]).tag;
}

export class RecordChecks {
  private before: Stored;
  private acknowledged = 0;
  /** When each attempt was first stored. */
  private readonly assignedAt = new Map<string, number>();
  private readonly runsOfTag = new Map<number, number[]>();

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {
    this.before = world.database.stored;
  }

  check() {
    const { stored } = this.world.database;
    const told = this.user.acknowledged.size + this.user.cancelled.size;
    if (stored === this.before && told === this.acknowledged) return;
    this.checkSubmissions(stored);
    for (const [key, attempt] of stored.attempts) {
      const earlier = this.before.attempts.get(key);
      if (earlier === undefined) this.checkCause(key, attempt, stored);
      if (earlier?.outcome) {
        const same = earlier.outcome === attempt.outcome && earlier.ended_at === attempt.ended_at;
        insist("promise 3", same, () => `${key} has had two results`);
      } else if (attempt.outcome !== null) {
        this.checkResult(key, attempt);
      }
    }
    this.before = stored;
    this.acknowledged = told;
  }

  private checkSubmissions({ runs, pruned }: Stored) {
    const { acknowledged, submissions, refusedTags, cancelled, retries } = this.user;
    for (const id of acknowledged.keys()) {
      insist("promise 1", runs.has(id), () => `run ${id} was acknowledged, and is not stored`);
    }
    for (const [id, run] of runs) {
      if (this.before.runs.has(id)) continue;
      const tag = tagOf(run);
      // A key is known for as long as one of its runs is.
      const earlier = this.runsOfTag.get(tag) ?? [];
      const ids = earlier.every((other) => pruned.has(other)) ? [id] : [...earlier, id];
      this.runsOfTag.set(tag, ids);
      insist("promise 1", !refusedTags.has(tag), () => `run ${id} was refused, and is stored`);
      const once = ids.length <= submissions[tag]!.commands.length;
      insist("promise 1", once, () => `run ${id} repeats a submission with the same key`);
    }
    for (const id of cancelled) {
      const { state, cancelling } = runs.get(id);
      const kept = retries.has(id) || cancelling || !/waiting|running/.test(state);
      insist("promise 1", kept, () => `the cancel of run ${id} was acknowledged; it is ${state}`);
    }
  }

  /** A later attempt needs a stored cause, within its budget. */
  private checkCause(key: string, { run_id, number }, { runs, attempts }: Stored) {
    this.assignedAt.set(key, this.world.clock.now);
    const earlier = Array.from({ length: number - 1 }, (_, index) =>
      attempts.get(`${run_id}.${index + 1}`),
    );
    const count = (...outcomes) => earlier.filter((one) => outcomes.includes(one?.outcome)).length;
    const faults = earlier.filter((one) => /cannot start a process/.test(one?.message)).length;
    const { retries = 0, rerun = true } = this.user.submissions[tagOf(runs.get(run_id))]!.options!;
    const byHand = this.user.retries.get(run_id) ?? 0;
    const within = (used: number, budget: number) => used <= budget * (byHand + 1) + byHand;
    const allowed =
      count("succeeded", null, undefined) === 0 &&
      within(count("cancelled"), 0) &&
      within(count("failed", "timed_out"), retries) &&
      within(count("lost") - faults, BUDGETS.lost) &&
      (rerun || within(earlier.length - faults, 0));
    insist("promise 3", allowed, () => `${key} follows ${earlier.map((one) => one?.outcome)}`);
  }

  private checkResult(key: string, attempt) {
    const execution = this.world.executions.find(({ launch }) => attemptKey(launch.id) === key);
    const { outcome, message, exit_code } = attempt;
    this.world.note(`${key} is stored as ${outcome}${message ? `: ${message}` : ""}`);
    if (outcome === "lost") {
      const excused = this.mayBeLost(key, attempt, execution);
      return insist("promise 2", excused, () => `${key} was lost without cause: ${message}`);
    }
    // A cancel settles whether or not its worker can still be asked.
    if (outcome === "cancelled") return;
    const report = execution?.report;
    const truth = OUTCOMES[report?.ending.kind] ?? (report?.exitCode ? "failed" : "succeeded");
    const isTrue = report && outcome === truth && exit_code === report.exitCode;
    insist("promise 2", isTrue, () => `${key} is stored as ${outcome}, which is not how it ended`);
  }

  private mayBeLost(key: string, { worker, message }, execution: Execution | undefined) {
    const { machines, troubledUntil, stoppedUnclaimed } = this.world;
    const { boot } = machines.find(({ name }) => name === worker)!;
    if (/not heard from/.test(message)) {
      return (troubledUntil.get(worker) ?? -Infinity) + LEASE_MS >= this.assignedAt.get(key)!;
    }
    if (/restarted/.test(message)) return boot > (execution?.boot ?? 1);
    if (/cannot start a process/.test(message)) return execution === undefined;
    // A stop goes out even if its commit fails, so a crash can leave it without its cancel.
    return stoppedUnclaimed.has(key) || /lost|stopped/.test(execution?.report?.ending.kind ?? "");
  }
}
