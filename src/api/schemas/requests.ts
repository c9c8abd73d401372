/** What each call may hold. The `satisfies` clauses keep these in step with the API's types. */
import { z } from "zod";
import { RUN_STATES } from "../../core/states.js";
import { TOKEN_ROLES, type TokenRequest } from "../access.js";
import { LIMITS } from "../limits.js";
import type * as Api from "../submission.js";
import { amount, graceMs, id, ids, name, path, project, request, sizing, text } from "./fields.js";
import { jobRef, runOptions } from "./submission.js";

const flag = z.stringbool();
const queryId = z.coerce.number().pipe(id);

const selection = z.strictObject({ runs: ids, batches: ids, all: z.boolean() }).partial();

export const cancelRequest = selection.extend({
  grace_ms: graceMs.optional(),
}) satisfies z.ZodType<Api.CancelRequest>;

export const retryRequest = selection.extend({
  options: runOptions.pick({ cpus: true, memory: true, timeout_ms: true }).optional(),
}) satisfies z.ZodType<Api.RetryRequest>;

export const watchRequest = selection.extend({
  attach: z.boolean().optional(),
  from_run: id.optional(),
  count_pruned: z.boolean().optional(),
}) satisfies z.ZodType<Api.WatchRequest>;

export const importRequest = z.strictObject({
  project,
  runs: z
    .array(
      z.strictObject({
        fingerprint: text.min(1).max(64),
        job: name,
        peak_memory_bytes: z.number().min(0).max(Number.MAX_SAFE_INTEGER),
        requested_memory_bytes: z.number().min(0).max(Number.MAX_SAFE_INTEGER).nullish(),
        mean_cpus: z.number().min(0).nullable(),
        runtime_ms: z.number().min(0).nullable(),
        input_bytes: z.number().min(0).nullable(),
      }),
    )
    .max(LIMITS.importedRunsPerCall),
}) satisfies z.ZodType<Api.ImportRequest>;

export const steerWorkerRequest = z.strictObject({
  action: z.enum(["drain", "resume", "remove"]),
  name,
});
export const tokenRequest = z.strictObject({
  role: z.enum(TOKEN_ROLES),
  name: name.optional(),
}) satisfies z.ZodType<TokenRequest>;
export const revokeRequest = z.strictObject({ token: name });
export const pruneRequest = z.strictObject({ older_than_ms: amount.optional() });
export const stopRequest = z.strictObject({ cancel: z.boolean().optional() });

export const noInput = z.strictObject({});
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
  above: z.coerce.number().pipe(amount).optional(),
  limit: z.coerce.number().pipe(id.max(LIMITS.listedRuns)).default(LIMITS.listedRuns),
});

export const logQuery = runQuery.extend({
  attempt: queryId,
  stream: z.enum(["stdout", "stderr"]),
  offset: z.coerce.number().pipe(amount).default(0),
  follow: flag.default(false),
  whole: flag.default(false),
});

export const prunedQuery = jobRef.extend({ cwd: path });

export const jobQuery = jobRef.extend({
  cpus: request.optional(),
  memory: request.optional(),
  sizing: sizing.optional(),
  learn: flag.optional(),
  input_bytes: z.coerce.number().pipe(amount).optional(),
});
