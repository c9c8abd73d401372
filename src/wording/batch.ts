/** A batch's progress in words. */
import type { BatchView } from "../api/views.js";
import { sumOf } from "../core/states.js";
import { count, formatEstimate } from "../core/units.js";

export function batchProgress({ counts }: BatchView): { ended: number; total: number } {
  const ended = sumOf(counts);
  return { ended, total: ended + counts.running + counts.waiting };
}

export function batchEndedText(batch: BatchView): string {
  const { ended, total } = batchProgress(batch);
  return `${ended} of ${total} ended`;
}

/** `3 succeeded, 1 failed`, leaving out what did not happen. */
export function tallyText(counts: Record<string, number>): string {
  const parts = Object.entries(counts).filter(([, amount]) => amount > 0);
  return parts.map(([what, amount]) => `${amount} ${what}`).join(", ");
}

/** `40 succeeded, 1 failed, 2 running, 57 waiting`. */
export function batchCountsText({ counts }: BatchView): string {
  const { succeeded, failed, cancelled, running, waiting } = counts;
  return tallyText({ succeeded, failed, cancelled, running, waiting });
}

export function prunedNotice({ id, pruned }: BatchView): string | null {
  if (sumOf(pruned) === 0) return null;
  return `pruning has removed ${count(sumOf(pruned), "run")} of batch ${id}: ${tallyText(pruned)}`;
}

/** `about 4 min left`, `paused`, or null where there is nothing to say. */
export function timeLeftText({
  paused_by_hand: isPaused,
  remaining_ms: ms,
}: BatchView): string | null {
  if (isPaused) return "paused";
  return ms === null ? null : `${formatEstimate(ms)} left`;
}

/** Null for the default. Single runs of a batch can be updated, so the others may have another. */
export function batchPriorityText({ run, counts }: BatchView): string | null {
  if (!run?.priority) return null;
  return `${run.priority}${counts.waiting > 1 ? ", for its next run" : ""}`;
}
