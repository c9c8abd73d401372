/** Which jobs a language's settings can name, going by what each name is the name of. */
import type { NameKind } from "../record.js";
import type { JobAdvice } from "./advise-job.js";

/**
 * A doubtful name is written, but may match nothing. A foreign one is another tool's, which matches
 * only where a workflow was ported. Each `why` reads after one name or several.
 */
export type NameFit = { kind: "sure" } | { kind: "doubtful" | "foreign" | "none"; why: string };

export type NameJudge = (name: string, kind: NameKind) => NameFit;

const SURE: NameFit = { kind: "sure" };
const none = (why: string): NameFit => ({ kind: "none", why });
const doubtful = (why: string): NameFit => ({ kind: "doubtful", why });
const foreign = (why: string): NameFit => ({ kind: "foreign", why });

const CUT = none("cut short; use sacct -P, or the workflow tool's own records");
const STAMP = none("made up for one run");
const CHECK_RULE = "compare it with snakemake --list";
const PROCESS_NAME = /^(nf-)?[\p{ID_Continue}:]+$/u;
const PYTHON_NAME = /^[\p{ID_Start}_]\p{ID_Continue}*$/u;

/** The best fit of any of the records that gave the job its name. */
export function fitOf({ job, nameKinds }: JobAdvice, judge: NameJudge): NameFit {
  const fits = [...nameKinds].map((kind) => judge(job, kind));
  const best = (kind: NameFit["kind"]): NameFit | undefined =>
    fits.find((fit) => fit.kind === kind);
  return best("sure") ?? best("doubtful") ?? best("foreign") ?? best("none") ?? SURE;
}

export const asProcess: NameJudge = (name, kind) => {
  if (kind === "process" || kind === "nextflow_job") return SURE;
  if (kind === "given") return PROCESS_NAME.test(name) ? SURE : doubtful("unusual for a process");
  if (kind === "cut") return CUT;
  const fit = kind !== "stamp" && PROCESS_NAME.test(name) ? foreign : none;
  return fit("not run by Nextflow, going by the records");
};

export const asSnugJob: NameJudge = (_, kind) => {
  if (kind === "cut") return CUT;
  return kind === "stamp" ? STAMP : SURE;
};

/** `jobs` are all that have advice: the rule `align` may have run `align/liver` as well. */
export function asRule(jobs: readonly string[]): NameJudge {
  const parents = new Set(jobs.flatMap((job) => /^[^/]+(?=\/)/.exec(job) ?? []));
  return (name, kind) => {
    const isPlain = PYTHON_NAME.test(name);
    // Snakemake cuts each entry at `:` and `=`, and hands it on as a command-line argument.
    const written = /^-|[:=]/.test(name) ? none("Snakemake reads no :, = or leading - here") : null;
    switch (kind) {
      case "rule":
        return written ?? SURE;
      case "given":
        return written ?? (isPlain ? SURE : doubtful(`unusual for a rule; ${CHECK_RULE}`));
      case "path":
        return isPlain && !parents.has(name)
          ? doubtful(`taken from a benchmark's path; ${CHECK_RULE}`)
          : none("the path leaves the rule open; give --rule-from, as in '{rule}/{sample}.txt'");
      case "slurm_job":
      case "stem":
        // Many profiles submit with `--job-name {rule}`.
        return isPlain ? doubtful(`taken from a Slurm job; ${CHECK_RULE}`) : none("not a rule");
      case "process":
        return written ?? foreign("run by Nextflow");
      case "nextflow_job":
        return none("run by Nextflow");
      case "stamp":
        return none("made up for one run; add Comment to sacct's -o");
      case "cut":
        return CUT;
    }
  };
}
