/** What each call answers. Times are RFC 3339, and unknown is null. */
import { z } from "zod";
import { MEASURED_BY } from "../../core/scheduler/attempt.js";
import type { MemoryGuess } from "../../core/sizing/guess.js";
import { RAISE_EFFECTS } from "../../core/sizing/raise.js";
import { END_STATES, OUTCOMES, RUN_STATES, type EndCounts } from "../../core/states.js";
import { STATUS_CODES, TOKEN_ROLES } from "../access.js";
import { sizing } from "./fields.js";
import { surroundings } from "./submission.js";

const text = z.string();
const number = z.number();
const flag = z.boolean();
const time = z.iso.datetime();
const texts = z.array(text);
export const labels = z.record(text, texts.readonly());
const state = z.enum(RUN_STATES);
const measuredBy = z.enum(MEASURED_BY);

const attemptPause = z.object({
  since_start_ms: number,
  /** So far, if it has not ended. */
  duration_ms: number,
  used_memory_mib: number,
  /** The run that needed the memory in order to end. Null if the worker's memory was simply full. */
  for_run: number.nullable(),
  /** A user paused it, and not snug for room. Then it is for no run. */
  by_hand: flag,
});

export const attemptPauses = z.object({
  count: number,
  total_ms: number,
  /** The last of them is still going on. */
  is_paused: flag,
  /** The latest 20, oldest first. */
  latest: z.array(attemptPause),
});

export const attempt = z.object({
  number,
  /** Null while it runs. */
  outcome: z.enum(OUTCOMES).nullable(),
  worker: text,
  /** The job that it had to itself in Slurm, once that has begun. */
  slurm_job: z.object({ id: text, node: text }).nullable(),
  granted_memory_mib: number,
  /** Rounded up to whole CPUs, as in its `SNUG_CPUS`. */
  granted_cpus: number,
  /** What it counts for on its worker, such as 0.1. */
  cpu_share: number,
  /** As in its `CUDA_VISIBLE_DEVICES`. */
  granted_gpus: texts,
  /** What `{%}` in its command stood for. Null if the command takes no slot. */
  slot: number.nullable(),
  /** These three are as last sampled while it runs, and otherwise null. */
  memory_bytes: number.nullable(),
  used_cpus: number.nullable(),
  /** Of its command, on its worker. */
  pid: number.nullable(),
  /** Set when it grew past a grant that snug had guessed. */
  grown_to_mib: number.nullable(),
  peak_memory_bytes: number.nullable(),
  /** Pages of mapped files, which are no part of that peak. Null where they were few. */
  peak_mapped_bytes: number.nullable(),
  peak_cpus: number.nullable(),
  cpu_ms: number.nullable(),
  measured_by: measuredBy.nullable(),
  /** Why the peak may be too low. */
  measurement_doubt: z.enum(["gap", "daemon"]).nullable(),
  exit_code: number.nullable(),
  signal: text.nullable(),
  /** What snug has to say about its end, if anything. */
  message: text.nullable(),
  /** How it ran otherwise than its submitter would expect, as under a lower limit. */
  notices: texts,
  started_at: time,
  ended_at: time.nullable(),
  /** From its start to its end. */
  duration_ms: number.nullable(),
  /** The same, less the time for which it was paused. */
  runtime_ms: number.nullable(),
  /** The times that its worker held it still for room. Null if there were none. */
  pauses: attemptPauses.nullable(),
  stdout_bytes: number.nullable(),
  stderr_bytes: number.nullable(),
  /** How much of each the log lacks, if any, as past its cap. Only a call for one run gives these. */
  stdout_missing_bytes: number.optional(),
  stderr_missing_bytes: number.optional(),
  /** Some output could not be written, as on a full disk. */
  output_lost: flag,
  /** Of its `--scratch` folder, once it has ended. */
  peak_inodes: number.nullable(),
  /** These two are also null where no domain is declared. */
  reserved_inodes: number.nullable(),
  scratch_domain: text.nullable(),
});

