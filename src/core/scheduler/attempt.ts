/** What a scheduler and a worker tell each other about attempts. All of it is plain data. */
import type { ScratchNeed, ScratchSettings, ScratchUse } from "../inodes/scratch.js";

export interface Resources {
  cpus: number;
  memoryMib: number;
  /** Absent means none. */
  gpus?: number;
}

/** Names one start of a run, for ever. Attempts count from 1. */
export interface AttemptId {
  run: number;
  number: number;
}

/** The ways in which memory is limited and measured, best first. */
export const MEASURED_BY = ["cgroup2", "cgroup1", "watchdog"] as const;
export type MeasuredBy = (typeof MEASURED_BY)[number];

/** Why an attempt was stopped for memory. */
export type MemoryKill =
  /** It passed its own limit. */
  | "limit"
  /** The worker ran short while other attempts were running too. */
  | "shortage"
  /** The worker ran short with no other attempt running. */
  | "shortage_alone"
  /** It failed with an exit code or output that its job lists as running out of memory. */
  | "reported";

/** How an attempt ended, as its worker saw it. */
export type Ending =
  /** The main process exited or died of a signal that snug did not send. */
  | { kind: "exited" }
  /** The command never began: a missing directory, program or input. The status is 125 to 127. */
  | { kind: "not_started"; message: string }
  /** The command never began, through a fault of the worker's own. */
  | { kind: "worker_fault"; message: string }
  /** Evidence of a memory kill, which outranks any exit status. */
  | { kind: "out_of_memory"; cause: MemoryKill }
  /** `limitMs` is given where the limit was not the run's own `--timeout`. */
  | { kind: "timed_out"; limitMs?: number }
  /** It was stopped on request. */
  | { kind: "stopped" }
  /** It was stopped, since the client could not give it the rest of a piped input. */
  | { kind: "input_lost" }
  /** Its result is unknown: the machine restarted or its keeper died. */
  | { kind: "lost"; message: string };

export interface Usage {
  peakMemoryBytes: number | null;
  /** Pages of mapped files, which are no part of the peak. Absent where they are few. */
  peakMappedBytes?: number;
  /** The highest CPU time over wall time in any sampled second; for shorter runs, the mean. */
  peakCpus: number | null;
  cpuMs: number | null;
  measuredBy: MeasuredBy | null;
  /** Why the peak may be too low, so that it must never lower a request. */
  doubt: "gap" | "daemon" | null;
}

/** Something that an unsuccessful attempt made at a path of its `--creates`. */
export interface Leftover {
  path: string;
  inode: string;
  /** By its worker's clock. What is there is the attempt's only if it dates from this span. */
  startedAt: number;
  endedAt: number;
}

/** What a worker needs in order to pause an attempt for room. */
export interface PauseTerms {
  job: string;
  /** Null if nothing is known of its job. */
  needMib: number | null;
}

/** One time for which a worker held an attempt still: for room, or because a user said so. */
export interface Pause {
  sinceStartMs: number;
  /** So far, if it has not ended. */
  durationMs: number;
  usedMib: number;
  /** The run that needs the memory in order to end. Null if the worker's memory was simply full. */
  forRun: number | null;
  /** It was a freeze, and so for no run. */
  byHand?: true;
}

/** Only so many of an attempt's pauses are listed. All are counted. */
export const LISTED_PAUSES = 20;

export interface Pauses {
  count: number;
  totalMs: number;
  /** Whether the last of them is still going on. */
  isPaused: boolean;
  /** Oldest first. */
  latest: Pause[];
}

/** What a keeper has made of an order to freeze its attempt, which lasts until it is taken back. */
export const FREEZES = ["held", "refused"] as const;
export type Freeze = (typeof FREEZES)[number];

/** What a worker has last seen of a running attempt. */
export interface MemorySample {
  id: AttemptId;
  memoryBytes: number;
  /** Over about the last second. Absent until it has run for that long. */
  usedCpus?: number;
  /** Of its command. */
  pid?: number;
  /** It has yet to show what it uses: it has only just begun, or is still growing. */
  isUnsettled?: boolean;
  /** Absent until it has been paused. */
  pauses?: Pauses;
  /** Absent unless it is to be frozen, and its keeper has answered. */
  freeze?: Freeze;
}

