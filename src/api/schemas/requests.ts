/** What each call may hold, but for a submission. */
import { z } from "zod";
import { RUN_STATES } from "../../core/states.js";
import { TOKEN_ROLES } from "../access.js";
import { LIMITS } from "../limits.js";
import {
  amount,
  amountsOf,
  graceMs,
  id,
  ids,
  name,
  path,
  project,
  request,
  sizing,
  text,
} from "./fields.js";
import { describedRun, jobRef, runOptions, signalOrder } from "./submission.js";

export const selection = z.strictObject({ runs: ids, batches: ids, all: z.boolean() }).partial();

/** `job` and `states` narrow the rest. On their own they choose among all runs. */
export const steering = selection.extend({
  /** Each is a first and a last id. Ids in it that no run has are passed over. */
  ranges: z
    .array(z.tuple([id, id]))
    .max(LIMITS.rangesPerCall)
    .optional(),
  /** A job's name, in any project. */
  job: name.optional(),
  states: z.array(z.enum(RUN_STATES)).min(1).max(RUN_STATES.length).optional(),
});

export const cancelRequest = steering.extend({
  /** Replaces each run's own grace period. */
  grace_ms: graceMs.optional(),
});

export const pauseRequest = steering.extend({
  /**
   * The caller is attached to the one run or batch that it names, and is being stopped or continued.
   * Its pause also ends when it dies, and its resume ends no other pause.
   */
  by_client: z.boolean().optional(),
});

export const retryRequest = steering.extend({
  /** Settings to change for the new attempts. */
  options: runOptions.pick({ cpus: true, memory: true, timeout_ms: true }).optional(),
  /** Running runs that are named by id are stopped, and then start again with their settings. */
  restart: z.boolean().optional(),
});

export const updateRequest = steering.extend({
  /** Settings to change for the runs that wait. */
  options: runOptions
    .pick({ cpus: true, memory: true, timeout_ms: true, priority: true })
    .optional(),
  /** How many are to run at once, as `snug map -j` says it. 0 is all that fit. */
  at_once: amount.max(LIMITS.maxRunning).optional(),
});

export const signalRequest = steering.extend(signalOrder.shape);

export const watchRequest = selection.extend({
  /** The caller reads these runs' output, so all of it is kept until the watch ends. */
  attach: z.boolean().optional(),
  /** Each start and each return to the queue is reported for all these runs, not only those in `runs`. */
  starts: z.boolean().optional(),
  /** A run that is retried before `done` is watched again, so it may end more than once. */
  retries: z.boolean().optional(),
  /** The run that the caller is part of, which lends its room while it waits. */
  from_run: id.optional(),
  /**
   * The caller takes the outcome from `done`, so pruned runs may be selected, though they send no
   * event. Without it, a batch is refused if its remaining runs would give another outcome.
   */
  count_pruned: z.boolean().optional(),
});

const figure = z.number().min(0);
const bytes = figure.max(Number.MAX_SAFE_INTEGER);

export const importedRun = z.strictObject({
  /** The same for the same record, whatever file it came in, so that a repeat adds nothing. */
  fingerprint: text.min(1).max(64),
  job: name,
  peak_memory_bytes: bytes,
  /** What it had asked for, against which savings are counted. */
  requested_memory_bytes: bytes.nullish(),
  mean_cpus: figure.nullable(),
  runtime_ms: figure.nullable(),
  input_bytes: figure.nullable(),
  /** What else was known before it began, by names such as `number:--batch` or `step:ALIGN`. */
  amounts: amountsOf(["file", "files", "number", "request", "step", "took"], bytes).optional(),
});

export const importRequest = z.strictObject({
  project,
  /** Oldest first. */
  runs: z.array(importedRun).max(LIMITS.importedRunsPerCall),
});

export const tokenRequest = z.strictObject({ role: z.enum(TOKEN_ROLES), name: name.optional() });

const flag = z.stringbool();
const queryAmount = z.coerce.number().pipe(amount);
export const queryId = z.coerce.number().pipe(id);

export const runQuery = z.strictObject({ id: queryId });
export const showQuery = runQuery.extend({ env: flag.default(false) });

export const listQuery = z.strictObject({
  state: z
    .string()
    .transform((list) => list.split(","))
    .pipe(z.array(z.enum(RUN_STATES)))
    .optional(),
  job: name.optional(),
  batch: queryId.optional(),
  above: queryAmount.optional(),
  limit: z.coerce.number().pipe(id.max(LIMITS.listedRuns)).default(LIMITS.listedRuns),
});

const glanceLimit = z.coerce.number().pipe(id.max(LIMITS.glancedRows)).default(50);

export const batchesQuery = z.strictObject({ limit: glanceLimit });

export const endedQuery = z.strictObject({ limit: glanceLimit });

export const waitingQuery = z.strictObject({
  job: name.optional(),
  batch: queryId.optional(),
  /** Past the limit, keeps the newest and not the oldest. */
  newest: flag.default(false),
  /** Gives each its reason. */
  why: flag.default(false),
  limit: glanceLimit,
});

export const logQuery = runQuery.extend({
  attempt: queryId,
  stream: z.enum(["stdout", "stderr"]),
  offset: queryAmount.default(0),
  follow: flag.default(false),
  whole: flag.default(false),
});

export const tailQuery = logQuery
  .pick({ id: true, attempt: true, stream: true })
  .extend({ lines: z.coerce.number().pipe(amount.max(LIMITS.tailLines)) });

export const prunedQuery = jobRef.extend({ cwd: path });

export const jobQuery = jobRef.extend({
  cpus: request.optional(),
  memory: request.optional(),
  sizing: sizing.optional(),
  learn: flag.optional(),
  input_bytes: queryAmount.optional(),
});

export const sizeRequest = jobQuery
  .omit({ input_bytes: true })
  .extend({ learn: z.boolean().optional(), ...describedRun.shape });

/** A query as its caller gives it: with numbers and flags for their text, and defaults left out. */
export type Given<Schema> = {
  [Key in keyof z.input<Schema>]: z.output<Schema>[Key & keyof z.output<Schema>];
};
