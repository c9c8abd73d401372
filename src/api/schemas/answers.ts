/** What each call answers, for the OpenAPI document. `satisfies` keeps these true to the types. */
import { z } from "zod";
import { MEASURED_BY } from "../../core/scheduler/attempt.js";
import { SIZING_POLICIES } from "../../core/sizing/request.js";
import { OUTCOMES, RUN_STATES } from "../../core/states.js";
import { STATUS_CODES, TOKEN_ROLES, type NewToken, type TokenView } from "../access.js";
import type * as Api from "../submission.js";
import type * as Views from "../views.js";
import { surroundings } from "./submission.js";

const text = z.string();
const number = z.number();
const flag = z.boolean();
const time = z.iso.datetime();
const texts = z.array(text);
const labels = z.record(text, texts.readonly());
const state = z.enum(RUN_STATES);
const sizing = z.enum(SIZING_POLICIES);
const measuredBy = z.enum(MEASURED_BY);

const attempt = z.object({
  number,
  outcome: z.enum(OUTCOMES).nullable(),
  worker: text,
  slurm_job: z.object({ id: text, node: text }).nullable(),
  granted_memory_mib: number,
  granted_cpus: number,
  cpu_share: number,
  granted_gpus: texts,
  grown_to_mib: number.nullable(),
  peak_memory_bytes: number.nullable(),
  peak_mapped_bytes: number.nullable(),
  peak_cpus: number.nullable(),
  cpu_ms: number.nullable(),
  measured_by: measuredBy.nullable(),
  measurement_doubt: z.enum(["gap", "daemon"]).nullable(),
  exit_code: number.nullable(),
  signal: text.nullable(),
  message: text.nullable(),
  notices: texts,
  started_at: time,
  ended_at: time.nullable(),
  duration_ms: number.nullable(),
  stdout_bytes: number.nullable(),
  stderr_bytes: number.nullable(),
  stdout_missing_bytes: number.optional(),
  stderr_missing_bytes: number.optional(),
  output_lost: flag,
  peak_inodes: number.nullable(),
  reserved_inodes: number.nullable(),
  scratch_domain: text.nullable(),
}) satisfies z.ZodType<Views.AttemptView>;

const memoryGuess = z.object({ mib: number, floor: flag }).nullable();

export const run = z.object({
  id: number,
  job: text,
  project: text,
  batch: text.nullable(),
  state,
  exit_code: number.nullable(),
  message: text.nullable(),
  command: texts,
  cwd: text,
  stdout_file: text.nullable(),
  stderr_file: text.nullable(),
  creates: texts,
  priority: number,
  labels,
  gpus: number,
  cpus: text,
  memory: text,
  memory_guess: memoryGuess,
  sizing,
  request_source: z.enum(["declared", "learned", "default"]).nullable(),
  request_runs: number.nullable(),
  input_bytes: number.nullable(),
  after: z.array(number),
  parent: number.nullable(),
  submitted_at: time,
  ended_at: time.nullable(),
  attempts: z.array(attempt),
  env: z.record(text, text).optional(),
}) satisfies z.ZodType<Views.RunView>;

export const why = z.object({
  id: number,
  state,
  text,
  reason: z.looseObject({ kind: text }).nullable(),
  sizing: text.nullable(),
}) satisfies z.ZodType<Views.WhyView>;

const endCounts = z.object({ succeeded: number, failed: number, cancelled: number });

export const batch = z.object({
  id: text,
  counts: endCounts.extend({ running: number, waiting: number }),
  pruned: endCounts,
}) satisfies z.ZodType<Views.BatchView>;

export const prunedRuns = z.object({
  last_id: number,
  state: state.exclude(["waiting", "running"]),
  commands: texts,
}) satisfies z.ZodType<Views.PrunedView>;

