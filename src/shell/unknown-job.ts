import type { JobRef } from "../api/submission.js";
import type { JobView } from "../api/views.js";
import { excerpt } from "../config/blame.js";
import { didYouMean } from "../system/suggest.js";

export function isKnownJob(job: JobRef, known: JobView[]): boolean {
  return known.some((view) => view.job === job.name && view.project === job.project);
}

/** Says that a job has not run in this project, and what may have been meant. */
export function unknownJobText(job: JobRef, known: JobView[], configured: string[] = []): string {
  const problem = `no job "${excerpt(job.name)}" has run here`;
  const elsewhere = known.find((view) => view.job === job.name);
  if (elsewhere !== undefined) {
    return `${problem}; there is one ${elsewhere.project ? `in ${elsewhere.project}` : "outside any project"}`;
  }
  const names = known.filter((view) => view.project === job.project).map((view) => view.job);
  return `${problem}; ${didYouMean(job.name, [...names, ...configured], "snug jobs lists them")}`;
}
