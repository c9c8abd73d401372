/** Runs and attempts in words. */
import type { AttemptView, BatchView, RunState, RunView, WatchEvent } from "../../api/views.js";
import { excerpt } from "../../config/blame.js";
import { pausesText } from "../../core/pause-text.js";
import { rerunText } from "../../core/reruns.js";
import { sumOf } from "../../core/states.js";
import { count, formatBytes, formatDuration, formatMib, MIB } from "../../core/units.js";
import type { Style } from "./terminal.js";

export const STATE_STYLES: Record<RunState, Style> = {
  waiting: "yellow",
  running: "cyan",
  succeeded: "green",
  failed: "red",
  cancelled: "dim",
};

/** A large program's own code comes to less. */
const NOTABLE_MAPPED_BYTES = 128 * MIB;

/** `run 4 of "train" succeeded in 3m12s; peak 2.8 GB of 3.25 GB granted, 1.9 of 2 CPUs`. */
export function summaryOf(run: RunView, subject = run.job): string {
  const name = `run ${run.id} of "${excerpt(subject, 80)}"`;
  const last = run.attempts.at(-1);
  const ending = last === undefined || isEndedBetweenAttempts(run, last) ? null : last;
  if (ending === null) {
    const verb = run.state === "cancelled" ? "was cancelled" : run.state;
    return joinParts(`${name} ${verb}`, messageOf(run));
  }
  const onAttempt = ending.number > 1 ? ` on attempt ${ending.number}` : "";
  const rerun = rerunText(run);
  const history = rerun === null ? "" : `, having been ${rerun}`;
  return joinParts(
    `${name} ${endingOf(ending)}${onAttempt}${history}`,
    ending.pauses && `also ${pausesText(ending.pauses)}`,
    usageOf(ending),
    remedyOf(run),
  );
}

/** Whether its summary is worth saying even where quiet was asked for. */
export function isRemarkable(run: RunView): boolean {
  return run.state !== "succeeded" || rerunText(run) !== null || isWarned(run);
}

/** Whether a run succeeded, and yet did something that its user should know of. */
export function isWarned(run: RunView): boolean {
  return run.state === "succeeded" && messageOf(run) !== null;
}

/** Said between two attempts. */
export function retryNotice(run: RunView, ended: AttemptView): string {
  const what = `run ${run.id}, attempt ${ended.number}, ${endingOf(ended)}`;
  return joinParts(what, usageOf(ended), "trying again");
}

export function blockedNotice(
  { id, on, on_succeeded }: WatchEvent & { event: "blocked" },
  toCancel = String(id),
): string {
  if (on_succeeded) {
    return `run ${id} waits for a failure of run ${on}, which succeeded; give up with snug cancel ${toCancel}`;
  }
  return (
    `run ${id} waits on run ${on}, which did not succeed; ` +
    `go on with snug retry ${on}, or give up with snug cancel ${toCancel}`
  );
}

export function pausedNotice({ id, why }: WatchEvent & { event: "paused" }): string {
  return `run ${id} is ${why}`;
}

export function lostOutputNotice(id: number): string {
  return `some output of run ${id} is lost, as it could not be stored; is snug's disk full?`;
}

/** What the log of an attempt lacks, and why. */
export function missingOutputNotices(id: number, attempt: AttemptView): string[] {
  if (attempt.output_lost) return [lostOutputNotice(id)];
  return (["stdout", "stderr"] as const).flatMap((stream) => {
    const missingBytes = attempt[`${stream}_missing_bytes`];
    if (!missingBytes) return [];
    if (missingBytes === attempt[`${stream}_bytes`]) {
      return `run ${id} wrote to ${stream}, but that is gone from the server's logs folder`;
    }
    return (
      `the log of run ${id} is cut: it lacks ${formatBytes(missingBytes)} of ${stream}, ` +
      `as only the beginning and the end are kept; --${stream} FILE keeps all of it`
    );
  });
}

