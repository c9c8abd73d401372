import { hasUuid, isSnakemakeJob } from "../../core/generated-names.js";
import type { NameKind } from "../record.js";

export const NEXTFLOW_PREFIX = "nf-";
/** Nextflow cuts the name of a job to this length. */
const NEXTFLOW_NAME_LENGTH = 256;
/** `nf-RNA_ALIGN_(s1)`, or `nf-RNA_INDEX` for a process that runs once and has no tag. */
const NEXTFLOW_JOB = /^nf-(?:.+_\(|\w+$)/;

/** What `work`, the name that `workName` found in a Slurm job's name and comment, is the name of. */
export function slurmNameKind(
  { name, comment, isCut }: { name: string; comment: string; isCut: boolean },
  work: string | null,
): NameKind {
  if (work === null) return "stamp";
  // A cut in a tag or in wildcards leaves the work's name whole, and a comment can be cut too.
  if (work.endsWith("+") && (isCut || hasUuid(name))) return "cut";
  if (NEXTFLOW_JOB.test(name)) {
    if (name.startsWith(`${work}_(`)) return "nextflow_job";
    if (name.length >= NEXTFLOW_NAME_LENGTH) return "cut";
    if (work === name) return "nextflow_job";
  }
  if (work === name) return "slurm_job";
  return isSnakemakeJob(name, comment) ? "rule" : "stem";
}
