/** What `scontrol show` prints of a job, a node, a partition and the settings. Each is some lines. */
import { LIMITS } from "../../api/limits.js";
import type { WorkerView } from "../../api/views.js";
import { SLURM_VERSION } from "../sbatch/version.js";
import { OWN_NAME } from "./call.js";
import { REMEMBERED_MS } from "./find-jobs.js";
import { exitOf, fileOf, GID, tresOf, UID, USER, type Job } from "./job-facts.js";
import { allocatedCpus, allocatedMib, gresOf, nodeStateOf, type NodeState } from "./nodes.js";
import { longClock, sizeText, timeText } from "./notation.js";
import { expectedEndOf, startOf } from "./squeue-fields.js";

const NONE = "(null)";
const NODE_STATES: Record<NodeState, string> = {
  idle: "IDLE",
  mix: "MIXED",
  alloc: "ALLOCATED",
  drng: "MIXED+DRAIN",
  drain: "IDLE+DRAIN",
  down: "DOWN+NOT_RESPONDING",
};

export function jobRecord(job: Job): string[] {
  const { run, task, limitMs } = job;
  const time = (ms: number | null): string => (ms === null ? "Unknown" : timeText(ms));
  const array = task === null ? "" : ` ArrayJobId=${job.jobId} ArrayTaskId=${task.index}`;
  const exit = exitOf(job, job.code !== "PD").join(":");
  return [
    `JobId=${run.id}${array} JobName=${job.name}`,
    `UserId=${USER}(${UID}) GroupId=${GID}(${GID})`,
    `Priority=${run.priority} Nice=${-run.priority} Account=${job.account ?? NONE} QOS=${job.qos ?? NONE}`,
    `JobState=${job.state} Reason=${job.reason} Dependency=${job.dependency}`,
    `Restarts=${job.restarts} BatchFlag=1 ExitCode=${exit}`,
    `RunTime=${longClock(job.elapsedMs)} TimeLimit=${limitMs === null ? "UNLIMITED" : longClock(limitMs)}`,
    `SubmitTime=${time(job.submitted)} EligibleTime=${time(job.submitted)}`,
    `StartTime=${time(startOf(job))} EndTime=${time(expectedEndOf(job))}`,
    `Partition=${job.partition}`,
    `ReqNodeList=${NONE} ExcNodeList=${NONE}`,
    `NodeList=${job.node}`,
    ...(job.node ? [`BatchHost=${job.node}`] : []),
    `NumNodes=1 NumCPUs=${job.cpus} NumTasks=${job.tasks ?? 1} CPUs/Task=${job.cpusPerTask ?? 1}`,
    `ReqTRES=${tresOf(job)}`,
    `AllocTRES=${job.attempt ? tresOf(job) : NONE}`,
    `MinCPUsNode=${job.cpus} MinMemoryNode=${sizeText(job.memoryMib * 1024)} MinTmpDiskNode=0`,
    `Features=${NONE}`,
    `OverSubscribe=OK Contiguous=0 Licenses=${NONE} Network=${NONE}`,
    `Command=${NONE}`,
    `WorkDir=${run.cwd}`,
    ...(job.comment === undefined ? [] : [`Comment=${job.comment}`]),
    `StdErr=${fileOf(job, "error")}`,
    `StdIn=${fileOf(job, "input")}`,
    `StdOut=${fileOf(job, "output")}`,
  ];
}

export function nodeRecord(worker: WorkerView): string[] {
  const { name, cpus, memory_mib: mib } = worker;
  return [
    `NodeName=${name} CoresPerSocket=1`,
    `CPUAlloc=${allocatedCpus(worker)} CPUEfctv=${cpus} CPUTot=${cpus}`,
    `AvailableFeatures=${NONE}`,
    `ActiveFeatures=${NONE}`,
    `Gres=${gresOf(worker)}`,
    `NodeHostName=${name}`,
    `RealMemory=${mib} AllocMem=${allocatedMib(worker)} FreeMem=${Math.floor(worker.free_memory_mib)} Sockets=${cpus} Boards=1`,
    `State=${NODE_STATES[nodeStateOf(worker)]} ThreadsPerCore=1`,
    `Partitions=${OWN_NAME}`,
    `CfgTRES=cpu=${cpus},mem=${sizeText(mib * 1024)}${worker.gpus ? `,gres/gpu=${worker.gpus}` : ""}`,
  ];
}

export function partitionRecord(name: string, workers: WorkerView[]): string[] {
  const [cpus = 0, mib = 0, gpus = 0] = (["cpus", "memory_mib", "gpus"] as const).map((key) =>
    workers.reduce((sum, worker) => sum + worker[key], 0),
  );
  return [
    `PartitionName=${name}`,
    "AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL",
    `AllocNodes=ALL Default=${name === OWN_NAME ? "YES" : "NO"} QoS=N/A`,
    "DefaultTime=NONE Hidden=NO",
    "MaxNodes=1 MaxTime=UNLIMITED MinNodes=0 MaxCPUsPerNode=UNLIMITED",
    `Nodes=${workers.map((worker) => worker.name).join(",") || NONE}`,
    `State=UP TotalCPUs=${cpus} TotalNodes=${workers.length}`,
    "DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED",
    `TRES=cpu=${cpus},mem=${sizeText(mib * 1024)},node=${workers.length}${gpus ? `,gres/gpu=${gpus}` : ""}`,
  ];
}

/** Only the settings from which clients learn what they may do. */
export function configLines(now: number): string[] {
  const settings = {
    AccountingStorageType: "accounting_storage/slurmdbd",
    AccountingStoreFlags: "job_comment",
    AcctGatherNodeFreq: "0 sec",
    ClusterName: OWN_NAME,
    DefMemPerNode: "UNLIMITED",
    MaxArraySize: LIMITS.commandsPerSubmission,
    MaxMemPerNode: "UNLIMITED",
    MinJobAge: `${REMEMBERED_MS / 1000} sec`,
    PreemptMode: "OFF",
    PrivateData: "none",
    // Toil polls at about this interval. It is the least that Slurm allows.
    SchedulerTimeSlice: "5 sec",
    SelectType: "select/cons_tres",
    SelectTypeParameters: "CR_CPU_MEMORY",
    SLURM_VERSION,
  };
  return [
    `Configuration data as of ${timeText(now)}`,
    ...Object.entries(settings).map(([name, value]) => `${name.padEnd(23)} = ${value}`),
  ];
}
