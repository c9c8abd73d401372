/** What the server answers. Times are RFC 3339, and unknown is null. */
import type { MeasuredBy } from "../core/scheduler/attempt.js";
import type { RequestSource } from "../core/scheduler/run.js";
import type { MemoryGuess } from "../core/sizing/guess.js";
import type { SizingPolicy } from "../core/sizing/request.js";
import type { EndCounts, EndState, RunState, Outcome } from "../core/states.js";
import type { Surroundings } from "../core/surroundings.js";

export type { EndCounts, EndState, RequestSource, RunState };

export type LabelsView = Record<string, readonly string[]>;

export interface AttemptView {
  number: number;
  /** Null while it runs. */
  outcome: Outcome | null;
  worker: string;
  /** The job that it had to itself in Slurm, once that has begun. */
  slurm_job: { id: string; node: string } | null;
  granted_memory_mib: number;
  /** Rounded up to whole CPUs, as in its `SNUG_CPUS`. */
  granted_cpus: number;
  /** What it counts for on its worker, such as 0.1. */
  cpu_share: number;
  /** As in its `CUDA_VISIBLE_DEVICES`. */
  granted_gpus: string[];
  /** Set when it grew past a grant that snug had guessed. */
  grown_to_mib: number | null;
  peak_memory_bytes: number | null;
  /** Pages of mapped files, which are no part of that peak. Null where they were few. */
  peak_mapped_bytes: number | null;
  peak_cpus: number | null;
  cpu_ms: number | null;
  measured_by: MeasuredBy | null;
  /** Why the peak may be too low. */
  measurement_doubt: "gap" | "daemon" | null;
  exit_code: number | null;
  signal: string | null;
  /** What snug has to say about its end, if anything. */
  message: string | null;
  /** How it ran otherwise than its submitter would expect, as under a lower limit. */
  notices: string[];
  started_at: string;
  ended_at: string | null;
  duration_ms: number | null;
  stdout_bytes: number | null;
  stderr_bytes: number | null;
  /** How much of each the log lacks, if any, as past its cap. Only a call for one run gives these. */
  stdout_missing_bytes?: number;
  stderr_missing_bytes?: number;
  /** Some output could not be written, as on a full disk. */
  output_lost: boolean;
  /** Of its `--scratch` folder, once it has ended. */
  peak_inodes: number | null;
  /** These two are also null where no domain is declared. */
  reserved_inodes: number | null;
  scratch_domain: string | null;
}

export interface RunView {
  id: number;
  job: string;
  project: string;
  /** Like `b7`. */
  batch: string | null;
  state: RunState;
  /** The status that `snug run` exits with; null until it ends, or if it was cancelled unstarted. */
  exit_code: number | null;
  /** Why it failed or was cancelled, where the exit code does not say it all. */
  message: string | null;
  command: string[];
  cwd: string;
  /** The files that take its streams in place of the log. */
  stdout_file: string | null;
  stderr_file: string | null;
  creates: string[];
  priority: number;
  /** The labels that it requires now. */
  labels: LabelsView;
  gpus: number;
  /** The requests as declared. */
  cpus: string;
  memory: string;
  memory_guess: MemoryGuess | null;
  sizing: SizingPolicy;
  /** Those of the latest attempt; null before the first. */
  request_source: RequestSource | null;
  request_runs: number | null;
  input_bytes: number | null;
  after: number[];
  parent: number | null;
  submitted_at: string;
  ended_at: string | null;
  attempts: AttemptView[];
  /** Only on request. */
  env?: Record<string, string>;
}

export interface BatchView {
  /** Like `b7`. */
  id: string;
  /** All its runs by state, with those that were pruned. */
  counts: Record<RunState, number>;
  pruned: EndCounts;
}

/** Some pruned runs of one batch that ended alike. */
export interface PrunedView {
  /** The newest of them. */
  last_id: number;
  state: EndState;
  /** For each, the first 16 hex digits of the SHA-256 of its arguments joined by zero bytes. */
  commands: string[];
}

export interface WhyView {
  id: number;
  state: RunState;
  /** One line, such as `waiting: needs 12 GB; build-1 has 3.5 GB free`. */
  text: string;
  /** For a waiting run, the typed reason with its numbers. */
  reason: ({ kind: string } & Record<string, unknown>) | null;
  /** One sentence on how its request was reached. */
  sizing: string | null;
}

