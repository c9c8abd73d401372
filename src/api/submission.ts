/** The bodies that change something. Keys are snake_case and carry their unit. */
import type { z } from "zod";
import type { OutputMode, Reader, Relay } from "../core/scheduler/settings.js";
import type { Surroundings } from "../core/surroundings.js";
import type { RunOptions, SlurmOptions } from "./run-options.js";
import type * as answers from "./schemas/answers.js";
import type * as requests from "./schemas/requests.js";
import type { jobRef } from "./schemas/submission.js";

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
export type JobRef = z.infer<typeof jobRef>;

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

export type Receipt = z.infer<typeof answers.receipt>;

/**
 * Runs named by id, by batch number, or (`all`) every one that has not ended. A watch of `all` also
 * reports the detached runs that have ended since the last such watch.
 */
export type Selection = z.infer<typeof requests.selection>;
export type CancelRequest = z.infer<typeof requests.cancelRequest>;
export type RetryRequest = z.infer<typeof requests.retryRequest>;
export type Changed = z.infer<typeof answers.changed>;
export type WatchRequest = z.infer<typeof requests.watchRequest>;
/** One successful run recorded by another tool. */
export type ImportedRun = z.infer<typeof requests.importedRun>;
export type ImportRequest = z.infer<typeof requests.importRequest>;
export type ImportResult = z.infer<typeof answers.imported>;
