/** What each call may hold, but for a submission. */
import { z } from "zod";
import { RUN_STATES } from "../../core/states.js";
import { TOKEN_ROLES } from "../access.js";
import { LIMITS } from "../limits.js";
import { amount, graceMs, id, ids, name, path, project, request, sizing, text } from "./fields.js";
import { jobRef, runOptions, signalOrder } from "./submission.js";

export const selection = z.strictObject({ runs: ids, batches: ids, all: z.boolean() }).partial();

export const cancelRequest = selection.extend({
  /** Replaces each run's own grace period. */
  grace_ms: graceMs.optional(),
});

export const retryRequest = selection.extend({
  /** Settings to change for the new attempts. */
  options: runOptions.pick({ cpus: true, memory: true, timeout_ms: true }).optional(),
  /** Running runs that are named by id are stopped, and then start again with their settings. */
  restart: z.boolean().optional(),
});

export const signalRequest = selection.extend(signalOrder.shape);

export const watchRequest = selection.extend({
  /** The caller reads these runs' output, so all of it is kept until the watch ends. */
  attach: z.boolean().optional(),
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

export const logQuery = runQuery.extend({
  attempt: queryId,
  stream: z.enum(["stdout", "stderr"]),
  offset: queryAmount.default(0),
  follow: flag.default(false),
  whole: flag.default(false),
});

export const prunedQuery = jobRef.extend({ cwd: path });

export const jobQuery = jobRef.extend({
  cpus: request.optional(),
  memory: request.optional(),
  sizing: sizing.optional(),
  learn: flag.optional(),
  input_bytes: queryAmount.optional(),
});

/** A query as its caller gives it: with numbers and flags for their text, and defaults left out. */
export type Given<Schema> = {
  [Key in keyof z.input<Schema>]: z.output<Schema>[Key & keyof z.output<Schema>];
};
