import { count, formatBytes, formatDuration, SECOND_MS } from "../../core/units.js";
import { looksKilled, ranToLimit, VANISHED_EXIT } from "../endings.js";
import type { Failure, MeasuredRun, RecordedRun } from "../record.js";
import { larger } from "../table/values.js";

/** A runtime with a heap of its own, such as Java's, gives up at about this share of the request. */
const NEARLY_FULL = 0.75;
/** A run that fails by itself this soon has a fault in its command or its input. */
const FALSE_START_SECONDS = 30;
const UNKNOWN_SIZE = "at a size that was not recorded";
const GIVE_SIZE = "give it with --requested";
const WRONG_SIZE = "it is not what --requested says, since a success used more";

/** How strongly a failure that is not recorded as a lack of memory suggests one. */
type Suspicion = "likely" | "possible";

/** What the runs of one job that did not succeed say about its needs. */
export class Failures {
  /** The runs that are recorded as out of memory. */
  kills = 0;
  /** The most at which a run is known to have lacked memory; null if no record says. */
  killedAtBytes: number | null = null;
  timeOuts = 0;
  timedOutAtSeconds: number | null = null;
  /** The run that `killedAtBytes` is from. */
  private largestKill: Failure | null = null;
  /** The highest peak of a run that ended badly for another reason than memory. */
  private peakBytes: number | null = null;
  /** How many failures no retry has explained, by their request. */
  private readonly suspects: Record<Suspicion, Map<number | null, number>> = {
    likely: new Map(),
    possible: new Map(),
  };

  add(run: RecordedRun): void {
    if (run.outcome === "out_of_memory") {
      this.kills += 1;
      return this.addKill(run);
    }
    this.peakBytes = larger(this.peakBytes, run.peakMemoryBytes);
    this.suspect(suspicionOf(run) ?? (failsAsItGrows(run) ? "possible" : null), run, 1);
    if (run.outcome !== "timed_out") return;
    this.timeOuts += 1;
    const { runtimeSeconds, timeLimitSeconds } = run;
    // A deadline or a partition's limit may end a run long before its own limit.
    const isAtLimit = runtimeSeconds === null || ranToLimit(runtimeSeconds, timeLimitSeconds);
    const seconds = larger(runtimeSeconds, isAtLimit ? timeLimitSeconds : null);
    this.timedOutAtSeconds = larger(this.timedOutAtSeconds, seconds);
  }

  /** Judges a failure again by the retry that succeeded, and says if the advice would prevent it. */
  explain(failure: Failure, retry: MeasuredRun): boolean {
    const { outcome, requestedMemoryBytes } = failure;
    if (outcome !== "failed") return outcome === "timed_out" || requestedMemoryBytes !== null;
    const suspicion = suspicionOf(failure);
    if (
      requestedMemoryBytes === null ||
      (retry.requestedMemoryBytes ?? 0) <= requestedMemoryBytes
    ) {
      // Without numbers, the row that looks like its retry may be another task of the same name.
      if (suspicion === "possible" || retry.attempt !== null) this.suspect(suspicion, failure, -1);
      return false;
    }
    if (retry.peakMemoryBytes < requestedMemoryBytes * NEARLY_FULL) {
      if (suspicion === null) this.suspect("possible", failure, 1);
      return false;
    }
    this.suspect(suspicion, failure, -1);
    this.addKill(failure);
    return true;
  }

  /** The largest request under which a run was probably killed for memory, or 0. */
  get likelyKilledAtBytes(): number {
    return [...this.suspects.likely.keys()].reduce<number>(
      (most, bytes) => Math.max(most, bytes ?? 0),
      0,
    );
  }

