/**
 * Nextflow tries each `withName` selector on a process's own name, and then on its name with its
 * workflows. The last match wins, directive by directive. So `ALIGN` also reaches `RNA:ALIGN`.
 */
import { groupBy } from "../../core/group-by.js";
import { NEXTFLOW_PREFIX } from "../formats/slurm-name.js";
import type { JobAdvice } from "./advise-job.js";

/** A job's advice, less whatever would be wrong for another process that its selector reaches. */
export function forSharedSelectors(
  jobs: readonly JobAdvice[],
  unadvised: readonly string[],
): { safe: JobAdvice[]; unsafe: string[] } {
  const byFlatName = groupBy(jobs, ({ job }) => [flatName(job)]);
  const byOwnName = groupBy(jobs, ({ job }) => ownNames(job));
  const unadvisedNames = new Set(unadvised.flatMap(ownNames));
  const safe: JobAdvice[] = [];
  const unsafe: string[] = [];
  for (const job of jobs) {
    const name = flatName(job.job);
    const isBare = !job.job.includes(":");
    if (isBare && unadvisedNames.has(name)) {
      unsafe.push(job.job);
      continue;
    }
    // Slurm's spelling does not tell `A:B` from `A_B`, so either selector may have the last word.
    const alike = byFlatName.get(name) ?? [];
    const twins = alike.some(isSlurmSpelling) ? alike : [job];
    const reached = [...twins, ...((isBare && byOwnName.get(name)) || [])];
    const largest = (key: "cpus" | "timeSeconds"): number | null =>
      reached.some((other) => other[key] === null)
        ? null
        : Math.max(...twins.map((twin) => twin[key] ?? 0));
    safe.push({
      ...job,
      memoryMib: Math.max(...twins.map((twin) => twin.memoryMib)),
      cpus: largest("cpus"),
      timeSeconds: largest("timeSeconds"),
    });
  }
  // Nextflow does not mind the order, but a reader takes the later selector to win.
  const reachesOthers = ({ job }: JobAdvice): number => Number(byOwnName.has(flatName(job)));
  return { safe: safe.sort((a, b) => reachesOthers(b) - reachesOthers(a)), unsafe };
}

/** A regular expression for Java, in which a leading `!` would negate it. */
export function selectorOf(job: JobAdvice): string {
  const literal = (name: string): string => name.replace(/[\\^$.|?*+()[\]{}!]/g, "\\$&");
  if (!isSlurmSpelling(job)) return literal(job.job);
  return literal(job.job.slice(NEXTFLOW_PREFIX.length)).replaceAll("_", "[:_]");
}

function isSlurmSpelling({ job, nameKinds }: JobAdvice): boolean {
  return job.startsWith(NEXTFLOW_PREFIX) && !nameKinds.has("process");
}

/** `RNA_ALIGN`, from `RNA:ALIGN` and from `nf-RNA_ALIGN`. */
function flatName(job: string): string {
  const name = job.startsWith(NEXTFLOW_PREFIX) ? job.slice(NEXTFLOW_PREFIX.length) : job;
  return name.replaceAll(":", "_");
}

/** What a process within a workflow may be called without it. */
function ownNames(job: string): string[] {
  if (job.startsWith(NEXTFLOW_PREFIX)) {
    return [...job.matchAll(/_/g)].map(({ index }) => job.slice(index + 1));
  }
  return job.includes(":") ? [job.slice(job.lastIndexOf(":") + 1)] : [];
}