const memoryGuess: z.ZodType<MemoryGuess | null> = z
  .object({ mib: number, floor: flag })
  .nullable();

export const run = z.object({
  id: number,
  job: text,
  project: text,
  /** Like `b7`. */
  batch: text.nullable(),
  state,
  /** The status that `snug run` exits with; null until it ends, or if it was cancelled unstarted. */
  exit_code: number.nullable(),
  /** Why it failed or was cancelled, where the exit code does not say it all. */
  message: text.nullable(),
  command: texts,
  cwd: text,
  /** The file that it reads as its input. */
  stdin_file: text.nullable(),
  /**
   * Its `cwd` and `stdin_file` where they are its own and not its batch's, else null. The first is
   * relative to the batch's folder and the second to `cwd`, if they lie within those.
   */
  own_cwd: text.nullable(),
  own_stdin_file: text.nullable(),
  /** The files that take its streams in place of the log. */
  stdout_file: text.nullable(),
  stderr_file: text.nullable(),
  creates: texts,
  priority: number,
  /** How long an attempt may take. Null without a limit, and where snug chooses one for Slurm. */
  timeout_ms: number.nullable(),
  /** The labels that it requires now. */
  labels,
  gpus: number,
  /** The requests as declared. */
  cpus: text,
  memory: text,
  memory_guess: memoryGuess,
  sizing,
  /** Whether its `auto` resources are sized from its job's history. */
  learn: flag,
  /** Those of the latest attempt; null before the first. */
  request_source: z.enum(["declared", "learned", "default"]).nullable(),
  request_runs: number.nullable(),
  input_bytes: number.nullable(),
  /** The sizes of the files that its command named, by place: `file:--reads`, and `files:` for all. */
  found_bytes: z.record(text, number),
  after: z.array(number),
  /** What keeps a waiting run out of the queue: a hold, or runs that it comes after. */
  blocked_by: z.enum(["hold", "dependencies"]).nullable(),
  /** Someone has paused it: it is held if it waits, and frozen if it runs. */
  paused_by_hand: flag,
  parent: number.nullable(),
  /** The command that is queued when it ends, or when its batch does. */
  on_end: texts.nullable(),
  /** It is that command of this run or batch, like `57` or `b7`. */
  end_of: text.nullable(),
  submitted_at: time,
  ended_at: time.nullable(),
  attempts: z.array(attempt),
  /** Only on request. */
  env: z.record(text, text).optional(),
});

export const why = z.object({
  id: number,
  state,
  /** One line, such as `waiting: needs 12 GB; build-1 has 3.5 GB free`. */
  text,
  /** For a waiting run, the typed reason with its numbers. */
  reason: z.looseObject({ kind: text }).nullable(),
  /** For a running run, the pause that it is in now. */
  pause: attemptPause.nullable(),
  /** For a run that waits its turn, an estimate. Null while a runtime that it needs is unknown. */
  starts_in_ms: number.nullable(),
  /** One sentence on how its request was reached. */
  sizing: text.nullable(),
});

const ended = { succeeded: number, failed: number, cancelled: number };
const endCounts: z.ZodType<EndCounts> = z.object(ended);

export const batch = z.object({
  /** Like `b7`. */
  id: text,
  /** All its runs by state, with those that were pruned. */
  counts: z.object({ ...ended, running: number, waiting: number }),
  pruned: endCounts,
  /** Stands for the rest: its next waiting run, or else its newest. Null if all are pruned. */
  run: run.nullable(),
  /** How many are to run at once, if `-j` says so. */
  at_once: number.nullable(),
  /** None of its runs works or is ready to start, as they are paused. */
  paused_by_hand: z.boolean(),
  /** Until its last run ends. Null if that cannot be estimated, or it has ended. */
  remaining_ms: number.nullable(),
});

/** A single waiting run, or all the waiting runs of one batch. */
export const waiting = z.object({
  /** The next of them to start, or the oldest if none is ready. */
  run,
  count: number,
  first_id: number,
  last_id: number,
  /** Of that run, on request. */
  why: why.nullable(),
});

