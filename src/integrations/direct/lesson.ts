/** What one submission teaches, from the runs that `sacct` has of it: one, or an array's tasks. */
import type { RecordedRun } from "../../history/record.js";
import type { Ask, MemoryForm } from "./ask.js";

/** What snug notes when Slurm takes a job. It is stored, so a key that is added must be optional. */
export interface Submitted extends Pick<Ask, "tasks" | "isWorker" | "timeMs" | "programs"> {
  id: string;
  atMs: number;
  cpus: number;
  /** What the script asked for on all its nodes; null if it left that to the site. */
  scriptMib: number | null;
  /** The figure that Slurm was given, by the script or by snug. */
  sent: { form: MemoryForm; mib: number } | null;
  isLowered: boolean;
  sampleSeconds: number;
  sizesSteps?: boolean;
}

/** Sizes are those of a run's nodes together, and the largest of any run. With no such run they are 0. */
export interface Lesson extends Submitted {
  /** Some of its runs are still waiting or running. */
  isOpen: boolean;
  /** Some were cancelled, begun or not, and those may have been the largest. */
  isCutShort?: boolean;
  grantedBytes: number;
  peakBytes: number;
  /** The grant or the peak of a run that was killed for memory, whichever is more. */
  killedAtBytes: number;
  /** How many runs ended in each way. A run that was `stopped` was cancelled or timed out. */
  succeeded: Sampled;
  stopped: Sampled;
  failed: number;
  /** The most samples of any such run. */
  mostSamples: number;
  /** The longest that a run took to succeed, to time out, or to do anything. */
  succeededMs: number;
  timedOutMs: number;
  longestMs: number;
}

interface Sampled {
  runs: number;
  /** Those of them that Slurm sampled often enough. */
  sampled: number;
}

/** Slurm's first sample is of a program that has not begun, so it is not counted. */
const ENOUGH_SAMPLES = 3;
/** A run that fails this close to its grant was killed or refused memory, whatever its state. */
const NEAR_GRANT = 0.95;

export function lessonOf(submitted: Submitted, runs: RecordedRun[]): Lesson {
  const lesson: Lesson = {
    ...submitted,
    isOpen: false,
    grantedBytes: 0,
    peakBytes: 0,
    killedAtBytes: 0,
    succeeded: { runs: 0, sampled: 0 },
    stopped: { runs: 0, sampled: 0 },
    failed: 0,
    mostSamples: 0,
    succeededMs: 0,
    timedOutMs: 0,
    longestMs: 0,
  };
  for (const run of runs) addRun(lesson, run);
  return lesson;
}

/** Whether runs have succeeded, and Slurm sampled none of them often enough. */
export function areTooShort(lessons: Lesson[]): boolean {
  const done = lessons.filter(({ succeeded }) => succeeded.runs > 0);
  return done.length > 0 && done.every(({ succeeded }) => succeeded.sampled === 0);
}

function addRun(lesson: Lesson, run: RecordedRun): void {
  const { outcome, nodes } = run;
  const grantedBytes = (run.requestedMemoryBytes ?? 0) * nodes;
  const peakBytes = Math.max(
    (run.peakMemoryBytes ?? 0) * nodes,
    lesson.sizesSteps ? 0 : stepShare(run) * grantedBytes,
  );
  const ranMs = (run.runtimeSeconds ?? 0) * 1000;
  const raise = (key: keyof Lesson & `${string}${"Bytes" | "Ms"}`, value: number): void => {
    lesson[key] = Math.max(lesson[key] ?? 0, value);
  };
  raise("grantedBytes", grantedBytes);
  raise("peakBytes", peakBytes);
  raise("longestMs", ranMs);
  const wasStarved =
    outcome === "failed" && lesson.isLowered && peakBytes > NEAR_GRANT * grantedBytes;
  if (outcome === "cancelled") lesson.isCutShort = true;
  if (outcome === "unfinished") lesson.isOpen = true;
  else if (outcome === "out_of_memory" || wasStarved) {
    raise("killedAtBytes", Math.max(grantedBytes, peakBytes));
  } else if (outcome === "failed") lesson.failed += 1;
  else if (outcome === "succeeded" || ranMs > 0) {
    if (outcome === "succeeded") raise("succeededMs", ranMs);
    if (outcome === "timed_out") raise("timedOutMs", ranMs);
    const ended = outcome === "succeeded" ? lesson.succeeded : lesson.stopped;
    const samples = samplesOf(run, lesson.sampleSeconds);
    ended.runs += 1;
    if (samples < ENOUGH_SAMPLES) return;
    ended.sampled += 1;
    lesson.mostSamples = Math.max(lesson.mostSamples, samples);
  }
}

/**
 * A step on one of four CPUs may have only a quarter of the job's memory, so the job needs four
 * times its peak. One that passed its part unharmed shows that the site does not hold it to that.
 */
function stepShare({ slurm, outcome }: RecordedRun): number {
  return Math.min(slurm?.fullestStep ?? 0, outcome === "out_of_memory" ? Infinity : 1);
}

function samplesOf({ slurm, peakMemoryBytes }: RecordedRun, sampleSeconds: number): number {
  if (peakMemoryBytes === null || sampleSeconds === 0) return 0;
  return Math.floor((slurm?.sampledSeconds ?? 0) / sampleSeconds);
}
