/** Which of Slurm's variables go with a job, and which with snug's own queries. */
import { InputError } from "../core/errors.js";
import { withoutShims } from "../system/shims.js";

/** These filter or reformat answers, or describe an allocation that snug itself runs in. */
const STEERING = /^(SLURM|SQUEUE|SINFO|SCONTROL|SCANCEL|SACCT)_/;
/** These say where the cluster is, and who is asking. */
const ACCESS = /^SLURM_(CONF|CONF_SERVER|JWT|SACK_\w+)$/;

/** What Slurm tells a job or a step about itself. `srun` would take much of it for options. */
const ALLOCATION = anyOf(`
  SLURM_(JOB|ARRAY|SUBMIT|TOPOLOGY|PTY|HET|PACK|PMI2|SRUN_COMM|CPU_BIND|MEM_BIND|MEM_PER)_.*
  SLURM_.*_(HET|PACK)_GROUP_\\d+  SLURM_STEP_(?!GRES$|KILLED_MSG).*  SLURM_.*_ON_NODE
  SLURM_(JOBID|STEPID|NODEID|LOCALID|PROCID|GTIDS|TASK_PID|PRIO_PROCESS|RESTART_COUNT|STEPMGR)
  SLURM_(NNODES|NPROCS|NTASKS.*|TASKS_PER_NODE|CPUS_PER_.*|GPUS|GPUS_PER_.*|TRES_PER_TASK)
  SLURM_(NODELIST|ARBITRARY_NODELIST|NODE_ALIASES|CLUSTER_NAME|WORKING_CLUSTER|SCRIPT_CONTEXT)
  SLURM_(LAUNCH_NODE_IPADDR|SRUN_TLS_CERT|RLIMIT_.*|PMIX_MAPPING_SERV|PMIXP_ABORT_AGENT_PORT)
  SLURMD_(NODENAME|TRES_.*)  SBATCH_MEM_BIND_.*`);

/** Only Slurm sets these, so any of them shows that the submitter is inside an allocation. */
const INSIDE = ["SLURM_JOB_ID", "SLURM_JOBID", "SLURM_JOB_NODELIST", "SLURM_CPUS_ON_NODE"];

/** Inside an allocation, Slurm, its plugins and the site's prologs set names like these for that job. */
const SET_FOR_A_JOB = anyOf(`
  SLURM_.*  SRUN_DEBUG  PMI_(FD|JOBID|RANK|SIZE)  PMIX_(RANK|NAMESPACE|HOSTNAME|SERVER_.*)`);

/** The manuals' input variables that are not also set from a job's options. They are the user's own. */
const SETTINGS = anyOf(`
  SLURM_(CLUSTERS|ACCOUNT|PARTITION|QOS|RESERVATION|CONSTRAINT|WCKEY|TIMELIMIT|SIGNAL|DEPENDENCY)
  SLURM_(MPI_TYPE|PMIX_.*|PMI_KVS_NO_DUP_KEYS|RESV_PORTS|HINT|EXACT|EXCLUSIVE|OVERLAP|THREADS)
  SLURM_(GRES|GRES_FLAGS|STEP_GRES|CORE_SPEC|THREAD_SPEC|BURST_BUFFER|POWER|DELAY_BOOT|IMMEDIATE)
  SLURM_(SPREAD_JOB|USE_MIN_NODES|REQ_SWITCH|WAIT4SWITCH|WAIT|NO_KILL|KILL_BAD_EXIT|EXIT_.*)
  SLURM_(BCAST.*|COMPRESS|SEND_LIBS|(TASK_)?(PRO|EPI)LOG|TEST_EXEC|REMOTE_CWD|WORKING_DIR)
  SLURM_(UNBUFFEREDIO|DISABLE_STATUS|SRUN_REDUCE_TASK_EXIT_MSG|STEP_KILLED_MSG_NODE_ID|DEBUG.*)
  SLURM_(TIME_FORMAT|BITSTR_LEN|TOPO_LEN|JSON|YAML|CONF_OUT)`);

/** In an allocation with GPUs, these name its devices. */
const DEVICES = /^((CUDA|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK)$/;

/** How `srun` words the binding that it gave a task. */
const STEP_BINDING = /^(quiet|verbose)(,|$)/;

/** Each would make the job something other than one attempt of the size that snug chose. */
const OVERRULING = /^SBATCH_(ARRAY_INX|WAIT|INPUT|ERROR|EXPORT|MEM_PER_\w+)$/;

const CLUSTER_VARIABLES = ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"];

/** `SBATCH_*` stays: sites use it to give each user an account or a partition. */
export function queryEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  return without(env, (name) => STEERING.test(name) && !ACCESS.test(name));
}

/** The submitter's environment, less what describes another allocation or would change the job. */
export function jobEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  const isInside = INSIDE.some((name) => env[name]);
  const isThatJobs = (name: string): boolean => {
    if (name === "SLURM_CPU_BIND") return STEP_BINDING.test(env[name] ?? "");
    if (DEVICES.test(name)) return Boolean(env.SLURM_JOB_GPUS ?? env.SLURM_STEP_GPUS);
    return SET_FOR_A_JOB.test(name) && !SETTINGS.test(name) && !ACCESS.test(name);
  };
  return without(
    env,
    (name) => ALLOCATION.test(name) || OVERRULING.test(name) || (isInside && isThatJobs(name)),
  );
}

/** Throws if the environment sends Slurm's commands to a cluster other than the one that snug asks. */
export function checkCluster(env: NodeJS.ProcessEnv, cluster: string | null): void {
  for (const name of CLUSTER_VARIABLES) {
    const asked = env[name];
    if (!asked || asked.toLowerCase() === cluster?.toLowerCase()) continue;
    const own = cluster === null ? "this host's cluster" : `this host's cluster, ${cluster}`;
    throw new InputError(
      `${name} is ${JSON.stringify(asked)}, but snug works only with ${own}; unset it, or point SLURM_CONF at the other cluster`,
    );
  }
}

function without(
  env: NodeJS.ProcessEnv,
  isDropped: (name: string) => boolean,
): Record<string, string> {
  const kept = Object.entries(env).filter(([name]) => !isDropped(name));
  return withoutShims(Object.fromEntries(kept)) as Record<string, string>;
}

function anyOf(patterns: string): RegExp {
  return new RegExp(`^(${patterns.trim().split(/\s+/).join("|")})$`);
}
