/** What a command says on stderr about the runs that it follows. */
import type { AttemptView, RunView, WatchEvent } from "../../api/views.js";
import { pausesText } from "../../core/pause-text.js";
import { rerunText } from "../../core/reruns.js";
import { count, formatBytes, formatDuration, MIB } from "../../core/units.js";
import * as words from "../../wording/run.js";
import { shortenAmong } from "../../wording/shorten.js";
import type { Style } from "./terminal.js";

export const STATE_STYLES: Record<words.ShownState, Style> = {
  waiting: "yellow",
  held: "yellow",
  paused: "yellow",
  running: "cyan",
  succeeded: "green",
  failed: "red",
  cancelled: "dim",
};

const SUBJECT_WIDTH = 80;
/** A large program's own code comes to less. */
const NOTABLE_MAPPED_BYTES = 128 * MIB;

/**
 * `run 4 of "train" succeeded in 3m12s; peak 2.8 GB of 3.25 GB granted, 1.9 of 2 CPUs`.
 * A long subject keeps what tells it from the `others`.
 */
export function summaryOf(run: RunView, subject = run.job, others = (): string[] => []): string {
  const name = `run ${run.id} of "${shortenAmong(subject, others, SUBJECT_WIDTH)}"`;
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
    usageOf(ending, run),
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
  return joinParts(what, usageOf(ended, run), "trying again");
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

/** What the log of an attempt lacks, and why. */
export function missingOutputNotices(id: number, attempt: AttemptView): string[] {
  if (attempt.output_lost) return [words.lostOutputNotice(id)];
  return (["stdout", "stderr"] as const).flatMap((stream) => {
    const missingBytes = attempt[`${stream}_missing_bytes`];
    if (!missingBytes) return [];
    if (missingBytes === attempt[`${stream}_bytes`]) {
      return words.goneOutputNotice(id, stream);
    }
    return (
      `the log of run ${id} is cut: it lacks ${formatBytes(missingBytes)} of ${stream}, ` +
      `as only the beginning and the end are kept; --${stream} FILE keeps all of it`
    );
  });
}

function messageOf(run: RunView): string | null {
  return run.message ?? run.attempts.at(-1)?.message ?? null;
}

/** The message, less an opening that the summary has already said in its own words. */
function remedyOf(run: RunView): string | null {
  return messageOf(run)?.replace(/^(out of memory at|timed out after) [^;]*(; |$)/, "") || null;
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

function usageOf(attempt: AttemptView, run: RunView): string | null {
  if (attempt.peak_memory_bytes === null) return null;
  const granted = words.hasGrown(attempt, run) ? "" : " granted";
  const parts = [`peak ${words.memoryText(attempt, run)}${granted}`];
  const mapped = words.mappedText(attempt, NOTABLE_MAPPED_BYTES);
  if (mapped !== null) parts.push(mapped);
  if (attempt.peak_cpus !== null) {
    parts.push(`${words.cpusUsedText(attempt.peak_cpus)} of ${count(attempt.cpu_share, "CPU")}`);
  }
  if (attempt.peak_inodes !== null) parts.push(count(attempt.peak_inodes, "inode"));
  return joinParts(parts.join(", "), words.doubtText(attempt));
}

function joinParts(...parts: (string | null)[]): string {
  return parts.filter((part) => part !== null).join("; ");
}
