/** The variables that Slurm gives a batch script, as words for the launcher's shell. */
import { hostname } from "node:os";
import { shellQuote } from "../../core/command-text.js";
import { currentFolder } from "../../shell/encoding.js";
import { OWN_NAME } from "../shims/call.js";
import type { BatchRequest, Options } from "./request.js";

/** A variable whose word is missing or empty is not set. */
type Words = Record<string, string | 0 | undefined>;

/** These are snug's to set even inside a real allocation. */
const OF_SUBMISSION = ["ARRAY_*", "EXPORT_ENV", "RESTART_COUNT"];
/** Users' own settings, such as `SLURM_CONF`, are not among these. */
const OF_ALLOCATION = `CLUSTER_NAME CPUS_* CPU_BIND* DISTRIBUTION GPUS* GTIDS HET_* JOB* LAUNCH_*
  LOCALID MEM_* NNODES NODE* NPROCS NTASKS* OPEN_MODE PMI* PRIO_PROCESS PROCID PTY_* SRUN_* STEP*
  TASKS_PER_NODE THREADS_PER_CORE TOPOLOGY_* TRES_* UMASK WORKING_CLUSTER`.split(/\s+/);

/** sbatch repeats these options in variables. */
const REPEATED = {
  SLURM_JOB_ACCOUNT: ["account"],
  SLURM_JOB_QOS: ["qos"],
  SLURM_JOB_RESERVATION: ["reservation"],
  SLURM_JOB_DEPENDENCY: ["dependency"],
  SLURM_NTASKS_PER_NODE: ["ntasks-per-node", "tasks-per-node"],
  SLURM_CPUS_PER_GPU: ["cpus-per-gpu"],
  SLURM_GPUS: ["gpus"],
  SLURM_GPUS_PER_NODE: ["gpus-per-node"],
  SLURM_GPUS_PER_TASK: ["gpus-per-task"],
};

/**
 * Clears what an enclosing job has left, whether around the submitter or around the worker. Inside a
 * real allocation, Slurm's own variables stay as they are, since `srun` needs them.
 */
export function variableLines(
  request: BatchRequest,
  options: Options,
  isOnSlurm: boolean,
): string[] {
  const stale = [...OF_SUBMISSION, ...(isOnSlurm ? [] : OF_ALLOCATION)];
  const pattern = stale.join("\\|").replaceAll("*", "[A-Z0-9_]*");
  const words = {
    ...(isOnSlurm ? {} : { ...machineWords(), ...allocationWords(request, options) }),
    ...submissionWords(request, options),
  };
  return [
    `eval "unset SNUG_STEPS $(snug_words '/^SLURM_\\(${pattern}\\)=/!d;s/=.*//' </proc/$$/environ)"`,
    ...Object.entries(words).flatMap(([name, word]) => (word ? `export ${name}=${word}` : [])),
    '[ "$SNUG_ATTEMPT" = 1 ] || export SLURM_RESTART_COUNT=$((SNUG_ATTEMPT - 1))',
  ];
}

function machineWords(): Words {
  return {
    ENVIRONMENT: "BATCH",
    TMPDIR: '"${TMPDIR:-/tmp}"',
    HOSTNAME: '"$snug_host"',
    SLURMD_NODENAME: '"$snug_host"',
    SLURM_CLUSTER_NAME: OWN_NAME,
    SLURM_JOB_ID: "$SNUG_RUN",
    SLURM_JOBID: "$SNUG_RUN",
    SLURM_JOB_USER: '"$snug_user"',
    SLURM_JOB_UID: "$(id -u)",
    SLURM_JOB_GID: "$(id -g)",
    SLURM_JOB_NODELIST: '"$snug_host"',
    SLURM_NODELIST: '"$snug_host"',
    SLURM_TOPOLOGY_ADDR: '"$snug_host"',
    SLURM_TOPOLOGY_ADDR_PATTERN: "node",
    SLURM_JOB_NUM_NODES: "1",
    SLURM_NNODES: "1",
    SLURM_NODEID: "0",
    SLURM_PROCID: "0",
    SLURM_LOCALID: "0",
    SLURM_GTIDS: "0",
    SLURM_PRIO_PROCESS: "$(nice)",
  };
}

function allocationWords(request: BatchRequest, options: Options): Words {
  const { partition, tasks, cpusPerTask, gpus } = request;
  const memory = options.last("mem", "mem-per-cpu", "mem-per-gpu")?.option.name;
  const repeated = Object.entries(REPEATED).map(([name, flags]) => {
    const value = options.last(...flags)?.value;
    return [name, value && shellQuote(value)] as const;
  });
  const count = tasks ?? 1;
  return {
    ...Object.fromEntries(repeated),
    SLURM_JOB_PARTITION: shellQuote(partition || OWN_NAME),
    SLURM_CPUS_ON_NODE: "$SNUG_CPUS",
    SLURM_JOB_CPUS_PER_NODE: "$SNUG_CPUS",
    SLURM_CPUS_PER_TASK: cpusPerTask && `$(((SNUG_CPUS + ${count - 1}) / ${count}))`,
    SLURM_NTASKS: tasks && String(tasks),
    SLURM_NPROCS: tasks && String(tasks),
    SLURM_TASKS_PER_NODE: String(count),
    SLURM_MEM_PER_NODE: "$SNUG_MEMORY_MIB",
    SLURM_MEM_PER_CPU: memory === "mem-per-cpu" ? "$((SNUG_MEMORY_MIB / SNUG_CPUS))" : undefined,
    SLURM_MEM_PER_GPU: memory === "mem-per-gpu" ? `$((SNUG_MEMORY_MIB / ${gpus || 1}))` : undefined,
    SLURM_GPUS_ON_NODE: gpus && String(gpus),
    SLURM_JOB_GPUS: gpus && '"$CUDA_VISIBLE_DEVICES"',
  };
}

function submissionWords({ array, files }: BatchRequest, options: Options): Words {
  const exported = options.last("export")?.value ?? "ALL";
  const words = {
    SLURM_JOB_NAME: '"$snug_name"',
    SLURM_TASK_PID: "$$",
    SLURM_SUBMIT_DIR: shellQuote(currentFolder()),
    SLURM_SUBMIT_HOST: shellQuote(hostname()),
    SLURM_EXPORT_ENV: /^all$/i.test(exported) ? undefined : shellQuote(exported),
    SLURM_OPEN_MODE: files.append ? "a" : undefined,
  };
  if (array === undefined) return words;
  const { indexes } = array;
  return {
    ...words,
    SLURM_ARRAY_JOB_ID: "$((SNUG_RUN - snug_position))",
    SLURM_ARRAY_TASK_ID: "$snug_index",
    SLURM_ARRAY_TASK_COUNT: String(indexes.length),
    SLURM_ARRAY_TASK_MIN: String(indexes[0]),
    SLURM_ARRAY_TASK_MAX: String(indexes.at(-1)),
    SLURM_ARRAY_TASK_STEP: /:(\d+)/.exec(options.last("array")?.value ?? "")?.[1] ?? "1",
  };
}
