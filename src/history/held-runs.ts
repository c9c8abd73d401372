import { createHash } from "node:crypto";
import type { ImportedRun } from "../api/submission.js";
import { REQUEST } from "../core/sizing/facts.js";
import type { ReplayRow } from "../core/sizing/replay.js";
import { SLURM_SAMPLE_SECONDS } from "./formats/sacct-steps.js";
import { HISTORY_LIMITS } from "./limits.js";
import { HistoryReader } from "./reader.js";
import { isMeasuredSuccess, type MeasuredRun, type ReadOptions } from "./record.js";
import { tooMany, type Tally } from "./tally.js";

type Options = Omit<ReadOptions, "times">;

/** The successful measured runs of one file or folder, in the order of its rows. */
export function readReplayRows(path: string, options: Options, tally: Tally): Promise<ReplayRow[]> {
  return hold([path], options, tally, (run) => ({
    job: run.job,
    inputBytes: run.inputBytes,
    requestedMemoryBytes: run.requestedMemoryBytes,
    firstRequestBytes: firstRequestOf(run),
    sample: run.sample,
    peakMemoryBytes: run.peakMemoryBytes,
    runtimeSeconds: run.runtimeSeconds,
    startSeconds: run.startSeconds,
    endSeconds: run.endSeconds,
  }));
}

/**
 * Undefined where a record has neither attempts nor failed rows by which to tell a retry. A cached
 * task's failed rows are in an earlier trace.
 */
function firstRequestOf(run: MeasuredRun): number | null | undefined {
  const showsFailures = run.format === "sacct" || (run.format === "nextflow" && !run.unique);
  return run.attempt !== null || showsFailures ? run.firstRequestBytes : undefined;
}

/** The successful measured runs, oldest first where all have a date, and else as they came. */
export async function readImportedRuns(
  paths: readonly string[],
  options: Options,
  tally: Tally,
): Promise<ImportedRun[]> {
  const twins = new Map<string, number>();
  const held = await hold(paths, options, tally, (run) => {
    if (run.warning !== null) tally.note(run.warning, run.warning);
    if (run.format === "sacct" && (run.runtimeSeconds ?? Infinity) <= SLURM_SAMPLE_SECONDS) {
      tally.note(
        "short",
        `runs of ${SLURM_SAMPLE_SECONDS} s or less, as of ${run.job}, may have ended before Slurm saw their peak`,
      );
    }
    // A plain table's times may count from its own start, which says nothing across files.
    const comparable = run.format !== "trace" || paths.length === 1;
    const endSeconds = comparable ? (run.endSeconds ?? run.startSeconds) : null;
    return { endSeconds, run: importedRun(run, fingerprintOf(run, twins)) };
  });
  if (held.every(({ endSeconds }) => endSeconds !== null)) {
    held.sort((a, b) => (a.endSeconds ?? 0) - (b.endSeconds ?? 0));
  }
  return held.map(({ run }) => run);
}

/** Separate runs that look the same are numbered, so that a longer file adds only its new ones. */
function fingerprintOf(run: MeasuredRun, twins: Map<string, number>): string {
  const identity = JSON.stringify([run.format, ...run.identity]);
  const digest = createHash("sha256").update(identity).digest().toString("hex", 0, 16);
  const earlier = twins.get(digest) ?? 0;
  twins.set(digest, earlier + 1);
  return earlier === 0 ? digest : `${digest}-${earlier}`;
}

function importedRun(run: MeasuredRun, fingerprint: string): ImportedRun {
  const requestBytes = firstRequestOf(run);
  return {
    fingerprint,
    job: run.job,
    peak_memory_bytes: run.peakMemoryBytes,
    requested_memory_bytes: run.requestedMemoryBytes,
    mean_cpus: run.meanCpus,
    runtime_ms: run.runtimeSeconds === null ? null : Math.round(run.runtimeSeconds * 1000),
    input_bytes: run.inputBytes,
    amounts: requestBytes ? { [REQUEST]: requestBytes } : undefined,
  };
}

async function hold<Held>(
  paths: readonly string[],
  options: Options,
  tally: Tally,
  keep: (run: MeasuredRun) => Held,
): Promise<Held[]> {
  const held: Held[] = [];
  const reader = new HistoryReader(
    { ...options, times: true },
    (run) => {
      if (held.length >= HISTORY_LIMITS.heldRuns) throw tooMany(HISTORY_LIMITS.heldRuns, "runs");
      if (isMeasuredSuccess(run)) held.push(keep(run));
    },
    tally,
  );
  await reader.read(paths);
  return held;
}
