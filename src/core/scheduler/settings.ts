import type { ScratchSettings } from "../inodes/scratch.js";
import type { Labels } from "../queues/labels.js";
import type { Warning } from "../signals.js";
import type { SizingRules } from "../sizing/size-run.js";
import type { Surroundings } from "../surroundings.js";

/** How a submitter reads a run's output, which decides how much is kept and whether it may retry. */
export type OutputMode =
  /** Nobody reads along; logs are kept up to their cap. */
  | "kept"
  /** Read live and whole by a client that can cope with a retry: a terminal or a regular file. */
  | "live"
  /** Read live and whole into a pipe, so the first byte of stdout ends retries. */
  | "piped"
  /** Spooled whole, and read after the last attempt. */
  | "held";

/** Labels that a run requires once it has waited this long. The first choice is after 0. */
export interface Choice {
  labels: Labels;
  afterMs: number;
}

/** A batch script's own layout, in place of one task on one node. */
export interface JobShape {
  /** sbatch's flags for its nodes, tasks, CPUs, GPUs and other resources, its signal and niceness. */
  flags: string[];
  /** The most tasks on one node. The run's CPUs, memory and GPUs are those of such a node. */
  tasks: number;
  /** What Slurm is to count its memory by. If absent, as the partition's default does. */
  memory?: "node" | "cpu" | "gpu";
}

/** The most that one job may have in a partition, under its QOS and association. Null is no limit. */
export type JobLimits = Record<"timeMs" | "cpus" | "memoryMib" | "gpus", number | null>;

/** What a run asks of Slurm, besides its size. */
export interface SlurmRequest {
  /** Null for the cluster's default. */
  partition: string | null;
  account: string | null;
  qos: string | null;
  flags: string[];
  memPerCpu: boolean;
  maxInFlight: number;
  /** The most pilots that such runs share; 0 for none. */
  pilots: number;
  /** One for each partition that it names, as they were at submission. Absent if they are unknown. */
  limits?: JobLimits[];
  learnTimeout: boolean;
  shape?: JobShape;
}

/** Where a waiting client serves a run's input, and the size of the terminal if it has one. */
export interface Relay {
  socket: string;
  terminal?: { rows: number; columns: number };
}

/** The process that reads a run's output. Within one boot, a pid and a start name it. */
export interface Reader {
  boot: string;
  pid: number;
  start: string;
}

/** The same type, in which a key that is optional must still be written, if only as undefined. */
export type EveryKey<Type> = { [Key in keyof Required<Type>]: Type[Key] };

/** The settings that go to a worker as they are, with each attempt. */
export interface LaunchSettings {
  cwd: string;
  /** It starts in an empty directory that goes when it ends, and not in `cwd`. */
  inScratch: boolean;
  umask: number;
  /** Absent if the submitter sent none, so that its worker's hold. */
  surroundings?: Surroundings;
  /** A file to read as standard input; null for none. */
  stdinPath: string | null;
  relay?: Relay;
  timeoutMs: number | null;
  warning?: Warning;
  /** The time between SIGTERM and SIGKILL. */
  graceMs: number;
  /** Exit codes, and literal texts in a failed attempt's output, that mean out of memory. */
  oomExitCodes: number[];
  oomPatterns: string[];
}

export function launchSettingsOf(settings: Settings): EveryKey<LaunchSettings> {
  return {
    cwd: settings.cwd,
    inScratch: settings.inScratch,
    umask: settings.umask,
    surroundings: settings.surroundings,
    stdinPath: settings.stdinPath,
    relay: settings.relay,
    timeoutMs: settings.timeoutMs,
    warning: settings.warning,
    graceMs: settings.graceMs,
    oomExitCodes: settings.oomExitCodes,
    oomPatterns: settings.oomPatterns,
  };
}

/**
 * What a submission settles for its runs. It is stored as JSON, once for all that share it. A key
 * that is added must be optional, because settings that were stored earlier lack it.
 */
export interface Settings extends LaunchSettings {
  rules: SizingRules;
  gpus: number;
  choices: [Choice, ...Choice[]];
  /** Absent for a run on snug's own workers. */
  slurm?: SlurmRequest;
  /** It fails unless it starts within this time. */
  expireMs: number | null;
  cancelOnDisconnect: boolean;
  /** Absent for a run without `--scratch`. */
  scratch?: ScratchSettings;
  /** It came without an environment, so even on the server's machine it gets its worker's. */
  workerEnv: boolean;
  /** The variables given by name, which it gets whichever environment it runs in. */
  extraEnv: Record<string, string>;
  strict: boolean;
  /** It may be paused for room, if its memory is snug's guess. Absent means that it may not. */
  pause?: boolean;
  memoryMargin: number;
  priority: number;
  retries: number;
  rerun: boolean;
  maxRunning: number | null;
  /** This many are to run at once, sharing the CPUs if there are fewer. */
  atOnce?: number;
  output: OutputMode;
  reader?: Reader;
  after: number[];
  /** It is cancelled once a run that it waits for has ended the wrong way. */
  cancelIfStuck?: true;
  /**
   * It is paused by hand: it does not start, and stands still if it runs. `client` is a pause that
   * lasts only while the client that is attached to it is stopped, as by Ctrl-Z.
   */
  held?: true | "client";
  /** The command that is queued when it ends, or when its batch does. */
  onEnd?: string[];
  /** It is that command of this run or batch, like `57` or `b7`. */
  endOf?: string;
  /** A tied child is waited for by its parent, and ends with it. */
  parent: { run: number; tied: boolean } | null;
}
