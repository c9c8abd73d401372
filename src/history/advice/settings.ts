/** Writes advice in the language of the tool that is to apply it. */
import { stringify as stringifyToml } from "smol-toml";
import { memoryText } from "../../core/sizing/request.js";
import { count, formatBytes } from "../../core/units.js";
import type { JobAdvice } from "./advise-job.js";
import { someOf, type Advice } from "./advise.js";
import { forSharedSelectors, selectorOf } from "./selectors.js";
import { asProcess, asRule, asSnugJob, fitOf, type NameJudge } from "./setting-names.js";

export const SETTINGS_LANGUAGES = ["nextflow", "snakemake", "sbatch", "toml"] as const;
export type SettingsLanguage = (typeof SETTINGS_LANGUAGES)[number];

export interface Settings {
  text: string;
  /** Jobs that the text leaves out. */
  omitted: string[];
  /** One line for each reason to leave jobs out, or to doubt their names. */
  remarks: string[];
}

/** Whatever could end a line or a comment, or steer a terminal. */
const CONTROL = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\uFFFE\uFFFF]/gu;
const REACHES_UNADVISED = "its selector may also reach a process that has no advice";
const STEPS_NEED_SHARES =
  "under --mem, a step with no --mem of its own takes all the memory, and the others wait";

export function writeSettings(language: SettingsLanguage, advice: Advice): Settings {
  const { judge, write } = writerFor(language, advice);
  const omitted = new Map<string, string[]>();
  const doubted = new Map<string, string[]>();
  const add = (reasons: Map<string, string[]>, why: string, job: string): void => {
    if (reasons.get(why)?.push(job) === undefined) reasons.set(why, [job]);
  };
  const fits = advice.jobs.map((job) => ({ job, fit: fitOf(job, judge) }));
  // Whoever asks for this language, with none of its names in the records, means the foreign ones.
  const hasOwn = fits.some(({ fit }) => fit.kind === "sure");
  let jobs = fits.flatMap(({ job, fit }) => {
    if (fit.kind === "sure") return [job];
    const isLeftOut = fit.kind === "none" || (fit.kind === "foreign" && hasOwn);
    add(isLeftOut ? omitted : doubted, fit.why, job.job);
    if (isLeftOut) return [];
    return [{ ...job, warnings: [...job.warnings, `the name may match nothing: ${fit.why}`] }];
  });
  if (language === "nextflow") {
    const { safe, unsafe } = forSharedSelectors(jobs, advice.unadvised);
    for (const job of unsafe) add(omitted, REACHES_UNADVISED, job);
    jobs = safe;
  }
  const remarks = (reasons: Map<string, string[]>, verb: string): string[] =>
    [...reasons].map(([why, names]) => `${language} settings ${verb} ${someOf(names)} (${why})`);
  return {
    text: `${write(jobs).join("\n")}\n`,
    omitted: [...omitted.values()].flat(),
    remarks: [...remarks(omitted, "cannot name"), ...remarks(doubted, "may match nothing with")],
  };
}

interface Writer {
  judge: NameJudge;
  write: (jobs: readonly JobAdvice[]) => string[];
}

function writerFor(language: SettingsLanguage, { jobs }: Advice): Writer {
  switch (language) {
    case "nextflow":
      return { judge: asProcess, write: nextflowConfig };
    case "snakemake":
      return { judge: asRule(jobs.map(({ job }) => job)), write: snakemakeProfile };
    case "sbatch":
      // A person matches each block to its script.
      return { judge: () => ({ kind: "sure" }), write: sbatchLines };
    case "toml":
      return { judge: asSnugJob, write: snugToml };
  }
}

function nextflowConfig(jobs: readonly JobAdvice[]): string[] {
  const selectors = jobs.flatMap((job) => [
    // Groovy reads `\u` as an escape even in a comment.
    ...comments("    //", job).map((line) => line.replaceAll("\\u", "\\ u")),
    `    withName: ${groovyPattern(selectorOf(job))} {`,
    `        memory = { ${job.memoryMib}.MB * task.attempt }`,
    ...lineFor(job.cpus, (cpus) => `        cpus = ${cpus}`),
    ...lineFor(minutesOf(job), (minutes) => `        time = { ${minutes}.min * task.attempt }`),
    "    }",
  ]);
  return [
    "// From snug advise. Use it with: nextflow run -c THIS_FILE",
    "process {",
    ...selectors,
    "}",
  ];
}

