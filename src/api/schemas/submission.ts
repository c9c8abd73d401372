/** What a submission may hold. */
import { z } from "zod";
import { QUOTA_FORMATS } from "../../core/inodes/domain.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { LABEL_LIMITS } from "../../core/queues/labels.js";
import type { Reader, Relay } from "../../core/scheduler/settings.js";
import { SLOT_TEXT } from "../../core/scheduler/slots.js";
import { SIGNAL_TARGETS, SIGNALS } from "../../core/signals.js";
import { MAX_MEMORY_MIB } from "../../core/sizing/request.js";
import { CPU_LIST, LIMIT_NAMES, type Surroundings } from "../../core/surroundings.js";
import { formatBytes } from "../../core/units.js";
import { LIMITS } from "../limits.js";
import type { CustomKey, OptionTable, PlainOption, ValueOf } from "../option-table.js";
import { RUN_OPTIONS, SLURM_OPTIONS, type RunOptions } from "../run-options.js";
import { amount, amountsOf, id, ids, name, path, project, request, text } from "./fields.js";

type SchemaFor<Type> = z.ZodType<Type, Type>;

const argument = text.refine(
  (value) => Buffer.byteLength(value) < LIMITS.argumentBytes,
  `must be under ${formatBytes(LIMITS.argumentBytes)}`,
);
const labels = z.array(text.max(4096)).max(LABEL_LIMITS.keys * LABEL_LIMITS.valuesPerKey);
const variables = z.record(argument.regex(/^[^=]+$/, "must be a name without ="), argument);

const slurmName = text.max(LIMITS.slurmNameLength).regex(/^\S+$/, "must be a name with no spaces");
const sbatchFlags = z.array(project.regex(/^--?\w/, "must be a flag")).max(LIMITS.sbatchFlags);
const slurmOptions = schemaOf(SLURM_OPTIONS, {
  partition: slurmName,
  account: slurmName,
  qos: slurmName,
  flags: sbatchFlags,
  shape: z.strictObject({
    flags: sbatchFlags,
    tasks: id.max(LIMITS.slurmTasks),
    memory: z.enum(["node", "cpu", "gpu"]).optional(),
  }),
});

const inodes = amount.max(STORAGE_LIMITS.inodes);
const command = z.array(argument).min(1);
export const domainOptions = z.strictObject({
  name,
  path,
  scope: z.enum(["shared", "node-local"]),
  margin_inodes: inodes,
  quota: z.strictObject({ format: z.enum(QUOTA_FORMATS), argv: command.nullable() }).nullable(),
  writers: z.strictObject({ argv: command, inodes_each: inodes }).nullable(),
  ledger: path,
  lease_ms: amount.min(STORAGE_LIMITS.shortestLeaseMs).max(STORAGE_LIMITS.leaseMs),
});

export const runOptions = schemaOf(RUN_OPTIONS, {
  slurm: slurmOptions,
  cpus: request,
  memory: request,
  memory_guess: z.strictObject({ mib: id.max(MAX_MEMORY_MIB), floor: z.boolean() }),
  on: labels,
  fallback: z
    .array(z.strictObject({ after_ms: amount.max(LIMITS.timeoutMs), on: labels.min(1) }))
    .max(LIMITS.fallbacks),
  scratch_inodes: inodes.min(1),
  scratch_domains: z.array(domainOptions).max(STORAGE_LIMITS.scratchDomains),
  timeout_ms: id.max(LIMITS.timeoutMs),
  learn_timeout: z.boolean(),
  at_once: id.max(LIMITS.maxRunning),
  on_end: command,
});

type Schemas<Table> = { [Key in keyof Table]: SchemaFor<ValueOf<Table[Key]>> };
type Shape<Table> = { -readonly [Key in keyof Table]: z.ZodOptional<Schemas<Table>[Key]> };

function schemaOf<Table extends OptionTable>(
  table: Table,
  custom: Pick<Schemas<Table>, CustomKey<Table>>,
): z.ZodObject<Shape<Table>, z.core.$strict> {
  const shape = Object.entries(table).map(([key, row]) => {
    if (row.type === "custom") return [key, custom[key as CustomKey<Table>].optional()];
    const item = itemSchemaOf(row);
    return [key, (row.maxItems === undefined ? item : z.array(item).max(row.maxItems)).optional()];
  });
  return z.strictObject(Object.fromEntries(shape) as Shape<Table>);
}

function itemSchemaOf(row: PlainOption): z.ZodType {
  switch (row.type) {
    case "boolean":
      return z.boolean();
    case "integer":
    case "duration":
      return z.int().min(row.min).max(row.max);
    case "fraction":
      return z.number().min(0).max(row.max);
    case "text":
      return text.min(1).max(row.maxLength);
    case "choice":
      return z.enum(row.words);
  }
}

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
});

/** Ranges that overlap could make a short list stand for millions of numbers. */
function isAscending(cpuList: string): boolean {
  const numbers = cpuList.split(/[,-]/).map(Number);
  return numbers.every((number, index) => number > (numbers[index - 1] ?? -1));
}

export const jobRef = z.strictObject({ project, name });

