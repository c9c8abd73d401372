/** The bodies that change something. Keys are snake_case and carry their unit. */
import type { OutputMode, Reader, Relay } from "../core/scheduler/settings.js";
import type { Surroundings } from "../core/surroundings.js";
import type { RunOptions, SlurmOptions } from "./run-options.js";

export type { OutputMode, Reader, Relay, RunOptions, SlurmOptions, Surroundings };

export interface Command {
  argv: string[];
  /** The total size of its `--input` paths. */
  input_bytes?: number;
  /** Absolute paths that take a whole stream in place of the log. Each attempt writes them anew. */
  stdout?: string;
  stderr?: string;
  /** Absolute paths that are removed before a rerun, if an earlier attempt made them. */
  creates?: string[];
}

/** A job is named within a project: the folder of its `snug.toml` or its git root, or "". */
export interface JobRef {
  project: string;
  name: string;
}

export interface Submission {
  job: JobRef;
  /** One run each, with consecutive ids. */
  commands: Command[];
  options?: RunOptions;
  cwd: string;
  /** The submitter's environment, for runs on the server's own machine. Others get their worker's. */
  env?: Record<string, string>;
  /** Variables that the runs get wherever they go. */
  extra_env?: Record<string, string>;
  umask?: number;
  /** The submitter's niceness, limits, CPUs and groups. Without them a run gets its worker's. */
  surroundings?: Surroundings;
  /** An absolute path, such as the one that storing a stream returned. */
  stdin?: string;
  /**
   * A Unix socket of the client's, from which each attempt takes its input. With `terminal` that
   * goes through a terminal of this size. Such a run stays on the server's own worker.
   */
  relay?: Relay;
  output?: OutputMode;
  /** The process that will read the output. While it lives, none is dropped for want of a reader. */
  reader?: Reader;
  /** Runs that must succeed first. */
  after?: number[];
  /** Batches, by number, all of whose runs must succeed first. */
  after_batches?: number[];
  /** A repeat returns the first submission's runs and adds nothing. */
  key?: string;
  /** Starts a batch, or with `id` adds to one. */
  batch?: { id?: number; max_failures?: number };
  /**
   * The run that submits this one. A `tied` child is waited for: it borrows the parent's room and
   * is cancelled with it.
   */
  parent?: { run: number; tied: boolean };
}

export interface Receipt {
  /** The runs are `first_id` to `first_id + count - 1`. */
  first_id: number;
  count: number;
  batch_id: number | null;
  /** The key had been seen, so nothing was added. */
  repeated: boolean;
  /** What the server's own worker could not give the runs of their surroundings. */
  notices?: string[];
}

/**
 * Runs named by id, by batch number, or (`all`) every one that has not ended. A watch of `all` also
 * reports the detached runs that have ended since the last such watch.
 */
export interface Selection {
  runs?: number[];
  batches?: number[];
  all?: boolean;
}

export interface CancelRequest extends Selection {
  /** Replaces each run's own grace period. */
  grace_ms?: number;
}

export interface RetryRequest extends Selection {
  /** Settings to change for the new attempts. */
  options?: Pick<RunOptions, "cpus" | "memory" | "timeout_ms">;
}

export interface Changed {
  /** How many runs were cancelled, or queued again. */
  changed: number;
  /** Runs named by id that were left as they are. */
  skipped: { id: number; why: string }[];
}

export interface WatchRequest extends Selection {
  /** The caller reads these runs' output, so all of it is kept until the watch ends. */
  attach?: boolean;
  /** The run that the caller is part of, which lends its room while it waits. */
  from_run?: number;
  /**
   * The caller takes the outcome from `done`, so pruned runs may be selected, though they send no
   * event. Without it, a batch is refused if its remaining runs would give another outcome.
   */
  count_pruned?: boolean;
}

/** One successful run recorded by another tool. */
export interface ImportedRun {
  /** The same for the same record, whatever file it came in, so that a repeat adds nothing. */
  fingerprint: string;
  job: string;
  peak_memory_bytes: number;
  /** What it had asked for, against which savings are counted. */
  requested_memory_bytes?: number | null;
  mean_cpus: number | null;
  runtime_ms: number | null;
  input_bytes: number | null;
}

export interface ImportRequest {
  project: string;
  /** Oldest first. */
  runs: ImportedRun[];
}

export interface ImportResult {
  added: number;
  repeated: number;
}