  memoryWarnings(maxPeakBytes: number, advisedBytes: number, isAssumptionWrong: boolean): string[] {
    const unknownSize = `${UNKNOWN_SIZE}; ${isAssumptionWrong ? WRONG_SIZE : GIVE_SIZE}`;
    const { kills, killedAtBytes, largestKill, likelyKilledAtBytes, peakBytes } = this;
    const warnings: string[] = [];
    if (kills > 0 && killedAtBytes === null) {
      warnings.push(`${count(kills, "run")} ran out of memory ${unknownSize}`);
    }
    if (largestKill !== null && (killedAtBytes ?? 0) > maxPeakBytes) {
      warnings.push(
        `a run ran out of memory ${sizeOfKill(largestKill)} and no success was seen to use as much, so the advice is a guess`,
      );
    }
    if (likelyKilledAtBytes > Math.max(maxPeakBytes, killedAtBytes ?? 0)) {
      warnings.push(
        `a run failed at ${formatBytes(likelyKilledAtBytes)} as if out of memory, so the advice goes no lower; if its log agrees, give more`,
      );
    }
    if (this.suspects.likely.has(null)) {
      warnings.push(`a run failed as if out of memory ${unknownSize}`);
    }
    if ([...this.suspects.possible.keys()].some((bytes) => (bytes ?? Infinity) > advisedBytes)) {
      warnings.push(
        "a run failed and its record does not say why; if its log shows a lack of memory, the advice is too low",
      );
    }
    if (peakBytes !== null && peakBytes > advisedBytes) {
      warnings.push(
        `a run that did not succeed used ${formatBytes(peakBytes)}, which is above the advice`,
      );
    }
    return warnings;
  }

  timeWarnings(longestSuccessSeconds: number): string[] {
    const seconds = this.timedOutAtSeconds;
    if (this.timeOuts === 0 || (seconds ?? Infinity) < longestSuccessSeconds) return [];
    const after = seconds === null ? "" : ` after ${formatDuration(seconds * SECOND_MS)}`;
    return [
      `a run timed out${after} and no success took longer, so its time and memory are guesses`,
    ];
  }

  private addKill(failure: Failure): void {
    const bytes = larger(failure.requestedMemoryBytes, failure.peakMemoryBytes);
    if (bytes === null || bytes <= (this.killedAtBytes ?? -1)) return;
    this.killedAtBytes = bytes;
    this.largestKill = failure;
  }

  private suspect(suspicion: Suspicion | null, failure: Failure, change: 1 | -1): void {
    if (suspicion === null) return;
    const counts = this.suspects[suspicion];
    const left = (counts.get(failure.requestedMemoryBytes) ?? 0) + change;
    if (left > 0) counts.set(failure.requestedMemoryBytes, left);
    else counts.delete(failure.requestedMemoryBytes);
  }
}

function sizeOfKill({ requestedMemoryBytes: request, peakMemoryBytes: peak }: Failure): string {
  if (request === null) return `after it reached ${formatBytes(peak ?? 0)}`;
  const reached = peak !== null && peak > request ? ` (it reached ${formatBytes(peak)})` : "";
  return `at ${formatBytes(request)}${reached}`;
}

/** Loading an index can fail as soon as a faulty command does, and does so until it has enough. */
function failsAsItGrows(run: RecordedRun): boolean {
  const earlierBytes = run.earlierFailures.at(-1)?.requestedMemoryBytes ?? Infinity;
  return isFalseStart(run) && (run.requestedMemoryBytes ?? 0) > earlierBytes;
}

function isFalseStart({ outcome, runtimeSeconds }: Failure): boolean {
  return outcome === "failed" && (runtimeSeconds ?? Infinity) <= FALSE_START_SECONDS;
}

function suspicionOf(failure: Failure): Suspicion | null {
  const { outcome, exitCode, requestedMemoryBytes, peakMemoryBytes } = failure;
  if (outcome !== "failed") return null;
  const wasFull = (peakMemoryBytes ?? 0) >= (requestedMemoryBytes ?? Infinity) * NEARLY_FULL;
  if (looksKilled(exitCode) || wasFull) return "likely";
  if (exitCode === VANISHED_EXIT) return "possible";
  if (isFalseStart(failure)) return null;
  const isWellRecorded = peakMemoryBytes !== null && exitCode !== null && failure.warning === null;
  return isWellRecorded ? null : "possible";
}
