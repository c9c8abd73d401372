import { HISTORY_LIMITS } from "./limits.js";
import type { Failure, RecordedRun } from "./record.js";

/** A task whose latest attempt failed, so that another may follow. */
interface OpenTask {
  attempt: number | null;
  firstRequestBytes: number | null;
  lastRequestBytes: number | null;
  /** Empty once a row has been taken for its retry. */
  failures: readonly Failure[];
}

/** Joins each retry to the failed attempts before it. It holds only tasks that have failed. */
export class Retries {
  /** By name. The tasks of a scatter share one. */
  private open = new Map<string, OpenTask[]>();
  private older = new Map<string, OpenTask[]>();

  /** Fills in what `run` cannot know from its own row. Runs must come in the order of their rows. */
  link(run: RecordedRun): void {
    const { task } = run;
    if (task === null) return;
    const namesakes =
      this.open.size === 0 ? undefined : (this.open.get(task) ?? this.older.get(task));
    const earlier = namesakes === undefined ? null : takeEarlier(namesakes, run);
    if (earlier !== null) {
      run.retried = true;
      run.firstRequestBytes = earlier.firstRequestBytes;
      run.earlierFailures = earlier.failures;
    }
    if (run.outcome === "succeeded" || run.outcome === "cancelled") return;
    const tasks = namesakes ?? this.addName(task);
    if (tasks.length >= HISTORY_LIMITS.failedNamesakes) tasks.shift();
    tasks.push({
      attempt: run.attempt,
      firstRequestBytes: run.firstRequestBytes,
      lastRequestBytes: run.requestedMemoryBytes,
      failures: [...run.earlierFailures.slice(1 - HISTORY_LIMITS.attempts), failureOf(run)],
    });
  }

  private addName(task: string): OpenTask[] {
    if (this.open.size >= HISTORY_LIMITS.failedTasks) {
      [this.older, this.open] = [this.open, new Map<string, OpenTask[]>()];
    }
    const tasks: OpenTask[] = [];
    // A slice of the file's text would keep the whole piece that it was cut from in memory.
    this.open.set(Buffer.from(task).toString(), tasks);
    return tasks;
  }
}

function takeEarlier(tasks: OpenTask[], run: RecordedRun): OpenTask | null {
  const { attempt, requestedMemoryBytes } = run;
  if (attempt === 1) return null;
  const at = tasks.findIndex((task) =>
    attempt === null
      ? (requestedMemoryBytes ?? 0) > (task.lastRequestBytes ?? Infinity)
      : task.attempt === attempt - 1,
  );
  if (at >= 0) return tasks.splice(at, 1)[0] ?? null;
  const task = attempt === null ? tasks.find(({ failures }) => failures.length > 0) : undefined;
  if (task === undefined) return null;
  // A row that asks for no more may be a namesake, so the task stays open to a larger retry.
  const taken = { ...task };
  task.failures = [];
  return taken;
}

function failureOf(run: RecordedRun): Failure {
  const { outcome, exitCode, requestedMemoryBytes, peakMemoryBytes, runtimeSeconds, warning } = run;
  return { outcome, exitCode, requestedMemoryBytes, peakMemoryBytes, runtimeSeconds, warning };
}