function groovyPattern(pattern: string): string {
  const hex = (char: string): string => `\\x{${char.charCodeAt(0).toString(16)}}`;
  return `'${pattern.replace(CONTROL, hex).replace(/[\\']/g, "\\$&")}'`;
}

/** Lists of `RULE:KEY=VALUE` are the one form that Snakemake 7 and its successors all read. */
function snakemakeProfile(jobs: readonly JobAdvice[]): string[] {
  const resources = jobs.flatMap((job) => [
    ...comments("  #", job),
    yamlItem(`${job.job}:mem_mb=${job.memoryMib}`),
    ...lineFor(minutesOf(job), (minutes) => yamlItem(`${job.job}:runtime=${minutes}`)),
  ]);
  const threads = jobs.flatMap((job) =>
    lineFor(job.cpus, (cpus) => yamlItem(`${job.job}=${cpus}`)),
  );
  return [
    "# From snug advise. Save it as FOLDER/config.yaml, and use: snakemake --profile FOLDER",
    ...(resources.length > 0 ? ["set-resources:", ...resources] : []),
    ...(threads.length > 0 ? ["set-threads:", ...threads] : []),
  ];
}

function yamlItem(text: string): string {
  return `  - ${escapeControls(JSON.stringify(text))}`;
}

function sbatchLines(jobs: readonly JobAdvice[]): string[] {
  const blocks = jobs.flatMap((job) => [
    "",
    ...comments("#", job),
    ...(job.hasStepShares ? [`# Warning: ${STEPS_NEED_SHARES}`] : []),
    sbatchName(job),
    `#SBATCH --mem=${sizeOf(job)}`,
    ...lineFor(job.cpus, (cpus) => `#SBATCH --cpus-per-task=${cpus}`),
    ...lineFor(minutesOf(job), (minutes) => `#SBATCH --time=${slurmClock(minutes)}`),
  ]);
  return [
    "# From snug advise. Put each block in its job's script, in place of its lines for the same options.",
    "# Remove any --mem-per-cpu or --mem-per-gpu, which sbatch refuses beside --mem.",
    "# An srun line that names its own memory or CPUs must not ask for more than its job.",
    ...blocks,
  ];
}

/** A directive only where it gives the job the name that it has. Elsewhere it would rename it. */
function sbatchName({ job, nameKinds }: JobAdvice): string {
  const isWhole = [...nameKinds].every((kind) => kind === "slurm_job" || kind === "given");
  if (!isWhole || oneLine(job) !== job) return `# For ${oneLine(job)}`;
  // sbatch reads quotes and backslashes in a directive, but expands nothing.
  const word = /^[\w.:+@/-]+$/.test(job) ? job : `"${job.replace(/["\\]/g, "\\$&")}"`;
  return `#SBATCH --job-name=${word}`;
}

function slurmClock(minutes: number): string {
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:00`;
}

/** No `timeout`: snug starts a run no sooner for having one, so it could only end good runs. */
function snugToml(jobs: readonly JobAdvice[]): string[] {
  const tables = jobs.flatMap((job) => {
    const settings = { memory: sizeOf(job), cpus: job.cpus ?? undefined };
    const table = stringifyToml({ jobs: { [job.job]: settings } });
    return ["", ...comments("#", job), ...table.trim().split("\n").map(escapeControls)];
  });
  return ["# From snug advise, for snug.toml.", ...tables];
}

function sizeOf({ memoryMib }: JobAdvice): string {
  return memoryText({ kind: "range", min: memoryMib, max: memoryMib });
}

function minutesOf({ timeSeconds }: JobAdvice): number | null {
  return timeSeconds === null ? null : Math.ceil(timeSeconds / 60);
}

function lineFor(figure: number | null, write: (figure: number) => string): string[] {
  return figure === null ? [] : [write(figure)];
}

/** A warning may quote the user's records. */
function comments(marker: string, job: JobAdvice): string[] {
  const peak = job.maxPeakBytes === null ? "" : `, largest peak ${formatBytes(job.maxPeakBytes)}`;
  const warnings = job.warnings.map((warning) => `Warning: ${oneLine(warning)}`);
  return [`${count(job.runs, "run")}${peak}`, ...warnings].map((line) => `${marker} ${line}`);
}

function oneLine(text: string): string {
  return text.replace(CONTROL, " ");
}

/** Within the double quotes of YAML or TOML. */
function escapeControls(text: string): string {
  return text.replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