export const runCommand = z
  .strictObject({
    argv: command,
    /**
     * Each is an index in `argv`, and the offset of a `{%}` in that argument, in UTF-16 units. An attempt
     * gets its slot there: the lowest number from 1 that no running attempt of its batch has.
     */
    slot_places: z
      .array(z.tuple([amount, amount]))
      .max(LIMITS.slotPlaces)
      .optional(),
    /** Absolute paths on its worker, in place of the submission's `cwd` and `stdin`. */
    cwd: path.optional(),
    stdin: path.optional(),
    /** The total size of its `--input` paths. */
    input_bytes: amount.optional(),
    /**
     * The sizes of the files that it names, each by its place in the command, as in `file:--reads` or
     * `file:#2`. `files:` is the total of several.
     */
    found_bytes: amountsOf(["file", "files"], amount).optional(),
    /** Absolute paths that take a whole stream in place of the log. Each attempt writes them anew. */
    stdout: path.optional(),
    stderr: path.optional(),
    /** Absolute paths that are removed before a rerun, if an earlier attempt made them. */
    creates: z.array(path).max(LIMITS.createdPaths).optional(),
    /** Runs that must succeed before this one, besides those of the whole submission. */
    after: ids.max(LIMITS.dependencies).optional(),
  })
  .refine(
    ({ argv, slot_places: places = [] }) =>
      places.every(([index, offset]) => argv[index]?.startsWith(SLOT_TEXT, offset)),
    `each of slot_places must point at a ${SLOT_TEXT} in argv`,
  );

const cells = amount.max(0xffff);
const relay = z.strictObject({
  socket: path,
  terminal: z.strictObject({ rows: cells, columns: cells }).optional(),
});

/** `command` is a run's first process alone, and `steps` are its processes under `srun`. */
export const signalOrder = z.strictObject({ signal: z.enum(SIGNALS), to: z.enum(SIGNAL_TARGETS) });

const condition = z.strictObject({
  until: z.enum(["start", "end", "failure"]),
  runs: ids.max(LIMITS.dependencies).optional(),
  batches: ids.max(LIMITS.dependencies).optional(),
});

const reader = z.strictObject({ boot: text.max(100), pid: id, start: text.max(100) });

/** An optional field whose type is declared elsewhere, and keeps its name in the SDK. */
function optional<Type>(schema: SchemaFor<Type>): z.ZodOptional<SchemaFor<Type>> {
  return schema.optional();
}

/** A command that is only asked about, with those keys of a submission that bear on its size. */
export const describedRun = z.strictObject({
  command: runCommand,
  cwd: path,
  extra_env: variables.optional(),
});

export const submission = z
  .strictObject({
    job: jobRef,
    /** One run each, with consecutive ids. */
    commands: z.array(runCommand).min(1).max(LIMITS.commandsPerSubmission),
    options: optional<RunOptions>(runOptions),
    cwd: path,
    /** The submitter's environment, for runs on the server's own machine. Others get their worker's. */
    env: variables.optional(),
    /** Variables that the runs get wherever they go. */
    extra_env: variables.optional(),
    umask: amount.max(0o777).optional(),
    /** The submitter's niceness, limits, CPUs and groups. Without them a run gets its worker's. */
    surroundings: optional<Surroundings>(surroundings),
    /** An absolute path, such as the one that storing a stream returned. */
    stdin: path.optional(),
    /**
     * A Unix socket of the client's, from which each attempt takes its input. With `terminal` that
     * goes through a terminal of this size. Such a run stays on the server's own worker.
     */
    relay: optional<Relay>(relay),
    output: z.enum(["kept", "live", "piped", "held"]).optional(),
    /** The process that will read the output. While it lives, none is dropped for want of a reader. */
    reader: optional<Reader>(reader),
    /** Runs that must succeed first. */
    after: ids.max(LIMITS.dependencies).optional(),
    /** Batches, by number, all of whose runs must succeed first. */
    after_batches: ids.max(LIMITS.dependencies).optional(),
    /**
     * Other things to wait for. A cancel counts as a start, and as a failure. A batch has failed once
     * all its runs have ended, and not all have succeeded.
     */
    conditions: z.array(condition).max(LIMITS.dependencies).optional(),
    /** Cancels each run once something that it waits for can no longer happen without a retry. */
    cancel_if_stuck: z.boolean().optional(),
    /** The runs do not start until they are released. */
    held: z.boolean().optional(),
    /** A signal for each attempt, this long before its timeout. */
    warning: signalOrder.extend({ before_ms: id.max(LIMITS.timeoutMs) }).optional(),
    /** A repeat returns the first submission's runs and adds nothing. */
    key: text.min(1).max(LIMITS.keyLength).optional(),
    /** Starts a batch, or with `id` adds to one. Under `more`, its `on_end` waits for a further part. */
    batch: z
      .strictObject({ id, max_failures: id.max(LIMITS.runsPerBatch), more: z.boolean() })
      .partial()
      .optional(),
    /**
     * The run that submits this one. A `tied` child is waited for: it borrows the parent's room and
     * is cancelled with it.
     */
    parent: z.strictObject({ run: id, tied: z.boolean() }).optional(),
  })
  .refine(
    ({ commands, options, env, extra_env }) => {
      const room =
        LIMITS.commandBytes - Buffer.byteLength(Object.entries({ ...env, ...extra_env }).join());
      const fits = (argv: string[] = []): boolean => Buffer.byteLength(argv.join()) <= room;
      return fits(options?.on_end) && commands.every(({ argv }) => fits(argv));
    },
    `a command and its environment must be under ${formatBytes(LIMITS.commandBytes)} together`,
  );
