/** The commands that snug wraps other tools' scripts in, and how a listing shows them. */
import { argvOf, commandLineOf, commandText, shellQuote } from "./command-text.js";
import { SHELLS, unquote } from "./shell-text.js";

/** A batch job's launcher travels in variables that begin with this. */
export const LAUNCHER_VARIABLE = "SNUG_SBATCH_";
/** By these a worker gives a batch job a folder of its own, the shims, and the Node that runs them. */
export const BATCH_VARIABLES = {
  folder: "SNUG_BATCH_FOLDER",
  shims: "SNUG_BATCH_SHIMS",
  node: "SNUG_BATCH_NODE",
};
const RUN_LAUNCHER = new RegExp(
  `^eval "unset( ${LAUNCHER_VARIABLE}\\d+)+; (\\$${LAUNCHER_VARIABLE}\\d+)+"$`,
);

/**
 * Started again as it is, a Snakemake job script would take what a killed attempt left for a
 * finished output, and succeed. So later attempts run a copy that heeds the marks on such files.
 */
export const IGNORE_INCOMPLETE = " --ignore-incomplete ";
const RUN_JOB_SCRIPT =
  '[ "$SNUG_ATTEMPT" = 1 ] && exec "$0"; ' +
  `sed '/^#/!s/${IGNORE_INCOMPLETE}/ --rerun-incomplete /' "$0" >"$0.again" && ` +
  'chmod +x "$0.again" && exec "$0.again"';

/** What was given to sbatch, where it was. Jobs that an earlier snug stored have none of this. */
export interface JobDetails {
  comment?: string;
  account?: string;
  qos?: string;
  /** The files' names as typed, with their `%` fields. */
  input?: string;
  output?: string;
  error?: string;
  openMode?: string;
  tasks?: number;
  cpusPerTask?: number;
  /** It serves a pool, and so runs until it is stopped. */
  isWorker?: boolean;
}

/** The other details are strings. */
const DETAIL_TYPES = new Map([
  ["tasks", "number"],
  ["cpusPerTask", "number"],
  ["isWorker", "boolean"],
]);

/** What the shims need to know of a batch job. Its arguments hold it. */
export interface JobLabel extends JobDetails {
  origin: "sbatch" | "nextflow";
  name: string;
  partition: string;
  /** `position` counts from 0 through the array, whose runs have consecutive ids. */
  task: { index: number; position: number } | null;
}

/** The label's last word: the task as `INDEX@POSITION`, if any, and then the details as JSON. */
const MARKS = /^(?:(\d+)@(\d+))?(\{[^]*)?$/;

/** Leaves the label in variables, and the script's arguments in `"$@"`. */
export const READ_LABEL =
  "snug_name=$1 snug_task=${3%%[{]*}; shift 3\n" +
  "snug_index=${snug_task%@*} snug_position=${snug_task#*@}";

export function batchJobArgv(variables: string[], label: JobLabel, args: string[]): string[] {
  const { origin, name, partition, task, ...details } = label;
  const launcher = variables.map((variable) => `$${variable}`).join("");
  const text = `eval "unset ${variables.join(" ")}; ${launcher}"`;
  const marks = (task === null ? "" : `${task.index}@${task.position}`) + JSON.stringify(details);
  return ["/bin/sh", "-c", text, origin, name, partition, marks, ...args];
}

/** The inverse of `batchJobArgv`; null for any other command. */
export function readBatchJob(argv: string[]): { label: JobLabel; args: string[] } | null {
  const [text = "", origin, name = "", partition = "", marks = "", ...args] = afterShell(argv);
  if (!RUN_LAUNCHER.test(text) || (origin !== "sbatch" && origin !== "nextflow")) return null;
  const [, index, position, json = "{}"] = MARKS.exec(marks) ?? [];
  const task = index === undefined ? null : { index: Number(index), position: Number(position) };
  return { label: { ...detailsOf(json), origin, name, partition, task }, args };
}

/** Anyone may submit a command that looks like a batch job, and it must not break a listing. */
function detailsOf(json: string): JobDetails {
  try {
    const entries = Object.entries(JSON.parse(json) as object);
    const typeOf = (key: string): string => DETAIL_TYPES.get(key) ?? "string";
    return Object.fromEntries(entries.filter(([key, value]) => typeof value === typeOf(key)));
  } catch {
    return {};
  }
}

const BEFORE_SCRIPT = "snug_file=$snug_folder/slurm_script\nprintf %s ";

/** The lines by which a launcher writes its batch script to `$snug_file`. */
export function savingScript(text: string): string {
  return `${BEFORE_SCRIPT}${shellQuote(text)} >"$snug_file" && chmod 700 "$snug_file" || exit 125`;
}

/** The inverse of `savingScript`, as far as the launcher's first variable holds the script. */
export function savedScript(variables: Readonly<Record<string, string>>): string {
  const [, rest = ""] = (variables[`${LAUNCHER_VARIABLE}0`] ?? "").split(BEFORE_SCRIPT, 2);
  // The variable may end within the quotes.
  return unquote(/^(?:'[^']*'|\\')*/.exec(`${rest}'`)?.[0] ?? "");
}

/** A command that names what a batch script does: its arguments, and for a shell also its text. */
export function scriptArgv(text: string, args: string[]): string[] {
  const [firstLine = ""] = text.split("\n", 1);
  const isShell = firstLine.split(/[\s/]/).some((word) => SHELLS.has(word));
  return [...(isShell ? argvOf(text) : []), "script", ...args];
}

export function jobScriptArgv(path: string): string[] {
  return ["/bin/sh", "-c", RUN_JOB_SCRIPT, path];
}

/** A run's command as one would type it, without the wrapping that its user never wrote. */
export function typedCommand(argv: string[]): string {
  const [text, ...script] = afterShell(argv);
  if (text === RUN_JOB_SCRIPT) return commandText(script);
  const job = readBatchJob(argv);
  if (job === null) return commandText(commandLineOf(argv));
  const { name, task } = job.label;
  const title = `(batch script ${name}${task === null ? "" : `, task ${task.index}`})`;
  return job.args.length === 0 ? title : `${title} ${commandText(job.args)}`;
}

function afterShell([program, flag, ...rest]: string[]): string[] {
  return program === "/bin/sh" && flag === "-c" ? rest : [];
}
