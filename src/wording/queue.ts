/** A queue in words. */
import type { QueueView } from "../api/views.js";
import { formatDuration } from "../core/units.js";

/** Null if no run waits. */
export function oldestWaitText({ oldest_wait_ms: ms }: QueueView): string | null {
  return ms === null ? null : formatDuration(ms);
}

/** `a, b and 3 more (1 draining)`: the workers that take its runs, and those that only could. */
export function servedByText(queue: QueueView): string {
  const { serving_workers: serving, serving_worker_names: names } = queue;
  const others = Object.entries(queue.unavailable_workers)
    .filter(([, workers]) => workers > 0)
    .map(([state, workers]) => `${workers} ${state}`);
  const named = serving === 0 ? "no worker" : namesText(names, serving);
  return others.length === 0 ? named : `${named} (${others.join(", ")})`;
}

/** The first few names of `total`. */
export function namesText(names: string[], total: number): string {
  return names.join(", ") + (total > names.length ? ` and ${total - names.length} more` : "");
}
