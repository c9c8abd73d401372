/** Sends a user's signals to an attempt's processes, and the warning that its timeout is near. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { clamp } from "../core/clamp.js";
import type { SignalOrder } from "../core/signals.js";
import { signalIfRunning, type ProcessIdentity } from "../system/process-identity.js";
import { errorCode, orNull } from "../system/system-error.js";
import { isKept, readClaim, type Claim } from "./keepers/claim.js";
import { ProcessTable } from "./measure/process-table.js";
import { isPaused, pausesOf } from "./pauses.js";
import type { RunningAttempt } from "./running-attempt.js";

/** `srun` gives this to its tasks, and a batch script does not have it. */
const STEP_VARIABLE = "\0SLURM_STEP_ID=";
const POLL_MS = 20;
/** These would end a pause, or be undone by its end. The kernel keeps any other pending. */
const JOB_CONTROL = ["SIGCONT", "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU"];
/** A timer cannot be set for weeks ahead. */
const LONGEST_WAIT_MS = 3_600_000;

export class Signals {
  private readonly timers = new Map<string, Set<NodeJS.Timeout>>();

  /** A command that has yet to begin gets it once it has. */
  send(attempt: RunningAttempt, order: SignalOrder): void {
    const claim = readClaim(attempt.claimPath);
    if (typeof claim !== "string" && (claim.result !== null || !isKept(claim))) return;
    if (typeof claim === "string" || claim.child === null || mustWait(attempt, claim, order)) {
      return this.later(attempt, POLL_MS, () => this.send(attempt, order));
    }
    const { keeper, child } = claim;
    const targets = order.to === "command" ? [child] : membersOf(attempt, keeper, order.to);
    for (const target of targets) signalIfRunning(target, order.signal);
  }

  /** Its time counts from its claim and leaves out pauses, as its timeout does. */
  warnInTime(attempt: RunningAttempt): void {
    const { warning } = attempt.terms;
    if (warning === undefined) return;
    const claim = readClaim(attempt.claimPath);
    const ageMs = typeof claim === "string" ? 0 : Date.now() - claim.startedAt;
    const waitMs = warning.afterMs + (pausesOf(attempt)?.totalMs ?? 0) - ageMs;
    if (waitMs > 0) {
      this.later(attempt, clamp(waitMs, POLL_MS, LONGEST_WAIT_MS), () => this.warnInTime(attempt));
    } else if (markWarned(attempt)) {
      this.send(attempt, warning);
    }
  }

  ended(attempt: RunningAttempt): void {
    this.timers.get(attempt.key)?.forEach(clearTimeout);
    this.timers.delete(attempt.key);
    if (attempt.terms.warning) orNull(() => rmSync(markPathOf(attempt), { force: true }));
  }

  close(): void {
    for (const timers of this.timers.values()) timers.forEach(clearTimeout);
  }

  private later({ key }: RunningAttempt, delayMs: number, action: () => void): void {
    const timers = this.timers.get(key) ?? new Set();
    const timer = setTimeout(() => {
      timers.delete(timer);
      action();
    }, delayMs);
    this.timers.set(key, timers.add(timer));
  }
}

function mustWait(attempt: RunningAttempt, claim: Claim, { signal }: SignalOrder): boolean {
  return JOB_CONTROL.includes(signal) && (isPaused(attempt) || claim.hold?.state === "held");
}

function membersOf(
  { meter }: RunningAttempt,
  keeper: ProcessIdentity,
  which: "steps" | "all",
): ProcessIdentity[] {
  const table = new ProcessTable();
  table.scan();
  const members = table.tree(keeper.pid, meter.members);
  // A task's children are in its step even if they have cleared their environment.
  return which === "all" ? members : table.tree(null, members.filter(isInStep));
}

function isInStep({ pid }: ProcessIdentity): boolean {
  const variables = orNull(() => readFileSync(`/proc/${pid}/environ`, "latin1"));
  return `\0${variables ?? ""}`.includes(STEP_VARIABLE);
}

/** False if an earlier worker has sent the warning. A full disk must not hold it back. */
function markWarned(attempt: RunningAttempt): boolean {
  try {
    writeFileSync(markPathOf(attempt), "", { flag: "wx" });
    return true;
  } catch (error) {
    return errorCode(error) !== "EEXIST";
  }
}

function markPathOf({ claimPath }: RunningAttempt): string {
  return `${claimPath}.warned`;
}
