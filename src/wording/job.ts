/** What a job asks for and what it has learned, in words. */
import type { JobView } from "../api/views.js";
import { askedMemoryText } from "../core/sizing/guess.js";
import { parseCpuShares } from "../core/sizing/request.js";
import { count, formatBytes, formatDuration, formatMib } from "../core/units.js";

/** A job has no settings of its own on the server, only those of its latest submission. */
export const LAST_ASKED = "Last asked";

/** `auto CPUs, adaptive sizing`: the request, less its memory. */
export function askedRestText({ cpus, sizing }: JobView): string {
  return `${cpus} ${cpus === "1" ? "CPU" : "CPUs"}, ${sizing} sizing`;
}

export function topPeakText({ recent_peak_memory_bytes: peaks }: JobView): string | null {
  return peaks.length === 0 ? null : formatBytes(Math.max(...peaks));
}

export function learnedTimeText({ learned }: JobView): string | null {
  return learned.expected_runtime_ms === null ? null : formatDuration(learned.expected_runtime_ms);
}

/** What its runs alone suggest, whatever is declared. A kill that allowed no raise gives only a bound. */
export function learnedMemoryText({ learned }: JobView): string | null {
  const { unclamped_memory_mb: mib, raise } = learned;
  if (mib === null) return null;
  const wasCapped = raise?.effect === "at_maximum" || raise?.effect === "at_ceiling";
  return `${wasCapped && raise.memory_mib === mib ? "over " : ""}${formatMib(mib)}`;
}

/** `3.25 GB, 2 CPUs`. */
export function learnedText(job: JobView): string | null {
  const memory = learnedMemoryText(job);
  return memory && withCpus(memory, job.learned.unclamped_cpus);
}

/** `from 20 runs`, or what is missing. */
export function learnedOriginText({ learned }: JobView): string {
  if (learned.unclamped_memory_mb === null) return learned.source;
  return `from ${learned.runs === 0 ? "an out-of-memory kill" : count(learned.runs, "run")}`;
}

/** What the declared range makes of the learned figures; null if it changes neither. */
export function clampedText({ learned, cpus: asked }: JobView): string | null {
  const { clamped, memory_mb: mib, cpus } = learned;
  if (clamped === "" || mib === null) return null;
  // The view rounds a share such as 0.2 up to whole CPUs.
  const share = cpus && Math.min(cpus, parseCpuShares(asked).max ?? cpus);
  return `${clamped}, which makes ${withCpus(formatMib(mib), share)}`;
}

/** Whether runs start with what was learned. */
export function learnedState(job: JobView): string {
  const { learn, learned } = job;
  if (!learn) return "learning off";
  if (learned.memory_mb === null) return "learning";
  if (!learned.applied) return "not applied";
  return getsLearnedMemory(job) ? "applied" : "CPUs applied";
}

/** Why runs do not start with the learned memory, to go with `learnedState`; null if they do, or there is none. */
export function unappliedText(job: JobView): string | null {
  if (!job.learn) return "runs do not start with what was learned";
  // A figure that rests on a kill alone is dropped when the declared memory changes.
  if (job.learned.memory_mb === null || job.learned.runs === 0 || getsLearnedMemory(job))
    return null;
  return `a run that asks for ${askedMemoryText(job)} gets that; with \`--memory auto\` it gets what was learned`;
}

/** What the latest out-of-memory kill does to the job's runs. It begins with `run N`. */
export function raiseText({ learned: { raise } }: JobView): string | null {
  if (raise === null) return null;
  const killed = `run ${raise.run} ran out of memory`;
  const memory = formatMib(raise.memory_mib);
  const { least_input_bytes: leastInput } = raise;
  switch (raise.effect) {
    case "at_maximum":
      return `${killed} at the declared maximum of ${memory}, which allows no raise; give a larger \`--memory\``;
    case "at_ceiling":
      return `${killed} with all that its worker could give, which allows no raise`;
    case "unused":
      return `${killed}; other runs get no raise, since they do not start with learned memory`;
    case "too_early":
      return `${killed}; other runs get no raise yet, since nothing has been learned`;
    case "covered":
      return `${killed}; what was learned is already ${memory} or more, so it needs no raise`;
    case "raised": {
      const runs = leastInput ? `runs with an input of ${formatBytes(leastInput)} or more` : "runs";
      const sooner = raise.ends_with_run ? ", or when that run shows what it needs" : "";
      const end = `after ${count(raise.successes_left, "more successful run")}${sooner}`;
      return `${killed}, so ${runs} are raised to ${memory}; that ends ${end}`;
    }
  }
}

/** Names each of these jobs' projects by as much of the end of its folder as tells it from the others. */
export function projectNames(jobs: { project: string }[]): Map<string, string> {
  const folders = [...new Set(jobs.map(({ project }) => project))].filter(Boolean);
  const sharers = new Map<string, number>();
  for (const end of folders.flatMap(endsOf)) sharers.set(end, (sharers.get(end) ?? 0) + 1);
  return new Map(
    folders.map((folder) => [
      folder,
      endsOf(folder).find((end) => sharers.get(end) === 1) ?? folder,
    ]),
  );
}

/** The same, for a list that has no column for them: it needs none if all its jobs share a project. */
export function projectNamesIfMixed(jobs: { project: string }[]): Map<string, string> {
  return projectNames(jobs.some(({ project }) => project !== jobs[0]?.project) ? jobs : []);
}

/** `c`, `b/c` and `a/b/c`, of `/a/b/c`. */
function endsOf(folder: string): string[] {
  const parts = folder.split("/").filter(Boolean);
  return parts.map((_, index) => parts.slice(-1 - index).join("/"));
}

function withCpus(memory: string, cpus: number | null): string {
  return cpus === null ? memory : `${memory}, ${count(cpus, "CPU")}`;
}

function getsLearnedMemory({ learned, memory, memory_guess: guess }: JobView): boolean {
  const isHeldUp = guess !== null && guess.floor && guess.mib > (learned.memory_mb ?? 0);
  return memory.startsWith("auto") && !isHeldUp;
}
