/**
 * Every option of a run that the server is sent. A row declares its flag, its key in snug.toml, its
 * key and schema in the API, and its option in the SDK. Add rows at the end: a schedule's revision
 * is a digest of its options in this order.
 */
import type { JobShape } from "../core/scheduler/settings.js";
import { SIZING_POLICIES } from "../core/sizing/request.js";
import type { DomainOptions } from "./domains.js";
import { LIMITS } from "./limits.js";
import { custom, type OptionsOf, type OptionTable } from "./option-table.js";

const OOM_RULES = 16;

export const RUN_OPTIONS = {
  executor: {
    type: "choice",
    words: ["local", "slurm"],
    argument: "WHERE",
    builtIn: "local",
    help: "run on snug's workers, or on slurm",
  },
  /** Read only with the executor `slurm`. */
  slurm: custom<SlurmOptions>(),
  /** `N`, `MIN..MAX`, `auto` or `auto..MAX`. A number may be a part of a CPU, such as `0.1`. */
  cpus: custom<string>(),
  /** The same forms, with sizes such as `512M`. */
  memory: custom<string>(),
  /** Under `auto`, the request until something is learned. As a `floor`, it is never lowered. */
  memory_guess: custom<{ mib: number; floor: boolean }>(),
  gpus: { type: "integer", min: 0, max: LIMITS.gpus, help: "GPUs" },
  /** Required labels, as `key=value` or `key=a|b`. */
  on: custom<string[]>(),
  /** After each further wait, the keys named take these values instead. */
  fallback: custom<{ after_ms: number; on: string[] }[]>(),
  /** It fails unless it starts within this time. */
  expire_ms: {
    type: "duration",
    min: 1,
    max: LIMITS.timeoutMs,
    help: "fail it if it has not started by then",
  },
  /** Queues a run that no known worker could take, where it would be refused. */
  wait_for_worker: {
    type: "boolean",
    builtIn: false,
    help: "queue it even if no known worker could take it",
  },
  /** Cancels it a grace period after the client that reads its output has gone. */
  cancel_on_disconnect: { type: "boolean", builtIn: false, help: "cancel it if this command dies" },
  /** Starts it in an empty directory of its own. */
  in_scratch: { type: "boolean", builtIn: false, help: "run in an empty folder of its own" },
  /** Gives it a private folder in `TMPDIR`, within an inode budget. */
  scratch: { type: "boolean", builtIn: false, help: "give it a TMPDIR within the inode budget" },
  /** The footprint of that folder, in place of a learned one. It implies `scratch`. */
  scratch_inodes: custom<number>(),
  /** Where the server's own machine may put it. Others, and that one by default, use their own. */
  scratch_domains: custom<DomainOptions[]>(),
  sizing: {
    type: "choice",
    words: SIZING_POLICIES,
    argument: "POLICY",
    builtIn: "adaptive",
    help: `learn by ${SIZING_POLICIES.join(" or ")}`,
  },
  strict: {
    type: "boolean",
    builtIn: false,
    help: "enforce a learned request like a declared one",
  },
  learn: { type: "boolean", builtIn: true, help: "do not size it from the job's history" },
  /** How far past its limit an attempt may go, as a fraction. */
  memory_margin: {
    type: "fraction",
    max: 10,
    builtIn: 0.25,
    help: "how far it may pass its limit",
  },
  priority: { type: "integer", min: -1e6, max: 1e6, builtIn: 0, help: "higher starts first" },
  timeout_ms: custom<number>(),
  /** On Slurm, and without `timeout_ms`: learns the time limit, and raises it after a timeout. */
  learn_timeout: custom<boolean>(),
  /** The time between SIGTERM and SIGKILL. */
  grace_ms: {
    type: "duration",
    min: 0,
    max: LIMITS.graceMs,
    builtIn: 5000,
    help: "time from SIGTERM to SIGKILL",
  },
  retries: { type: "integer", min: 0, max: 1000, builtIn: 0, help: "try again after a failure" },
  rerun: { type: "boolean", builtIn: true, help: "start at most once, whatever happens" },
  max_running: {
    type: "integer",
    min: 1,
    max: LIMITS.maxRunning,
    help: "run at most N of this job at once",
  },
  /** Where no CPUs are declared, so many run at once, and share the CPUs if there are fewer. */
  at_once: custom<number>(),
  oom_exit_codes: {
    type: "integer",
    min: 1,
    max: 255,
    maxItems: OOM_RULES,
    flag: "--oom-exit-code",
    help: "an exit code that means out of memory",
  },
  oom_patterns: {
    type: "text",
    maxLength: 200,
    maxItems: OOM_RULES,
    flag: "--oom-pattern",
    help: "output that means out of memory",
  },
  /** Where memory is snug's guess, it may be paused while another run needs the room. */
  pause: { type: "boolean", builtIn: true, help: "never pause it to make room for other runs" },
  /** A program and its arguments, queued as a run of its own when the run or its whole batch ends. */
  on_end: custom<string[]>(),
} as const satisfies OptionTable;

export const SLURM_OPTIONS = {
  /** By default, the cluster's default partition. */
  partition: custom<string>(),
  account: custom<string>(),
  qos: custom<string>(),
  /** Further arguments of `sbatch`, each a flag with its value, such as `--constraint=avx2`. */
  flags: custom<string[]>(),
  /** Asks with `--mem-per-cpu`, for sites that refuse `--mem`. */
  mem_per_cpu: {
    type: "boolean",
    builtIn: false,
    flag: null,
    help: "ask with --mem-per-cpu in place of --mem",
  },
  /** The most jobs to have in the partition at once. */
  max_in_flight: {
    type: "integer",
    min: 1,
    max: 100_000,
    builtIn: 200,
    flag: null,
    help: "the most jobs to have in a partition at once",
  },
  /** Above 0, the runs share at most this many jobs, where each would have its own. */
  pilots: {
    type: "integer",
    min: 0,
    max: 1000,
    help: "on Slurm, share at most N jobs among short runs",
  },
  /** A batch script's nodes and tasks. A run that has them never goes to a pilot. */
  shape: custom<JobShape>(),
} as const satisfies OptionTable;

/* eslint-disable @typescript-eslint/no-empty-object-type -- Interfaces keep their names in the SDK. */

/** The settings of a run. Each one left out takes its built-in default. */
export interface RunOptions extends OptionsOf<typeof RUN_OPTIONS> {}

/** What a run asks of Slurm, besides its size and time. */
export interface SlurmOptions extends OptionsOf<typeof SLURM_OPTIONS> {}