export interface LearnedView {
  runs: number;
  cpu_runs: number;
  memory_mb: number | null;
  cpus: number | null;
  /** Like `learned from 20 runs: 3.25 GB, 2 CPUs`, or why there is nothing yet. */
  text: string;
  /** How the figure was reached. */
  source: string;
  /** Which end of the declared range clamped it; empty for none. */
  clamped: string;
  /** What its runs alone suggest, whatever range is declared. */
  unclamped_memory_mb: number | null;
  unclamped_cpus: number | null;
  /** Runs start with it: the job asks for `auto` and learns. */
  applied: boolean;
  /** Such as a declared request far above use, or use that follows the grant. */
  notes: string[];
  raised_mb: number | null;
  expected_runtime_ms: number | null;
  /** The footprint that `--scratch` asks for, and how it was reached. */
  scratch_inodes: number | null;
  scratch_text: string | null;
}

export interface JobView {
  job: string;
  project: string;
  /** The settings of its latest submission, unless the caller asked under others. */
  cpus: string;
  memory: string;
  memory_guess: MemoryGuess | null;
  sizing: SizingPolicy;
  learn: boolean;
  running: number;
  /** The latest measured peaks, oldest first. */
  recent_peak_memory_bytes: number[];
  learned: LearnedView;
}

export interface QueueView {
  /** A short name, which different queues may share. */
  hash: number;
  /** `id:NAME` or `pool:NAME`. */
  root: string;
  labels: LabelsView;
  waiting: number;
  running: number;
  oldest_wait_ms: number | null;
  /** How many connected workers have its labels, and the first few of them. */
  workers: number;
  worker_names: string[];
  valid_until: string;
}

export interface WorkerView {
  name: string;
  labels: LabelsView;
  state: "ready" | "draining" | "quarantined" | "away";
  /** Why it is quarantined. */
  quarantine: string | null;
  /** How long until it may try a run again. Null without a quarantine, and during that trial. */
  trial_in_ms: number | null;
  /** It runs inside a server. */
  embedded: boolean;
  gpus: number;
  free_gpus: number;
  /** What its attempts were granted together. */
  granted_cpus: number;
  granted_memory_mib: number;
  /** What its attempts really use. */
  used_memory_mib: number;
  cpus: number;
  memory_mib: number;
  free_cpus: number;
  free_memory_mib: number;
  outside_cpus: number;
  outside_memory_mib: number;
  running: number;
  measured_by: MeasuredBy;
  launcher: "keeper" | "node";
}

export interface StatusView {
  pid: number;
  version: string;
  home: string;
  socket: string;
  /** Where it listens besides its socket. */
  url: string | null;
  /** What clients and workers should be given: this server's and its standbys', with any pin. */
  addresses: string[];
  /** PostgreSQL's URL, without any password; null with SQLite. */
  database: string | null;
  role: "leader" | "standby";
  /** With PostgreSQL, the server that leads, if one does. */
  leader: string | null;
  started_at: string;
  /** A standby knows none of these three, and lists no workers. */
  paused: boolean | null;
  waiting: number | null;
  running: number | null;
  workers: WorkerView[];
  /** Those of the server's own process, and the least niceness that it can give a run. */
  surroundings?: Surroundings & { least_niceness: number };
  /** What whoever runs the server should know, each with its remedy. Absent from older servers. */
  warnings?: string[];
}

export interface PauseView {
  paused: boolean;
  /** False if it was so already. */
  changed: boolean;
  running: number;
}

export interface PruneResult {
  runs_removed: number;
}

/** One line of a watch. A repeated watch starts over, so a reader skips what it has seen. */
export type WatchEvent =
  /** Always first: how many runs are selected, ended ones included. */
  | { event: "selected"; total: number }
  /** A run named by id began an attempt. Runs named through a batch or `all` send none. */
  | { event: "started"; run: RunView }
  /** A run named by id is waiting: at the start of the watch, and again before a retry. */
  | { event: "waiting"; run: RunView; why: string }
  /** With `attach`, short output of the last attempt comes along, in base64. */
  | { event: "ended"; run: RunView; stdout?: string; stderr?: string }
  /** It stays waiting until the run `on`, which failed or was cancelled, is retried. */
  | { event: "blocked"; id: number; on: number }
  /** About once a second while several runs are watched. */
  | { event: "progress"; running: number; remaining_ms: number | null }
  /** Always last: every selected run has ended or is blocked. `counts` has the pruned ones too. */
  | { event: "done"; counts?: EndCounts };

export interface ErrorBody {
  error: {
    code:
      | "invalid"
      | "not_found"
      | "refused"
      | "disk_full"
      | "version"
      | "internal"
      | "unauthorized"
      | "forbidden"
      | "not_leader"
      | "no_leader";
    message: string;
  };
}
