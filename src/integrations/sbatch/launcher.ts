/** The shell text that gives a batch script what it expects of Slurm, and then becomes the script. */
import { hostname } from "node:os";
import { shellQuote } from "../../core/command-text.js";
import { READ_LABEL } from "../../core/tool-commands.js";
import { currentFolder } from "../../shell/encoding.js";
import { defaultOutput, NO_INDEX, partsOf } from "./file-names.js";
import type { BatchRequest } from "./request.js";
import type { Script } from "./script.js";

/** Shell words for the fields of a file name. Those that are numbers may be padded, as in `%4a`. */
const NUMBERS: Record<string, string> = {
  j: '"$SNUG_RUN"',
  J: '"$SNUG_RUN"',
  A: '"$((SNUG_RUN - ${snug_position:-0}))"',
  a: `"\${snug_index:-${NO_INDEX}}"`,
  n: "0",
  t: "0",
};
const TEXTS: Record<string, string> = {
  x: '"$snug_name"',
  u: '"$(id -un)"',
  N: '"${snug_host%%.*}"',
  s: "batch",
};

/** Inside a real allocation, Slurm's own variables are left as they are, since `srun` needs them. */
export function launcherOf(script: Script, request: BatchRequest, isOnSlurm: boolean): string {
  const variables = {
    ...(isOnSlurm ? {} : allocationVariables(request)),
    ...jobVariables(request),
  };
  return [
    READ_LABEL,
    "snug_host=$(uname -n)",
    ...Object.entries(variables).map(([name, word]) => `export ${name}=${word}`),
    '[ "$SNUG_ATTEMPT" = 1 ] || export SLURM_RESTART_COUNT=$((SNUG_ATTEMPT - 1))',
    // The file is gone before the script starts, so no kill can leave it behind.
    "snug_file=$(mktemp) || exit 125",
    `printf %s ${shellQuote(script.text)} >"$snug_file" || exit 125`,
    'exec 9<"$snug_file"; rm "$snug_file"',
    redirections(request),
    `exec ${script.interpreter.map(shellQuote).join(" ")} /dev/fd/9 "$@"`,
  ].join("\n");
}

function allocationVariables({
  partition,
  tasks,
  cpusPerTask,
}: BatchRequest): Record<string, string> {
  const count = tasks ?? 1;
  const variables = {
    SLURM_JOB_ID: "$SNUG_RUN",
    SLURM_JOBID: "$SNUG_RUN",
    SLURM_JOB_PARTITION: partition && shellQuote(partition),
    SLURM_JOB_NODELIST: '"$snug_host"',
    SLURM_NODELIST: '"$snug_host"',
    SLURMD_NODENAME: '"$snug_host"',
    SLURM_JOB_NUM_NODES: "1",
    SLURM_NNODES: "1",
    SLURM_PROCID: "0",
    SLURM_CPUS_ON_NODE: "$SNUG_CPUS",
    SLURM_JOB_CPUS_PER_NODE: "$SNUG_CPUS",
    SLURM_MEM_PER_NODE: "$SNUG_MEMORY_MIB",
    SLURM_NTASKS: tasks && String(tasks),
    SLURM_NPROCS: tasks && String(tasks),
    SLURM_CPUS_PER_TASK: cpusPerTask && `$(((SNUG_CPUS + ${count - 1}) / ${count}))`,
  };
  return Object.fromEntries(
    Object.entries(variables).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
}

function jobVariables({ array }: BatchRequest): Record<string, string> {
  const variables = {
    SLURM_JOB_NAME: '"$snug_name"',
    SLURM_SUBMIT_DIR: shellQuote(currentFolder()),
    SLURM_SUBMIT_HOST: shellQuote(hostname()),
  };
  if (array === undefined) return variables;
  return {
    ...variables,
    SLURM_ARRAY_JOB_ID: "$((SNUG_RUN - snug_position))",
    SLURM_ARRAY_TASK_ID: "$snug_index",
    SLURM_ARRAY_TASK_COUNT: String(array.indexes.length),
    SLURM_ARRAY_TASK_MIN: String(array.indexes[0]),
    SLURM_ARRAY_TASK_MAX: String(array.indexes.at(-1)),
  };
}

/** Without a file of its own, stderr goes with stdout. */
function redirections({ files, array }: BatchRequest): string {
  const { input = "/dev/null", output = defaultOutput(array !== undefined) } = files;
  const operator = files.append ? ">>" : ">";
  const isMerged = files.error === undefined || files.error === output;
  const errors = isMerged ? "2>&1" : `2${operator}${fileWord(files.error ?? "")}`;
  return `exec <${fileWord(input)} ${operator}${fileWord(output)} ${errors}`;
}

function fileWord(pattern: string): string {
  const words = partsOf(pattern).map(({ text, field = "", width }) => {
    const number = NUMBERS[field];
    if (number === undefined) return TEXTS[field] ?? shellQuote(text);
    return width === 0 ? number : `"$(printf %0${width}d ${number})"`;
  });
  return words.join("");
}
