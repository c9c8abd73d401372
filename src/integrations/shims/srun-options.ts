/** What an `srun` inside a local batch job asks for. */
import { blaming, excerpt } from "../../config/blame.js";
import { choice } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { isOption, optionRules, takeOption } from "../getopt.js";
import { SBATCH_OPTIONS } from "../sbatch/options.js";
import * as values from "../sbatch/values.js";

const READ = `chdir,D= cpus-per-task,c= error,e= export= help,h input,i= job-name,J= jobid=
  kill-on-bad-exit,K? label,l mpi= nodes,N= ntasks,n= ntasks-per-node= tasks-per-node= open-mode=
  output,o= overcommit,O overlap preserve-env,E time,t= unbuffered,u usage version,V`;
/** On one machine, and within one grant, these change nothing. */
const WITHOUT_EFFECT = `accel-bind= bcast? bcast-exclude= compress? cpu-bind= cpu_bind=
  disable-status,X exact external-launcher immediate,I? interactive mem_bind= msg-timeout= pty?
  quit-on-interrupt relative,r= resv-ports? send-libs? slurmd-debug= threads,T=
  wait,W= whole x11?`;
const REFUSED = `async bb= bbf= container= container-id= epilog= het-group= multi-prog no-allocate,Z
  prolog= task-epilog= task-prolog= test-only`;

const OWN = optionRules(`${READ} ${WITHOUT_EFFECT} ${REFUSED}`);
const REFUSED_NAMES = optionRules(REFUSED).map(({ name }) => name);
/** srun takes sbatch's options too, for the allocation that it may make. */
export const SRUN_OPTIONS = [
  ...OWN,
  ...SBATCH_OPTIONS.filter(
    ({ name }) => !/^(array|wrap)$/.test(name) && !OWN.some((own) => own.name === name),
  ),
];

/** Flags beat these, and of two variables for one option the later counts. */
const INPUT_VARIABLES = {
  SLURM_NPROCS: "ntasks",
  SLURM_NTASKS: "ntasks",
  SRUN_CPUS_PER_TASK: "cpus-per-task",
  SLURM_EXPORT_ENV: "export",
  SRUN_EXPORT_ENV: "export",
  SLURM_KILL_BAD_EXIT: "kill-on-bad-exit",
  SLURM_LABELIO: "label",
  SLURM_OPEN_MODE: "open-mode",
  SLURM_OVERCOMMIT: "overcommit",
  SLURM_OVERLAP: "overlap",
  SLURM_UNBUFFEREDIO: "unbuffered",
};

export interface SrunArguments {
  /** The last word on each option, by its name. */
  given: Map<string, string>;
  command: string[];
}

export interface StepRequest {
  name: string | undefined;
  tasks: number;
  cpusPerTask: number | undefined;
  /** The job's CPUs, and how many of them the step must have to itself. */
  cpus: { ofJob: number; held: number };
  files: { input: string; output: string; error: string; append: boolean };
  exports: values.Exports;
  folder: string;
  timeoutMs: number | undefined;
  labels: boolean;
  /** Whether tasks share their stdout, and each line is held back until it is whole. */
  keepsLines: boolean;
  killsOnFailure: boolean;
  preservesEnv: boolean;
}

export function readSrunArguments(args: string[], env: NodeJS.ProcessEnv): SrunArguments {
  const given = new Map<string, string>();
  const command = [...args];
  while (isOption(command[0])) {
    for (const { option, value } of takeOption(command, SRUN_OPTIONS, "srun")) {
      given.set(option.name.replace(/^tasks-/, "ntasks-"), value);
    }
  }
  if (command[0] === "--") command.shift();
  // A step that says both how many nodes and how many tasks on each does not take the job's number.
  const countsTasks = given.has("nodes") && given.has("ntasks-per-node");
  for (const [variable, name] of Object.entries(INPUT_VARIABLES).reverse()) {
    const isOverruled = given.has(name) || (name === "ntasks" && countsTasks);
    if (env[variable] && !isOverruled) given.set(name, env[variable]);
  }
  return { given, command };
}

export function stepRequestOf({ given }: SrunArguments, env: NodeJS.ProcessEnv): StepRequest {
  const read = <Value>(name: string, parse: (text: string) => Value): Value | undefined => {
    const text = given.get(name);
    return text === undefined ? text : blaming(`--${name}=${excerpt(text)}`, () => parse(text));
  };
  const isOn = (name: string): boolean => (given.get(name) ?? "0") !== "0";
  const refused = REFUSED_NAMES.find((name) => given.has(name));
  if (refused) throw new InputError(`--${refused}: snug's srun cannot do this; use a cluster`);

  const tasks =
    read("ntasks", values.parseCount) ?? read("ntasks-per-node", values.parseCount) ?? 1;
  const cpusPerTask = read("cpus-per-task", values.parseCount);
  read("nodes", (nodes) => check(values.parseLeastNodes(nodes) === 1, "the job has one node"));
  read("jobid", (id) => check(id === env.SLURM_JOB_ID, "a step can only be in this job"));
  read("mpi", (type) => check(type === "none" || tasks === 1, "snug has no PMI; use mpirun"));

  // snug's own flags may have given the job fewer CPUs than it has tasks.
  const ofJob = Math.max(
    1,
    ...["JOB_CPUS_PER_NODE", "TASKS_PER_NODE"].map((name) => Number(env[`SLURM_${name}`]) || 1),
  );
  const asked = tasks * (cpusPerTask ?? 1);
  check(
    asked <= ofJob || isOn("overcommit"),
    `the step asks for ${asked} CPUs, and the job has ${ofJob}`,
  );
  const shares = isOn("overlap") || isOn("overcommit") || env.SLURM_STEP_ID !== undefined;
  const wanted = tasks * (cpusPerTask ?? (Number(env.SLURM_CPUS_PER_TASK) || 1));
  const output = given.get("output") ?? "all";
  const modes = choice("append", "a", "truncate", "t");
  return {
    name: given.get("job-name"),
    tasks,
    cpusPerTask,
    cpus: { ofJob, held: shares ? 0 : Math.min(ofJob, Math.ceil(Math.abs(wanted))) },
    files: {
      input: given.get("input") ?? "all",
      output,
      error: given.get("error") ?? output,
      append: read("open-mode", (mode) => modes.parse(mode, ""))?.startsWith("a") ?? false,
    },
    exports: read("export", (list) => values.parseExports(list, env)) ?? { all: true, named: {} },
    folder: given.get("chdir") ?? "",
    timeoutMs: read("time", values.parseTimeMs),
    labels: isOn("label"),
    keepsLines: tasks > 1 && !isOn("unbuffered") && !/%\d*t/.test(output),
    killsOnFailure: isOn("kill-on-bad-exit"),
    preservesEnv: isOn("preserve-env"),
  };
}

function check(holds: boolean, complaint: string): void {
  if (!holds) throw new InputError(complaint);
}
