import type { ScratchAnswer } from "../core/inodes/scratch.js";
import type {
  AttemptId,
  AttemptReport,
  Leftover,
  MemorySample,
  PauseTerms,
  Resources,
  Room,
  ScratchOrder,
} from "../core/scheduler/attempt.js";
import type { RunFiles } from "../core/scheduler/run.js";
import type { LaunchSettings } from "../core/scheduler/settings.js";

/** What becomes of output beyond the cap on kept logs. */
export type Overflow =
  /** Nobody is reading: the middle is dropped as the command writes. */
  | "drop"
  /** A client is reading: the command waits until the reader has taken earlier output. */
  | "wait"
  /** A client will read it at the end: all of it is spooled. */
  | "keep";

/** Everything a worker needs to run one attempt. */
export interface Launch extends LaunchSettings {
  id: AttemptId;
  argv: string[];
  /** It gets a private folder for temporary files, within an inode budget. */
  scratch?: ScratchOrder;
  /** Its environment. Attempts that share one share the same frozen object. */
  env: Readonly<Record<string, string>>;
  /** Variables of this attempt alone, which replace those of the same name in `env`. */
  attemptEnv: Record<string, string>;
  files?: RunFiles;
  /** What its earlier attempts left at the paths that it creates. */
  leftovers?: Leftover[];
  grant: Resources;
  /** Its share of busy CPUs, where that is not the CPUs of its grant. */
  cpuWeight?: number;
  gpuDevices?: string[];
  /** It is killed above this, margin included. With null only a shortage can kill it. */
  limitMib: number | null;
  /** Its grant is snug's guess, so it may grow into free room. */
  mayGrow: boolean;
  /** In a shortage, attempts that cannot be rerun are killed last. */
  rerunnable: boolean;
  /** Absent unless it may be paused for room. */
  pausing?: PauseTerms;
  /** Its start counts on memory that other attempts may have grown into since. */
  overlaps?: boolean;
  /** These two help to tell whether it is waiting for a paused attempt, or another for it. */
  expectedMs?: number;
  parentRun?: number;
  overflow: Overflow;
  /** A daemon's client, such as `srun`, whose work the caller measures, so that it raises no doubt. */
  measuredClient?: string;
  /** Replaces the worker's own cap on kept logs. */
  logMaxBytes?: number;
  /** A short text of the caller's that is kept with the claim and returned on adoption. */
  note: string;
}

/** An attempt that an earlier worker on this home had claimed. */
export interface Adopted {
  id: AttemptId;
  note: string;
  startedAt: number;
}

/** How a worker reports. Its own methods call these only about followers, and from `recall`. */
export interface RunnerListener {
  /** Once for each started or adopted attempt, when its whole process tree is gone. */
  ended(report: AttemptReport): void;
  /** One of these two is called for each follower. `began` comes with the end of the one before. */
  began?(id: AttemptId): void;
  returned?(id: AttemptId): void;
  /** The memory that running attempts use now, after each round of samples. */
  sampled(samples: MemorySample[]): void;
  /** Called when the room has changed enough to matter. */
  roomChanged(room: Room): void;
  /** Called when a driver that had listed no GPUs lists some, or begins or ceases to fail. */
  gpusChanged?(): void;
  /** Called for an ask until it is admitted or withdrawn. */
  scratchAnswered?(ticket: number, answer: ScratchAnswer): void;
}
