/** Workflow tools give each job in Slurm a name of its own. This finds the kind of work in it. */

/** Snakemake 7 names a job for its rule. */
const SNAKEJOB = /^snakejob\.(.+)\.\d+\.sh$/;

/** What is left when the tool's counters are taken out, by tool. */
const TOOL_NAMES = [
  SNAKEJOB,
  /^(nf-.+?)_\(/, // Nextflow
  /^(parsl\..+?)(?:\.block-\d+)?\.\d{9,}(?:\.\d+)?$/,
  /^toil_job_\d+_(.+)$/,
  /^(aiida|cmq|hq)-?\d+(?:-\d+)?$/, // AiiDA, clustermq and HyperQueue
  /^(ip(?:engine|controller))-\d{10}-[a-z\d]{4}$/, // ipyparallel
  /^(.+)_[\da-f]{10}_\d+To\d+$/, // law
  /^snug-\d+\.\d+-[\da-f]{8}-(.+)$/,
  /^(snug-pilot)-[\da-f]{8}$/,
];

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/;
const ANY_CASE_UUID = new RegExp(UUID, "i");
const UUID_LENGTH = 36;
const DATE = /20\d\d-?[01]\d-?[0-3]\d(?:[T_.-]?[0-2]\d(?:[:_-]?\d\d){1,2})?/;
const UNIX_TIME = /[12]\d{9}(?:\d{3}|\.\d+)?/;
const HASH = /(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{8,}/;
/** One of those as a word, with the mark before it. batchtools puts its hash right after `job`. */
const STAMP = new RegExp(
  `(?:^|[\\W_]|(?<=^job))(?:${[UUID, DATE, UNIX_TIME, HASH].map(({ source }) => source).join("|")})(?![a-z\\d])`,
  "gi",
);

/** The temporary files of Python, mktemp, R and Julia. */
const TEMPORARY = /^(?:tmp[a-z\d_]{8}|tmp\.[A-Za-z\d]{10}|file[\da-f]{8,}|jl_[A-Za-z\d]{6,10})/;
/** All that is left of a script's name if the rest was made up. */
const ONLY_ENDING = /^(?:\.(?:sh|bash|job|s?batch|sl|slurm|sub|submit|script))?$/;

/** Snakemake's plugin names all jobs of a workflow alike, and puts each one's rule in its comment. */
const RULE = /^rule_(.+?)(?:_wildcards_(.*))?$/s;
const NEXTFLOW_TAG = /^nf-.+?_\((.+)\)$/s;

/**
 * `parsl.sim.block-3.1767093652.48` is `parsl.sim`, and `fit_2026-03-04_1a2b3c4d` is `fit`. A short
 * number stays, as in `stage2`. Null where nothing but a stamp names the job.
 */
export function workName(name: string, comment: string): string | null {
  if (hasUuid(name) && comment !== "") {
    return RULE.exec(comment)?.[1] ?? withoutStamps(comment) ?? withoutStamps(name);
  }
  for (const pattern of TOOL_NAMES) {
    const work = pattern.exec(name)?.[1];
    if (work !== undefined) return work;
  }
  return withoutStamps(name);
}

/** Whether `workName` gives a Snakemake rule's name. */
export function isSnakemakeJob(name: string, comment: string): boolean {
  return SNAKEJOB.test(name) || (RULE.test(comment) && hasUuid(name));
}

/** What a workflow's job works on: Nextflow's tag, or Snakemake's wildcards. */
export function sampleName(name: string, comment: string): string | null {
  return NEXTFLOW_TAG.exec(name)?.[1] ?? (RULE.exec(comment)?.[2] || null);
}

export function hasUuid(name: string): boolean {
  return name.length >= UUID_LENGTH && ANY_CASE_UUID.test(name);
}

function withoutStamps(name: string): string | null {
  const rest = name.replace(STAMP, "");
  if ([rest, name.replace(TEMPORARY, "")].some((left) => ONLY_ENDING.test(left))) return null;
  return (rest === name ? name : rest.replace(/^[\s_.-]+/, "")) || null;
}