export const watchEvent = z.discriminatedUnion("event", [
  z.object({ event: z.literal("selected"), total: number }),
  z.object({ event: z.literal("started"), run }),
  z.object({ event: z.literal("waiting"), run, why: text }),
  z.object({ event: z.literal("ended"), run, stdout: text.optional(), stderr: text.optional() }),
  z.object({ event: z.literal("blocked"), id: number, on: number }),
  z.object({ event: z.literal("progress"), running: number, remaining_ms: number.nullable() }),
  z.object({ event: z.literal("done"), counts: endCounts.optional() }),
]) satisfies z.ZodType<Views.WatchEvent>;

export const receipt = z.object({
  first_id: number,
  count: number,
  batch_id: number.nullable(),
  repeated: flag,
  notices: texts.optional(),
}) satisfies z.ZodType<Api.Receipt>;

export const changed = z.object({
  changed: number,
  skipped: z.array(z.object({ id: number, why: text })),
}) satisfies z.ZodType<Api.Changed>;

export const job = z.object({
  job: text,
  project: text,
  cpus: text,
  memory: text,
  memory_guess: memoryGuess,
  sizing,
  learn: flag,
  running: number,
  recent_peak_memory_bytes: z.array(number),
  learned: z.object({
    runs: number,
    cpu_runs: number,
    memory_mb: number.nullable(),
    cpus: number.nullable(),
    text,
    source: text,
    clamped: text,
    unclamped_memory_mb: number.nullable(),
    unclamped_cpus: number.nullable(),
    applied: flag,
    notes: texts,
    raised_mb: number.nullable(),
    expected_runtime_ms: number.nullable(),
    scratch_inodes: number.nullable(),
    scratch_text: text.nullable(),
  }),
}) satisfies z.ZodType<Views.JobView>;

export const queue = z.object({
  hash: number,
  root: text,
  labels,
  waiting: number,
  running: number,
  oldest_wait_ms: number.nullable(),
  workers: number,
  worker_names: texts,
  valid_until: time,
}) satisfies z.ZodType<Views.QueueView>;

export const worker = z.object({
  name: text,
  labels,
  state: z.enum(["ready", "draining", "quarantined", "away"]),
  quarantine: text.nullable(),
  trial_in_ms: number.nullable(),
  embedded: flag,
  gpus: number,
  free_gpus: number,
  granted_cpus: number,
  granted_memory_mib: number,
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
}) satisfies z.ZodType<Views.WorkerView>;

export const status = z.object({
  pid: number,
  version: text,
  home: text,
  socket: text,
  url: text.nullable(),
  addresses: texts,
  database: text.nullable(),
  role: z.enum(["leader", "standby"]),
  leader: text.nullable(),
  started_at: time,
  paused: flag.nullable(),
  waiting: number.nullable(),
  running: number.nullable(),
  workers: z.array(worker),
  surroundings: z.object({ ...surroundings.shape, least_niceness: number }).optional(),
  warnings: texts.optional(),
}) satisfies z.ZodType<Views.StatusView>;

export const token = z.object({
  id: text,
  name: text.nullable(),
  role: z.enum(TOKEN_ROLES),
  created_at: time,
  revoked_at: time.nullable(),
}) satisfies z.ZodType<TokenView>;

export const newToken = token.extend({ token: text }) satisfies z.ZodType<NewToken>;
export const imported = z.object({ added: number, repeated: number });
export const forgotten = z.object({ runs_forgotten: number });
export const pruned = z.object({ runs_removed: number });
export const stored = z.object({ path: text });
export const stopped = z.object({ left_running: number });
export const version = z.object({ version: text });

const codes = Object.keys(STATUS_CODES) as (keyof typeof STATUS_CODES)[];
export const refusal = z.object({
  error: z.object({ code: z.enum(codes), message: text }),
}) satisfies z.ZodType<Views.ErrorBody>;

/** The answers that the document defines once, by name. */
export const NAMED = {
  Attempt: attempt,
  Run: run,
  Job: job,
  Queue: queue,
  Worker: worker,
  Token: token,
  Refusal: refusal,
};
