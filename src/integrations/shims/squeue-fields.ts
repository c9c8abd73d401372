/** The fields of squeue's `--format` and `--Format`. */
import { OWN_NAME } from "./call.js";
import type { Fields } from "./columns.js";
import { exitOf, fileOf, GID, tresOf, UID, USER, type Job } from "./job-facts.js";
import { shortClock, sizeText, timeText } from "./notation.js";

const NONE = "(null)";

export const SQUEUE_FIELDS: Fields<Job> = {
  "i JobArrayID": ["JOBID", ({ id }) => id],
  "A JobID": ["JOBID", ({ run }) => run.id],
  "F ArrayJobID": ["ARRAY_JOB_ID", ({ jobId }) => jobId],
  "K ArrayTaskID": ["ARRAY_TASK_ID", ({ task }) => task?.index ?? "N/A"],
  "j Name": ["NAME", ({ name }) => name],
  "k Comment": ["COMMENT", ({ comment }) => comment ?? NONE],
  "P Partition": ["PARTITION", ({ partition }) => partition],
  "a Account": ["ACCOUNT", ({ account }) => account ?? NONE],
  "q QOS": ["QOS", ({ qos }) => qos ?? NONE],
  "u UserName": ["USER", () => USER],
  "U UserID": ["UID", () => UID],
  "g GroupName": ["GROUP", () => GID],
  "G GroupID": ["GROUP", () => GID],
  "t StateCompact": ["ST", ({ code }) => code],
  "T State": ["STATE", ({ state }) => state],
  "r Reason": ["REASON", ({ reason }) => reason],
  "R ReasonList": [
    "NODELIST(REASON)",
    (job) => (job.reason === "None" ? job.node : `(${job.reason})`),
  ],
  "E Dependency": ["DEPENDENCY", ({ dependency }) => dependency],
  "Q PriorityLong": ["PRIORITY", ({ run }) => run.priority],
  "p Priority": ["PRIORITY", ({ run }) => (run.priority / 2 ** 32).toFixed(14)],
  "y Nice": ["NICE", ({ run }) => -run.priority],
  "V SubmitTime": ["SUBMIT_TIME", ({ submitted }) => timeText(submitted)],
  "S StartTime": ["START_TIME", (job) => timeOrNone(startOf(job))],
  "e EndTime": ["END_TIME", (job) => timeOrNone(expectedEndOf(job))],
  "M TimeUsed": ["TIME", ({ elapsedMs }) => shortClock(elapsedMs)],
  "l TimeLimit": ["TIME_LIMIT", ({ limitMs }) => timeLeft(limitMs, 0)],
  "L TimeLeft": ["TIME_LEFT", ({ limitMs, elapsedMs }) => timeLeft(limitMs, elapsedMs)],
  "C NumCPUs": ["CPUS", ({ cpus }) => cpus],
  "c MinCPUs": ["MIN_CPUS", ({ cpusPerTask }) => cpusPerTask ?? 1],
  "m MinMemory": ["MIN_MEMORY", ({ memoryMib }) => sizeText(memoryMib * 1024)],
  "b tres-per-node Gres": [
    "TRES_PER_NODE",
    ({ run }) => (run.gpus ? `gres/gpu:${run.gpus}` : "N/A"),
  ],
  "D NumNodes": ["NODES", () => 1],
  "N NodeList": ["NODELIST", ({ node }) => node],
  "B BatchHost": ["EXEC_HOST", ({ node }) => node || "n/a"],
  "Z WorkDir": ["WORK_DIR", ({ run }) => run.cwd],
  // No job has any of these under snug.
  "d MinTmpDisk": ["MIN_TMP_DISK", () => 0],
  "f Feature": ["FEATURES", () => NONE],
  "n ReqNodes": ["REQ_NODES", () => ""],
  "x ExcNodes": ["EXC_NODES", () => ""],
  "Y SchedNodes": ["SCHEDNODES", () => NONE],
  "v Reservation": ["RESERVATION", () => NONE],
  "w WCKey": ["WCKEY", () => NONE],
  "W Licenses": ["LICENSES", () => NONE],
  "o Command": ["COMMAND", () => NONE],
  "h OverSubscribe": ["OVER_SUBSCRIBE", () => "OK"],
  "O Contiguous": ["CONTIGUOUS", () => 0],
  "X CoreSpec": ["CORE_SPEC", () => "N/A"],
  "H Sockets": ["SOCKETS_PER_NODE", () => "*"],
  "I Cores": ["CORES_PER_SOCKET", () => "*"],
  "J Threads": ["THREADS_PER_CORE", () => "*"],
  "z SCT": ["S:C:T", () => "*:*:*"],
  Cluster: ["CLUSTER", () => OWN_NAME],
  NumTasks: ["TASKS", ({ tasks }) => tasks ?? 1],
  "cpus-per-task CPUsPerTask": ["CPUS_PER_TASK", ({ cpusPerTask }) => cpusPerTask ?? 1],
  "tres-alloc Tres": ["TRES_ALLOC", (job) => tresOf(job)],
  RestartCnt: ["RESTART_COUNT", ({ restarts }) => restarts],
  exit_code: ["EXIT_CODE", (job) => exitOf(job).reduce((status, signal) => status * 256 + signal)],
  StdIn: ["STDIN", (job) => fileOf(job, "input")],
  StdOut: ["STDOUT", (job) => fileOf(job, "output")],
  StdErr: ["STDERR", (job) => fileOf(job, "error")],
};

export const UNCONVERTED_FIELDS: Fields<Job> = {
  ...SQUEUE_FIELDS,
  "m MinMemory": ["MIN_MEMORY", ({ memoryMib }) => sizeText(memoryMib * 1024, "M")],
};

/** A job that ended without having run is said to have started then. HyperQueue needs that time. */
export function startOf({ started, ended }: Job): number | null {
  return started ?? ended;
}

/** Until a job has ended, this is when its time runs out. */
export function expectedEndOf({ ended, started, limitMs }: Job): number | null {
  return ended ?? (started === null || limitMs === null ? null : started + limitMs);
}

function timeOrNone(ms: number | null): string {
  return ms === null ? "N/A" : timeText(ms);
}

function timeLeft(limitMs: number | null, usedMs: number): string {
  return limitMs === null ? "UNLIMITED" : shortClock(Math.max(0, limitMs - usedMs));
}