/** The `offset` to read a log from. It is 0 for a stream that has no log. */
export const logPlace = z.object({ offset: number });

export const prunedRuns = z.object({
  /** The newest of them. */
  last_id: number,
  state: z.enum(END_STATES),
  /** For each, the first 16 hex digits of the SHA-256 of its arguments joined by zero bytes. */
  commands: texts,
});

export const watchEvent = z.discriminatedUnion("event", [
  /** Always first: how many runs are selected, ended ones included. */
  z.object({ event: z.literal("selected"), total: number }),
  /** A run named by id began an attempt. Runs named through a batch or `all` send none. */
  z.object({ event: z.literal("started"), run }),
  /** A run named by id is waiting: at the start of the watch, and again before a retry. */
  z.object({ event: z.literal("waiting"), run, why: text }),
  /** The only run that is watched has been paused for room for some seconds. It is said once. */
  z.object({ event: z.literal("paused"), id: number, why: text }),
  /** With `attach`, short output of the last attempt comes along, in base64. */
  z.object({ event: z.literal("ended"), run, stdout: text.optional(), stderr: text.optional() }),
  /** It stays waiting until the run `on`, which failed or was cancelled, is retried. */
  z.object({
    event: z.literal("blocked"),
    id: number,
    on: number,
    /** It was a failure of the run `on` that was waited for. */
    on_succeeded: flag.optional(),
  }),
  /** About once a second while several runs are watched. */
  z.object({ event: z.literal("progress"), running: number, remaining_ms: number.nullable() }),
  /** Always last: every selected run has ended or is blocked. `counts` has the pruned ones too. */
  z.object({ event: z.literal("done"), counts: endCounts.optional() }),
]);

export const receipt = z.object({
  /** The runs are `first_id` to `first_id + count - 1`. */
  first_id: number,
  count: number,
  batch_id: number.nullable(),
  /** The key had been seen, so nothing was added. */
  repeated: flag,
  /** What the server's own worker could not give the runs of their surroundings. */
  notices: texts.optional(),
});

export const changed = z.object({
  /** How many runs were changed. */
  changed: number,
  /** Runs named by id that were left as they are. */
  skipped: z.array(z.object({ id: number, why: text })),
});

export const raise = z.object({
  memory_mib: number,
  /** The run whose kill caused it. */
  run: number,
  /** It ends once this many more runs have succeeded. */
  successes_left: number,
  /** It ends sooner if that run succeeds with a peak that explains the kill. */
  ends_with_run: flag,
  /** Runs with a smaller input are not raised. */
  least_input_bytes: number.nullable(),
  /** Only `raised` gives the job's runs more memory. The others say why it does not. */
  effect: z.enum(RAISE_EFFECTS),
});

export const learned = z.object({
  runs: number,
  cpu_runs: number,
  memory_mb: number.nullable(),
  cpus: number.nullable(),
  /** Like `learned from 20 runs: 3.25 GB, 2 CPUs`, or why there is nothing yet. */
  text,
  /** How the figure was reached. */
  source: text,
  /** Which end of the declared range clamped it; empty for none. */
  clamped: text,
  /** What its runs alone suggest, whatever range is declared. */
  unclamped_memory_mb: number.nullable(),
  unclamped_cpus: number.nullable(),
  /** Runs start with it: the job asks for `auto` and learns. */
  applied: flag,
  /** Such as a declared request far above use, or use that follows the grant. */
  notes: texts,
  raised_mb: number.nullable(),
  raise: raise.nullable(),
  expected_runtime_ms: number.nullable(),
  /** The peak that a run is expected to reach, with a small margin. Packing goes by it. */
  need_memory_mib: number.nullable(),
  /** Its mean use in each twentieth of its runtime. It takes three runs long enough to sample. */
  shape_memory_mib: z.array(number).nullable(),
  /** The footprint that `--scratch` asks for, and how it was reached. */
  scratch_inodes: number.nullable(),
  scratch_text: text.nullable(),
  /** The figure for a run like its latest. Only where one job is shown, and that figure is another. */
  like_latest: z.object({ memory_mb: number, source: text }).optional(),
});

