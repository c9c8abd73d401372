/** What a submission may hold. */
import { z } from "zod";
import { LABEL_LIMITS } from "../../core/queues/labels.js";
import { MAX_MEMORY_MIB } from "../../core/sizing/request.js";
import { QUOTA_FORMATS } from "../../core/inodes/domain.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { CPU_LIST, LIMIT_NAMES } from "../../core/surroundings.js";
import { formatBytes } from "../../core/units.js";
import { LIMITS } from "../limits.js";
import type * as Api from "../submission.js";
import { amount, graceMs, id, ids, name, path, project, request, sizing, text } from "./fields.js";

const argument = text.refine(
  (value) => Buffer.byteLength(value) < LIMITS.argumentBytes,
  `must be under ${formatBytes(LIMITS.argumentBytes)}`,
);
const labels = z.array(text.max(4096)).max(LABEL_LIMITS.keys * LABEL_LIMITS.valuesPerKey);
const variables = z.record(argument.regex(/^[^=]+$/, "must be a name without ="), argument);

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

export const runOptions = z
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