/** `3 succeeded, 1 failed`, leaving out what did not happen. */
export function tallyText(counts: Record<string, number>): string {
  const parts = Object.entries(counts).filter(([, amount]) => amount > 0);
  return parts.map(([what, amount]) => `${amount} ${what}`).join(", ");
}

export function prunedNotice({ id, pruned }: BatchView): string | null {
  if (sumOf(pruned) === 0) return null;
  return `pruning has removed ${count(sumOf(pruned), "run")} of batch ${id}: ${tallyText(pruned)}`;
}

/** How long an attempt ran, or has run so far, without its pauses. */
export function elapsedMs(attempt: AttemptView): number | null {
  if (attempt.outcome !== null) return attempt.runtime_ms;
  return Math.max(0, Date.now() - Date.parse(attempt.started_at) - (attempt.pauses?.total_ms ?? 0));
}

function messageOf(run: RunView): string | null {
  return run.message ?? run.attempts.at(-1)?.message ?? null;
}

/** The message, less an opening that the summary has already said in its own words. */
function remedyOf(run: RunView): string | null {
  return messageOf(run)?.replace(/^(out of memory at|timed out after) [^;]*(; |$)/, "") || null;
}

export function cpusUsedText(cpus: number): string {
  return String(Number(cpus.toFixed(1)));
}

/** A run that was cancelled while it waited for a retry did not end as its last attempt did. */
function isEndedBetweenAttempts(run: RunView, last: AttemptView): boolean {
  return run.state === "cancelled" && last.outcome !== "cancelled";
}

function endingOf(attempt: AttemptView): string {
  const time = attempt.runtime_ms === null ? null : formatDuration(attempt.runtime_ms);
  const after = time === null ? "" : ` after ${time}`;
  switch (attempt.outcome) {
    case "succeeded":
      return time === null ? "succeeded" : `succeeded in ${time}`;
    case "failed":
      if (attempt.signal !== null) return `was killed by ${attempt.signal}${after}`;
      return `failed${attempt.exit_code === null ? "" : ` with status ${attempt.exit_code}`}${after}`;
    case "out_of_memory":
      return `ran out of memory${after}`;
    case "timed_out":
      return `timed out${after}`;
    case "cancelled":
      return `was cancelled${after}`;
    case "lost":
      return "was lost";
    case null:
      return "is running";
  }
}

function usageOf(attempt: AttemptView): string | null {
  if (attempt.peak_memory_bytes === null) return null;
  const peak = `peak ${formatBytes(attempt.peak_memory_bytes)}`;
  const parts = [`${peak} of ${formatMib(attempt.granted_memory_mib)} granted`];
  const mapped = mappedText(attempt, NOTABLE_MAPPED_BYTES);
  if (mapped !== null) parts.push(mapped);
  if (attempt.peak_cpus !== null) {
    parts.push(`${cpusUsedText(attempt.peak_cpus)} of ${count(attempt.cpu_share, "CPU")}`);
  }
  if (attempt.peak_inodes !== null) parts.push(count(attempt.peak_inodes, "inode"));
  const doubt = doubtOf(attempt);
  return joinParts(parts.join(", "), doubt);
}

export function mappedText(
  { peak_mapped_bytes: bytes }: AttemptView,
  leastBytes = 0,
): string | null {
  return bytes === null || bytes < leastBytes
    ? null
    : `${formatBytes(bytes)} of mapped files besides`;
}

export function scratchText(attempt: AttemptView): string | null {
  if (attempt.peak_inodes === null) return null;
  const peak = `its scratch peaked at ${count(attempt.peak_inodes, "inode")}`;
  if (attempt.scratch_domain === null) return peak;
  return `${peak}, of ${attempt.reserved_inodes} reserved in domain ${attempt.scratch_domain}`;
}

export function doubtOf(attempt: AttemptView): string | null {
  if (attempt.measurement_doubt === null) return null;
  const cause =
    attempt.measurement_doubt === "gap"
      ? "its samples have a gap"
      : "a daemon or another node did the work";
  return `the peak may be too low, as ${cause}`;
}

function joinParts(...parts: (string | null)[]): string {
  return parts.filter((part) => part !== null).join("; ");
}
