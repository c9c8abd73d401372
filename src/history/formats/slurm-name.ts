import { hasUuid, isSnakemakeJob, workName } from "../../core/generated-names.js";
import type { NameKind } from "../record.js";

export const NEXTFLOW_PREFIX = "nf-";
/** Nextflow cuts the name of a job to this length. */
const NEXTFLOW_NAME_LENGTH = 256;
/** `nf-RNA_ALIGN_(s1)`, or `nf-RNA_INDEX` for a process that runs once and has no tag. */
const NEXTFLOW_JOB = /^nf-(?:.+_\(|\w+$)/;

const REMEMBERED_NAMES = 10_000;

interface JobNames {
  name: string;
  comment: string;
  isCut: boolean;
}

export interface WorkName {
  name: string;
  kind: NameKind;
}

/** Names the work of one dump's jobs. */
export class SlurmNames {
  /** Names with nothing generated in them. They come again and again, and take every pattern to tell. */
  private readonly whole = new Map<string, WorkName>();

  of(job: JobNames): WorkName {
    const known = this.whole.get(job.name);
    if (known !== undefined) return known;
    const work = workName(job.name, job.comment);
    const found = { name: work ?? job.name, kind: slurmNameKind(job, work) };
    // Beside a UUID, the comment has a say.
    if (work === job.name && !hasUuid(work) && this.whole.size < REMEMBERED_NAMES) {
      // A slice of the file's text would keep the whole piece that it was cut from in memory.
      found.name = structuredClone(work);
      this.whole.set(found.name, found);
    }
    return found;
  }
}

/** What `work`, the name that `workName` found in a Slurm job's name and comment, is the name of. */
function slurmNameKind({ name, comment, isCut }: JobNames, work: string | null): NameKind {
  if (work === null) return "stamp";
  // A cut in a tag or in wildcards leaves the work's name whole, and a comment can be cut too.
  if (work.endsWith("+") && (isCut || hasUuid(name))) return "cut";
  if (NEXTFLOW_JOB.test(name)) {
    if (name.startsWith("_(", work.length) && name.startsWith(work)) return "nextflow_job";
    if (name.length >= NEXTFLOW_NAME_LENGTH) return "cut";
    if (work === name) return "nextflow_job";
  }
  if (work === name) return "slurm_job";
  return isSnakemakeJob(name, comment) ? "rule" : "stem";
}
