/** What each call may hold. The `satisfies` clauses keep these in step with the API's types. */
import { z } from "zod";
import { TOKEN_ROLES, type TokenRequest } from "../../api/access.js";
import { LIMITS } from "../../api/limits.js";
import type * as Api from "../../api/submission.js";
import { LABEL_LIMITS } from "../../core/queues/labels.js";
import { MAX_MEMORY_MIB } from "../../core/sizing/request.js";
import { QUOTA_FORMATS } from "../../core/inodes/domain.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { CPU_LIST, LIMIT_NAMES } from "../../core/surroundings.js";
import { formatBytes } from "../../core/units.js";

/** Ends the check of a large body, as a wrong type does. */
function fault(error: string): { error: string; abort: true } {
  return { error, abort: true };
}

const text = z
  .string()
  .refine((value) => !value.includes("\0"), fault("must not hold a zero byte"))
  .refine((value) => !/\p{Surrogate}/u.test(value), fault("must be valid Unicode"));
const argument = text.refine(
  (value) => Buffer.byteLength(value) < LIMITS.argumentBytes,
  `must be under ${formatBytes(LIMITS.argumentBytes)}`,
);
const name = text.min(1).max(LIMITS.nameLength);
const project = text.max(LIMITS.pathLength);
const path = project.startsWith("/", "must be an absolute path");
const id = z.int().min(1);
const ids = z.array(id).max(LIMITS.idsPerCall);
const amount = z.int().min(0);
const request = z.string().max(100);
const graceMs = amount.max(LIMITS.graceMs);
const sizing = z.enum(["adaptive", "percentile"]);
const labels = z.array(text.max(4096)).max(LABEL_LIMITS.keys * LABEL_LIMITS.valuesPerKey);
const variables = z.record(argument.regex(/^[^=]+$/, "must be a name without ="), argument);
const flag = z.stringbool();
const queryId = z.coerce.number().pipe(id);

const slurmName = text.max(LIMITS.slurmNameLength).regex(/^\S+$/, "must be a name with no spaces");
const slurmOptions = z
  .strictObject({
    partition: slurmName,
    account: slurmName,
    qos: slurmName,
    flags: z.array(project.regex(/^--?\w/, "must be a flag")).max(LIMITS.sbatchFlags),
    mem_per_cpu: z.boolean(),
    max_in_flight: id.max(LIMITS.slurmJobsInFlight),
    pilots: amount.max(LIMITS.pilots),
  })
  .partial();

const inodes = amount.max(STORAGE_LIMITS.inodes);
const command = z.array(argument).min(1);
const domain = z.strictObject({
  name,
  path,
  scope: z.enum(["shared", "node-local"]),
  margin_inodes: inodes,
  quota: z.strictObject({ format: z.enum(QUOTA_FORMATS), argv: command.nullable() }).nullable(),
  writers: z.strictObject({ argv: command, inodes_each: inodes }).nullable(),
  ledger: path,
  lease_ms: amount.min(STORAGE_LIMITS.shortestLeaseMs).max(STORAGE_LIMITS.leaseMs),
});

const runOptions = z
  .strictObject({
    executor: z.enum(["local", "slurm"]),
    slurm: slurmOptions,
    cpus: request,
    memory: request,
    memory_guess: z.strictObject({ mib: id.max(MAX_MEMORY_MIB), floor: z.boolean() }),
    gpus: amount.max(LIMITS.gpus),
    on: labels,
    fallback: z
      .array(z.strictObject({ after_ms: amount.max(LIMITS.timeoutMs), on: labels.min(1) }))
      .max(LIMITS.fallbacks),
    expire_ms: id.max(LIMITS.timeoutMs),
    wait_for_worker: z.boolean(),
    cancel_on_disconnect: z.boolean(),
    in_scratch: z.boolean(),
    scratch: z.boolean(),
    scratch_inodes: inodes.min(1),
    scratch_domains: z.array(domain).max(STORAGE_LIMITS.scratchDomains),
    sizing,
    strict: z.boolean(),
    learn: z.boolean(),
    memory_margin: z.number().min(0).max(LIMITS.memoryMargin),
    priority: z.int().min(-LIMITS.priority).max(LIMITS.priority),
    timeout_ms: id.max(LIMITS.timeoutMs),
    learn_timeout: z.boolean(),
    grace_ms: graceMs,
    retries: amount.max(LIMITS.retries),
    rerun: z.boolean(),
    max_running: id.max(LIMITS.maxRunning),
    at_once: id.max(LIMITS.maxRunning),
    oom_exit_codes: z.array(id.max(255)).max(LIMITS.oomRules),
    oom_patterns: z.array(text.min(1).max(LIMITS.oomPatternLength)).max(LIMITS.oomRules),
  })
  .partial();

export const surroundings = z.strictObject({
  host: name,
  niceness: z.int().min(-20).max(20),
  limits: z.partialRecord(
    z.enum(LIMIT_NAMES),
    z.strictObject({ soft: amount.nullable(), hard: amount.nullable() }),
  ),
  cpus: z
    .string()
    .max(LIMITS.cpuListLength)
    .regex(CPU_LIST, "must be a list such as 0-3,8")
    .refine(isAscending, "must be in ascending order")
    .nullable(),
  groups: z.array(amount).max(LIMITS.groups),
}) satisfies z.ZodType<Api.Surroundings>;

/** Ranges that overlap could make a short list stand for millions of numbers. */
function isAscending(cpuList: string): boolean {
  const numbers = cpuList.split(/[,-]/).map(Number);
  return numbers.every((number, index) => number > (numbers[index - 1] ?? -1));
}

export const jobRef = z.strictObject({ project, name }) satisfies z.ZodType<Api.JobRef>;

const runCommand = z.strictObject({
  argv: command,
  input_bytes: amount.optional(),
  stdout: path.optional(),
  stderr: path.optional(),
  creates: z.array(path).max(LIMITS.createdPaths).optional(),
});

const cells = amount.max(0xffff);
const relay = z.strictObject({
  socket: path,
  terminal: z.strictObject({ rows: cells, columns: cells }).optional(),
});

export const submission = z
  .strictObject({
    job: jobRef,
    commands: z.array(runCommand).min(1).max(LIMITS.commandsPerSubmission),
    options: runOptions.optional(),
    cwd: path,
    env: variables.optional(),
    extra_env: variables.optional(),
    umask: amount.max(0o777).optional(),
    surroundings: surroundings.optional(),
    stdin: path.optional(),
    relay: relay.optional(),
    output: z.enum(["kept", "live", "piped", "held"]).optional(),
    reader: z.strictObject({ boot: text.max(100), pid: id, start: text.max(100) }).optional(),
    after: ids.max(LIMITS.dependencies).optional(),
    after_batches: ids.max(LIMITS.dependencies).optional(),
    key: text.min(1).max(LIMITS.keyLength).optional(),
    batch: z
      .strictObject({ id, max_failures: id.max(LIMITS.runsPerBatch) })
      .partial()
      .optional(),
    parent: z.strictObject({ run: id, tied: z.boolean() }).optional(),
  })
  .refine(
    ({ commands, env, extra_env }) => {
      const room =
        LIMITS.commandBytes - Buffer.byteLength(Object.entries({ ...env, ...extra_env }).join());
      return commands.every(({ argv }) => Buffer.byteLength(argv.join()) <= room);
    },
    `a command and its environment must be under ${formatBytes(LIMITS.commandBytes)} together`,
  ) satisfies z.ZodType<Api.Submission>;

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
    .pipe(z.array(z.enum(["waiting", "running", "succeeded", "failed", "cancelled"])))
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