export interface AttemptReport {
  id: AttemptId;
  ending: Ending;
  /** Null if it died of a signal or was lost. */
  exitCode: number | null;
  signal: number | null;
  /** Unix time in milliseconds. */
  startedAt: number;
  endedAt: number;
  /** The part of that time for which Slurm had it suspended. */
  suspendedMs?: number;
  /** Absent if it was never paused. Their time is no part of `suspendedMs`. */
  pauses?: Pauses;
  usage: Usage;
  /** All that the command wrote, whatever was kept. */
  stdoutBytes: number;
  stderrBytes: number;
  /** Some output could not be written, as on a full disk. */
  outputLost: boolean;
  /** Something that its user should know, such as the use of a GPU that it was not granted. */
  warning?: string;
  /** The likely cause of its failure or of its use of memory, with the remedy. */
  advice?: string;
  /** How it ran otherwise than its submitter would expect. Other attempts may say the same. */
  notices?: string[];
  leftovers?: Leftover[];
  scratch?: ScratchUse;
}

/** What a cluster's partition gives to one job. */
export interface Partition {
  /** Each different size of node, within the partition's limits. */
  nodes: Resources[];
  /** Null where it is a whole node's, or unknown. */
  defaultMemory: { per: "cpu" | "node"; mib: number } | null;
  maxTimeMs: number | null;
  /** Each job gets whole nodes, whatever it asks for. */
  wholeNodes?: boolean;
  /** Slurm gives a job more CPUs where its memory would be above this for each. */
  maxMibPerCpu?: number;
  /** Slurm neither sets memory aside here, nor holds a job to it. */
  ignoresMemory?: boolean;
  /** Slurm kills a job by the sum of its processes' resident sizes. */
  sumsResident?: boolean;
  /** All its nodes are expected to run the C keeper, so that its jobs need no room for Node. */
  runsKeeper?: boolean;
}

/** The inodes that a worker is asked to reserve. */
export interface ScratchOrder extends ScratchNeed, Pick<ScratchSettings, "domains"> {
  /** Null for a start that was decided before a restart, which is admitted anew. */
  ticket: number | null;
}

/** How many attempts a worker can hold at once, for want of descriptors or processes. */
export interface Places {
  most: number;
  /** The limit that sets it: two of `ulimit`, that of a cgroup, and that of the whole system. */
  by: "nofile" | "nproc" | "pids.max" | "file-max";
  /** Null where the kernel refused, and the worker does not know at what figure. */
  limit: number | null;
}

/** What a worker has to give, and what else is using the machine. */
export interface Room {
  /** The most it could ever grant: the least of host, cgroup, affinity and allocation. */
  capacity: Resources;
  /** The part of the capacity that work outside snug takes now. It always leaves one CPU. */
  outside: Resources;
  /** The least memory taken outside snug in the last ten minutes. */
  usualOutsideMemoryMib: number;
  /**
   * The GPUs that make up `capacity.gpus`, and those of them that make up `outside.gpus`. It is
   * absent where there are none, and empty while the driver has not said which there are.
   */
  gpuDevices?: { all: string[]; busy: string[] };
  places?: Places;
  /** It can pause an attempt for room. A worker of an earlier release cannot. */
  canPause?: boolean;
  /** It obeys orders to freeze, which came a release later. */
  canFreeze?: boolean;
  /** Set while new starts must wait. */
  pause:
    | { kind: "memory_pressure"; stalledPercent: number }
    | { kind: "disk_full"; freeBytes: number }
    | null;
  /** Set for a worker that stands for a partition. */
  partition?: Partition;
}

/** The text form of an id, as in file names: `57.2`. */
export function attemptKey(id: AttemptId): string {
  return `${id.run}.${id.number}`;
}

/** The report for an attempt of which its worker can tell nothing. */
export function unfinishedReport(
  attempt: { id: AttemptId; startedAt: number },
  ending: Ending,
  now: number,
): AttemptReport {
  return {
    id: attempt.id,
    ending,
    exitCode: null,
    signal: null,
    startedAt: attempt.startedAt,
    endedAt: now,
    usage: { peakMemoryBytes: null, peakCpus: null, cpuMs: null, measuredBy: null, doubt: null },
    stdoutBytes: 0,
    stderrBytes: 0,
    outputLost: false,
  };
}
