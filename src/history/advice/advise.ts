import { stripVTControlCharacters } from "node:util";
import { known } from "../../core/sizing/statistics.js";
import { count } from "../../core/units.js";
import { HistoryReader } from "../reader.js";
import type { ReadOptions, RecordedRun } from "../record.js";
import { Tally } from "../tally.js";
import { adviseJob, type JobAdvice } from "./advise-job.js";
import { JobUsage } from "./job-usage.js";
import { LostRuns } from "./lost-runs.js";

export interface AdviceOptions extends Omit<ReadOptions, "times"> {
  /** Stands in for the request of runs whose record has none. */
  requestedBytes?: number;
}

export type Hours = Pick<
  JobAdvice,
  | "usedGibHours"
  | "requestedGibHours"
  | "wastedGibHours"
  | "savedGibHours"
  | "retryGibHours"
  | "retrySavedGibHours"
>;

export interface Advice {
  /** The most wasteful first; among those with no known request, the largest user first. */
  jobs: JobAdvice[];
  /** The jobs of which no record says how much memory they need. */
  unadvised: string[];
  total: Hours;
  tally: Tally;
}

export async function advise(
  paths: readonly string[],
  options: AdviceOptions = {},
): Promise<Advice> {
  const usages = new Map<string, JobUsage>();
  const lost = new LostRuns();
  const tally = new Tally();
  const take = (run: RecordedRun): void => {
    let usage = usages.get(run.job);
    if (usage === undefined) {
      usages.set(run.job, (usage = new JobUsage(run.job, options.requestedBytes ?? null)));
    }
    usage.add(run);
  };
  const reader = new HistoryReader({ ...options, times: false }, take, tally, (run) =>
    lost.add(run),
  );
  await reader.read(paths);
  lost.decide((name) => usages.has(name));
  const jobs = [...usages.values()].flatMap((usage) => adviseJob(usage, lost) ?? []).sort(byWaste);
  const advised = new Set(jobs.map(({ job }) => job));
  const unadvised = [...new Set([...usages.keys(), ...lost.jobs])]
    .filter((job) => !advised.has(job))
    .sort();
  noteGaps(usages, unadvised, tally);
  return { jobs, unadvised, total: totalOf(jobs), tally };
}

/** Says what the figures leave out. */
function noteGaps(
  usages: ReadonlyMap<string, JobUsage>,
  unadvised: readonly string[],
  tally: Tally,
): void {
  if (unadvised.length > 0) {
    const text = `no advice for ${count(unadvised.length, "job")} with no measured success`;
    tally.note("unadvised", `${text}: ${someOf(unadvised)}`);
  }
  const compared = [...usages.values()].reduce((sum, usage) => sum + usage.compared.runs, 0);
  if (compared > 0 && compared < tally.runs) {
    const runs = count(tally.runs - compared, "run");
    tally.note(
      "uncompared",
      `the waste and the saving leave out ${runs} with no first request or no runtime`,
    );
  }
  const alike = findLookAlikes(usages.keys());
  if (alike !== null) {
    tally.note("alike", `"${alike[0]}" and "${alike[1]}" look alike, but count as two jobs`);
  }
}

/** Each distinct warning once, with the jobs that it is about. */
export function warningLines(jobs: readonly JobAdvice[]): string[] {
  const jobsByWarning = new Map<string, string[]>();
  for (const { job, warnings } of jobs) {
    for (const warning of warnings) {
      const names = jobsByWarning.get(warning) ?? [];
      names.push(job);
      jobsByWarning.set(warning, names);
    }
  }
  return [...jobsByWarning].map(([warning, names]) => `${someOf(names)}: ${warning}`);
}

/** The saving as a share of what was requested. */
export function savedShare({ savedGibHours, requestedGibHours }: Hours): number | null {
  if (savedGibHours === null || requestedGibHours === null || requestedGibHours === 0) return null;
  return savedGibHours / requestedGibHours;
}

export function someOf(names: readonly string[]): string {
  const shown = names.slice(0, 3).join(", ");
  return names.length > 3 ? `${shown} and ${names.length - 3} more` : shown;
}

function byWaste(a: JobAdvice, b: JobAdvice): number {
  return (
    (b.wastedGibHours ?? -1) - (a.wastedGibHours ?? -1) ||
    (b.usedGibHours ?? -1) - (a.usedGibHours ?? -1) ||
    (a.job < b.job ? -1 : 1)
  );
}

function totalOf(jobs: readonly JobAdvice[]): Hours {
  const sum = (key: keyof Hours): number | null => {
    const values = known(jobs.map((job) => job[key]));
    return values.length === 0 ? null : values.reduce((total, value) => total + value, 0);
  };
  return {
    usedGibHours: sum("usedGibHours"),
    requestedGibHours: sum("requestedGibHours"),
    wastedGibHours: sum("wastedGibHours"),
    savedGibHours: sum("savedGibHours"),
    retryGibHours: sum("retryGibHours"),
    retrySavedGibHours: sum("retrySavedGibHours"),
  };
}

/** Two names that differ only in case, width, colour codes or closing punctuation; or null. */
function findLookAlikes(names: Iterable<string>): [string, string] | null {
  const byLook = new Map<string, string>();
  for (const name of names) {
    const plain = stripVTControlCharacters(name).normalize("NFKC").toLowerCase();
    const look = plain.replace(/\p{C}|[.,;]$/gu, "");
    const other = byLook.get(look);
    if (other !== undefined) return [other, name];
    byLook.set(look, name);
  }
  return null;
}