export const job = z.object({
  job: text,
  project: text,
  /** The settings of its latest submission, unless the caller asked under others. */
  cpus: text,
  memory: text,
  memory_guess: memoryGuess,
  sizing,
  learn: flag,
  running: number,
  /** The latest measured peaks, oldest first. */
  recent_peak_memory_bytes: z.array(number),
  learned,
});

export const queue = z.object({
  /** A short name, which different queues may share. */
  hash: number,
  /** `id:NAME` or `pool:NAME`. */
  root: text,
  labels,
  waiting: number,
  running: number,
  oldest_wait_ms: number.nullable(),
  /** How many connected workers have its labels, and the first few of them. */
  workers: number,
  worker_names: texts,
  /** How many of those take work, and the first few of them. */
  serving_workers: number,
  serving_worker_names: texts,
  /** How many known workers have its labels and take no work, by their state. */
  unavailable_workers: z.object({ draining: number, quarantined: number, away: number }),
  valid_until: time,
});

export const worker = z.object({
  name: text,
  labels,
  state: z.enum(["ready", "draining", "quarantined", "away"]),
  /** Why it is quarantined. */
  quarantine: text.nullable(),
  /** How long until it may try a run again. Null without a quarantine, and during that trial. */
  trial_in_ms: number.nullable(),
  /** Why it starts nothing for now, whatever its state: memory pressure, or a full disk. */
  pause: text.nullable(),
  /** It runs inside a server. */
  embedded: flag,
  gpus: number,
  free_gpus: number,
  /** What its attempts were granted together, less the CPUs of frozen ones. Packed ones may have more memory than there is. */
  granted_cpus: number,
  granted_memory_mib: number,
  /** `granted_cpus` and `free_cpus` before they are rounded to whole CPUs. */
  granted_cpu_share: number,
  free_cpu_share: number,
  /** What its attempts really use. */
  used_memory_mib: number,
  cpus: number,
  memory_mib: number,
  free_cpus: number,
  free_memory_mib: number,
  outside_cpus: number,
  outside_memory_mib: number,
  running: number,
  measured_by: measuredBy,
  launcher: z.enum(["keeper", "node"]),
});

export const status = z.object({
  pid: number,
  version: text,
  home: text,
  socket: text,
  /** Where it listens besides its socket. */
  url: text.nullable(),
  /** What clients and workers should be given: this server's and its standbys', with any pin. */
  addresses: texts,
  /** PostgreSQL's URL, without any password; null with SQLite. */
  database: text.nullable(),
  role: z.enum(["leader", "standby"]),
  /** With PostgreSQL, the server that leads, if one does. */
  leader: text.nullable(),
  started_at: time,
  /** A standby knows none of these three, and lists no workers. */
  paused: flag.nullable(),
  waiting: number.nullable(),
  running: number.nullable(),
  workers: z.array(worker),
  /** Those of the server's own process, and the least niceness that it can give a run. */
  surroundings: z.object({ ...surroundings.shape, least_niceness: number }).optional(),
  /** What whoever runs the server should know, each with its remedy. Absent from older servers. */
  warnings: texts.optional(),
});

export const token = z.object({
  /** Names the token, and is no secret. */
  id: text,
  name: text.nullable(),
  role: z.enum(TOKEN_ROLES),
  created_at: time,
  revoked_at: time.nullable(),
});

export const newToken = token.extend({ token: text });
export const imported = z.object({ added: number, repeated: number });
export const pruned = z.object({ runs_removed: number });

export const pause = z.object({
  paused: flag,
  /** False if it was so already. */
  changed: flag,
  running: number,
});

const codes = Object.keys(STATUS_CODES) as (keyof typeof STATUS_CODES)[];
export const refusal = z.object({ error: z.object({ code: z.enum(codes), message: text }) });
