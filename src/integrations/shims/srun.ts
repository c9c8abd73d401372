/** Plans a step of a local batch job, and prints the plan as shell text for `srun.sh` to carry out. */
import {
  accessSync,
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { blaming, excerpt } from "../../config/blame.js";
import { shellQuote } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import { currentFolder } from "../../shell/encoding.js";
import { print, say } from "../../shell/output/print.js";
import { withoutShims } from "../../system/shims.js";
import { orNull, systemCause } from "../../system/system-error.js";
import { fileNameOf, NO_INDEX } from "../../core/batch-files.js";
import { VERSION_LINE } from "../sbatch/version.js";
import { BEGIN_SHELL, EXEC_WITH_KEPT, KEEP_VARIABLES, programWords } from "../shell-environment.js";
import { OWN_NAME } from "./call.js";
import { EXECUTOR_FLAG } from "./files.js";
import { readSrunArguments, stepRequestOf, type StepRequest } from "./srun-options.js";

/** Slurm's status for a program that it cannot find, and its usual time from SIGTERM to SIGKILL. */
const NOT_FOUND = 2;
const GRACE_SECONDS = 30;

const HELP = `Usage: srun [options] PROGRAM [ARGUMENT...]

Runs tasks inside a batch job that snug runs on one machine. It acts on -n, -c, --ntasks-per-node,
-o, -e, -i, --open-mode, -l, -u, -D, -J, -K, -t, -E, -O, --overlap and --export, as Slurm does.
Options for placement and binding are taken, and have no effect.
`;

/** The first word is the flag for an executor that the shims' folder was written with, or empty. */
export function srun([executor = "", ...args]: string[]): number {
  return blaming("srun", () => plan(executor, args));
}

function plan(executor: string, args: string[]): number {
  const { env } = process;
  const isInCluster =
    Boolean(env.SLURM_JOB_ID) && (env.SLURM_CLUSTER_NAME ?? OWN_NAME) !== OWN_NAME;
  if (isInCluster || (executor === `${EXECUTOR_FLAG}slurm` && !env.SNUG_STEPS))
    return passToSlurm(args);
  const typed = readSrunArguments(args, env);
  if (typed.given.has("version")) return answer(VERSION_LINE);
  if (typed.given.has("help") || typed.given.has("usage")) return answer(HELP);
  const steps = env.SNUG_STEPS ?? "";
  if (!orNull(() => statSync(steps))) {
    throw new InputError(
      "this works only inside a batch job on snug's own workers; use snug run, or sbatch --wrap",
    );
  }
  const step = stepRequestOf(typed, env);
  const [name] = typed.command;
  if (name === undefined) throw new InputError("give a program to run");
  const folder = resolve(currentFolder(), step.folder);
  if (!orNull(() => statSync(folder).isDirectory()))
    throw new InputError(`cannot run in ${folder}`);
  const program = findProgram(name, folder, env);
  if (program === null) {
    say(`srun: ${excerpt(name)}: no such program, or it cannot be run`);
    return NOT_FOUND;
  }
  const id = takeStepId(steps);
  const lines = [
    BEGIN_SHELL,
    `shift ${args.length - typed.command.length + 1}`,
    `set -- ${programWords(program).map(shellQuote).join(" ")} "$@"`,
    `snug_step=${shellQuote(join(steps, `step.${id}`))} snug_tasks=${step.tasks}`,
    ...settingLines(step),
    ...fileLines(step, id, folder),
    ...taskLines(step, id, folder),
  ];
  print(lines.join("\n"));
  return 0;
}

/** A step of a real job, or a job of its own, takes no id of snug's. */
function passToSlurm(args: string[]): number {
  const typed = orNull(() => readSrunArguments(args, {}).given);
  const namesJob =
    typed?.has("dependency") === true ||
    (typed?.get("jobid") ?? process.env.SLURM_JOB_ID) !== process.env.SLURM_JOB_ID;
  if (namesJob)
    throw new InputError(
      "job ids here are snug's, and Slurm's srun would take them for other jobs",
    );
  const program = findProgram("srun", "/", withoutShims(process.env));
  if (program === null) throw new InputError("Slurm's own srun is not on the PATH");
  print(
    [BEGIN_SHELL, KEEP_VARIABLES, `set -- ${shellQuote(program)} "$@"`, EXEC_WITH_KEPT].join("\n"),
  );
  return 0;
}

function answer(text: string): number {
  print(`printf %s ${shellQuote(text)}; exit 0`);
  return 0;
}

/** Unlike a shell, Slurm also looks in the working directory. */
function findProgram(name: string, folder: string, env: NodeJS.ProcessEnv): string | null {
  const places = name.includes("/") ? [] : (env.PATH ?? "").split(delimiter);
  const paths = [...places, ""].map((place) => resolve(folder, place, name));
  const isProgram = (path: string): boolean => {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  };
  return paths.find((path) => orNull(() => isProgram(path))) ?? null;
}

/** `srun.sh` lets one step be planned at a time. */
function takeStepId(steps: string): number {
  const counter = join(steps, "next-step");
  const id = Number(orNull(() => readFileSync(counter, "utf8")));
  writeFileSync(counter, String(id + 1));
  mkdirSync(join(steps, `step.${id}`));
  return id;
}

function settingLines({
  tasks,
  cpus,
  labels,
  keepsLines,
  killsOnFailure,
  timeoutMs = 0,
  files,
}: StepRequest): string[] {
  // Nothing has to watch over a lone task, so the shim becomes it.
  const isSimple = tasks === 1 && !labels && timeoutMs === 0 && files.input === "all";
  return [
    `snug_job_cpus=${cpus.ofJob} snug_cpus=${cpus.held} snug_is_simple=${isSimple ? 1 : ""}`,
    `snug_label_width=${labels ? String(tasks - 1).length : ""}`,
    `snug_keeps_lines=${keepsLines ? 1 : ""}`,
    `snug_kills_on_failure=${killsOnFailure ? 1 : ""}`,
    `snug_seconds=${Math.ceil(timeoutMs / 1000)} snug_grace=${GRACE_SECONDS}`,
  ];
}

/**
 * Defines `snug_files`, which redirects the output of task `$snug_rank`, and `snug_input`, which names
 * its input. Tasks may share a file, so each file is emptied here and then appended to.
 */
function fileLines({ tasks, files, name }: StepRequest, id: number, folder: string): string[] {
  const pathOf = (pattern: string, rank: number): string | null => {
    if (pattern === "all" || pattern === String(rank)) return null;
    if (/^\d+$/.test(pattern) && Number(pattern) < tasks) return "/dev/null";
    return resolve(folder, fileNameOf(pattern, fieldsOf(name, id, rank)));
  };
  const outputs: string[] = [];
  const inputs: string[] = [];
  for (let rank = 0; rank < tasks; rank += 1) {
    const redirections = [files.output, files.error].map((pattern, index) => {
      const path = pathOf(pattern, rank);
      return path === null ? "" : `${index + 1}>>${opened(path, files.append ? "a" : "w")}`;
    });
    const input = pathOf(files.input, rank);
    outputs.push(`${rank}) exec ${redirections.join(" ")} ;;`);
    inputs.push(`${rank}) snug_in=${input === null ? "" : opened(input, "r")} ;;`);
  }
  return [
    ...["snug_files() { case $snug_rank in", ...outputs, "esac; }"],
    ...["snug_input() { case $snug_rank in", ...inputs, "esac; }"],
  ];
}

function fieldsOf(
  name: string | undefined,
  id: number,
  rank: number,
): Record<string, string | number> {
  const { env } = process;
  const job = Number(env.SLURM_JOB_ID);
  return {
    ...{ j: job, J: `${job}.${id}`, s: id, t: rank, n: 0 },
    ...{ A: Number(env.SLURM_ARRAY_JOB_ID ?? job), a: Number(env.SLURM_ARRAY_TASK_ID ?? NO_INDEX) },
    ...{ x: name ?? env.SLURM_JOB_NAME ?? "", u: env.SLURM_JOB_USER ?? "" },
    N: (env.SLURMD_NODENAME ?? "").replace(/\..*/, ""),
  };
}

/**
 * Returns the path as a word. As in newer Slurm, an output's folder is made. A pipe or device
 * is left for the task to open.
 */
function opened(path: string, flags: string): string {
  try {
    const isSpecial = /^\/(dev|proc)\//.test(path) && !path.startsWith("/dev/shm/");
    if (isSpecial || orNull(() => statSync(path).isFIFO())) return shellQuote(path);
    if (flags !== "r") mkdirSync(dirname(path), { recursive: true });
    closeSync(openSync(path, flags));
    return shellQuote(path);
  } catch (error) {
    throw new InputError(`cannot open ${path}: ${systemCause(error)}`);
  }
}

/** Defines `snug_task`, which becomes task `$snug_rank`. */
function taskLines(step: StepRequest, id: number, folder: string): string[] {
  const { exports } = step;
  const slurms = Object.entries(process.env).filter(([name]) => /^(SLURM|SNUG_)/.test(name));
  const variables = {
    ...(exports.all ? {} : Object.fromEntries(slurms)),
    ...(exports.all && threadVariables(step)),
    ...exports.named,
    ...stepVariables(step, id),
  };
  const words = Object.entries(variables).map(([name, value]) => shellQuote(`${name}=${value}`));
  const own = "SLURM_PROCID=$snug_rank SLURM_LOCALID=$snug_rank SLURM_TASK_PID=$snug_pid";
  return [
    KEEP_VARIABLES,
    "snug_task() {",
    `cd ${shellQuote(folder)} || exit; read -r snug_pid snug_rest </proc/self/stat`,
    `set -- ${words.join(" ")} ${own} "$@"`,
    exports.all ? EXEC_WITH_KEPT : 'exec /usr/bin/env -i -- "$@"',
    "}",
  ];
}

/** snug sizes thread pools for the whole job, unless the user has. Each task gets its share. */
function threadVariables({ tasks, cpusPerTask }: StepRequest): Record<string, number> {
  const { env } = process;
  const names = Object.keys(env).filter(
    (name) => name.endsWith("_THREADS") && env[name] === env.SNUG_THREADS,
  );
  const share = cpusPerTask ?? (Math.floor(Number(env.SNUG_THREADS) / tasks) || 1);
  return Object.fromEntries(names.map((name) => [name, share]));
}

function stepVariables(step: StepRequest, id: number): Record<string, string | number> {
  const { tasks, name, cpusPerTask, preservesEnv } = step;
  return {
    ...{ SLURM_STEP_ID: id, SLURM_STEPID: id, SLURM_STEP_NUM_NODES: 1 },
    ...{ SLURM_STEP_NUM_TASKS: tasks, SLURM_STEP_TASKS_PER_NODE: tasks },
    SLURM_STEP_NODELIST: process.env.SLURM_JOB_NODELIST ?? "",
    SLURM_GTIDS: Array.from({ length: tasks }, (_, rank) => rank).join(","),
    ...{ SLURM_LAUNCH_NODE_IPADDR: "127.0.0.1", SLURM_SRUN_COMM_HOST: "127.0.0.1" },
    ...(!preservesEnv && { SLURM_NTASKS: tasks, SLURM_NPROCS: tasks, SLURM_TASKS_PER_NODE: tasks }),
    ...(name !== undefined && { SLURM_JOB_NAME: name }),
    ...(cpusPerTask && {
      SLURM_CPUS_PER_TASK: cpusPerTask,
      SLURM_CPUS_ON_NODE: tasks * cpusPerTask,
    }),
  };
}
