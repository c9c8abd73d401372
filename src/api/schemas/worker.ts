/** The workers' calls. Unknown keys are dropped, so that a worker of another release fits. */
import { z } from "zod";
import type { ScratchAnswer } from "../../core/inodes/scratch.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { LABEL_LIMITS } from "../../core/queues/labels.js";
import {
  FREEZES,
  LISTED_PAUSES,
  MEASURED_BY,
  type AttemptReport,
  type Ending,
  type MemorySample,
  type Room,
} from "../../core/scheduler/attempt.js";
import { SIGNAL_TARGETS, SIGNALS } from "../../core/signals.js";
import { VERSION } from "../../core/version.js";
import { LIMITS } from "../limits.js";
import {
  OLDEST_PROTOCOL,
  PROTOCOL,
  WORKER_LIMITS,
  WORKER_NAME,
  WORKER_NAME_RULE,
} from "../worker-protocol.js";

const ID_LENGTH = 128;
const LABEL_LENGTH = 400;

const amount = z.number().min(0).max(Number.MAX_SAFE_INTEGER);
const whole = z.int().min(0);
const opaqueId = z.string().min(1).max(ID_LENGTH);
const attemptId = z.object({ run: whole, number: whole });
const measuredBy = z.enum(MEASURED_BY);
/** A long one is cut, since refusing it would refuse the attempt's result. */
const message = z.string().overwrite((text) => text.slice(0, WORKER_LIMITS.messageLength));

const gpus = whole.max(LIMITS.gpus).optional();
const devices = z.array(opaqueId).max(LIMITS.gpus);
const room: z.ZodType<Room> = z.object({
  capacity: z.object({ cpus: whole.min(1), memoryMib: whole.min(1), gpus }),
  outside: z.object({ cpus: amount, memoryMib: amount, gpus }),
  usualOutsideMemoryMib: amount,
  gpuDevices: z.object({ all: devices, busy: devices }).optional(),
  places: z
    .object({
      most: whole.min(1),
      by: z.enum(["nofile", "nproc", "pids.max", "file-max"]),
      limit: amount.nullable(),
    })
    .optional(),
  canPause: z.boolean().optional(),
  canFreeze: z.boolean().optional(),
  pause: z
    .discriminatedUnion("kind", [
      z.object({ kind: z.literal("memory_pressure"), stalledPercent: amount }),
      z.object({ kind: z.literal("disk_full"), freeBytes: z.number() }),
    ])
    .nullable(),
});

const ending: z.ZodType<Ending> = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["exited", "timed_out", "stopped"]) }),
  z.object({ kind: z.enum(["not_started", "worker_fault", "lost"]), message }),
  z.object({
    kind: z.literal("out_of_memory"),
    cause: z.enum(["limit", "shortage", "shortage_alone", "reported"]),
  }),
]);

const verdict = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("unknown"), cause: message }),
  z.object({
    kind: z.literal("short"),
    availableInodes: amount,
    source: message,
    reservedInodes: amount,
    holders: whole,
    writers: whole,
    askedInodes: amount,
    marginInodes: amount,
    leftInodes: z.number(),
  }),
]);

const scratchAnswer: z.ZodType<ScratchAnswer> = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("admitted") }),
  z.object({ kind: z.literal("never"), message }),
  z.object({
    kind: z.literal("refused"),
    refusals: z.array(z.object({ domain: message, verdict })).max(STORAGE_LIMITS.scratchDomains),
    awaited: z
      .array(z.object({ name: message, scope: z.enum(["shared", "node-local"]) }))
      .max(STORAGE_LIMITS.scratchDomains)
      .optional(),
  }),
]);

const scratchUse = z.object({
  domain: message.nullable(),
  reservedInodes: whole.max(STORAGE_LIMITS.inodes).nullable(),
  peakInodes: whole.max(STORAGE_LIMITS.inodes),
  isPartial: z.boolean(),
  filledDomain: z.boolean(),
});

const pauses = z.object({
  count: whole,
  totalMs: amount,
  isPaused: z.boolean(),
  latest: z
    .array(
      z.object({
        sinceStartMs: amount,
        durationMs: amount,
        usedMib: amount,
        forRun: whole.nullable(),
        byHand: z.literal(true).optional(),
      }),
    )
    .max(LISTED_PAUSES),
});

const sample: z.ZodType<MemorySample> = z.object({
  id: attemptId,
  memoryBytes: amount,
  usedCpus: amount.optional(),
  pid: whole.optional(),
  isUnsettled: z.boolean().optional(),
  freeze: z.enum(FREEZES).optional(),
  pauses: pauses.optional(),
});

const status = whole.max(255).nullable();
const attemptReport: z.ZodType<AttemptReport> = z.object({
  id: attemptId,
  ending,
  exitCode: status,
  signal: status,
  startedAt: z.number(),
  endedAt: z.number(),
  suspendedMs: amount.optional(),
  pauses: pauses.optional(),
  usage: z.object({
    peakMemoryBytes: amount.nullable(),
    peakMappedBytes: amount.optional(),
    peakCpus: amount.nullable(),
    cpuMs: amount.nullable(),
    measuredBy: measuredBy.nullable(),
    doubt: z.enum(["gap", "daemon"]).nullable(),
  }),
  stdoutBytes: whole,
  stderrBytes: whole,
  outputLost: z.boolean(),
  warning: message.optional(),
  advice: message.optional(),
  notices: z.array(message).max(WORKER_LIMITS.noticesPerAttempt).optional(),
  leftovers: z
    .array(
      z.object({
        path: z.string().max(LIMITS.pathLength),
        inode: opaqueId,
        startedAt: amount,
        endedAt: amount,
      }),
    )
    .max(LIMITS.createdPaths)
    .optional(),
  scratch: scratchUse.optional(),
});

export const hello = z.object({
  // It comes first, so that it is the fault that is named.
  protocol: z
    .int()
    .min(OLDEST_PROTOCOL, `this worker is too old for snug ${VERSION}; upgrade the worker`)
    .max(PROTOCOL, `this worker is too new for snug ${VERSION}; upgrade the server first`),
  name: z.string().regex(WORKER_NAME, WORKER_NAME_RULE),
  /** The secret id of its state folder, by which the server knows the same worker again. */
  folder: opaqueId,
  /** It changes when the machine restarts. */
  boot: opaqueId,
  /** This process has not joined before. */
  justStarted: z.boolean().optional(),
  /** As `key=value`, without `id`. */
  labels: z.array(z.string().max(LABEL_LENGTH)).max(LABEL_LIMITS.keys * LABEL_LIMITS.valuesPerKey),
  room,
  measuredBy,
  launcher: z.enum(["keeper", "node"]),
  /** Every attempt that it has begun and not been told to forget. */
  attempts: z.array(attemptId).max(WORKER_LIMITS.attempts),
});

export const report = z.object({
  session: opaqueId,
  /** By the clock that timed the attempts. Only differences from it are used. */
  sentAt: z.number(),
  ended: z.array(attemptReport).max(WORKER_LIMITS.endedPerReport),
  samples: z.array(sample).max(WORKER_LIMITS.attempts),
  room: room.optional(),
  scratch: z
    .array(z.object({ ticket: whole, answer: scratchAnswer }))
    .max(WORKER_LIMITS.attempts)
    .optional(),
});

const digits = z.coerce.number().int().min(0);
const attempt = { session: opaqueId, run: digits, number: digits };

export const attemptQuery = z.object(attempt);

export const logQuery = z.object({
  ...attempt,
  stream: z.enum(["stdout", "stderr"]),
  offset: digits,
  /** The attempt has ended, so there is no command left to hold back for a slow reader. */
  ended: z.stringbool(),
});

/** Every order but `signal` is safe to repeat. */
export const order = z.discriminatedUnion("order", [
  /** Always the first. */
  z.object({ order: z.literal("welcome"), session: opaqueId, leaseMs: whole }),
  /** With `fetchStdin`, the server has the attempt's input. */
  z.object({ order: z.literal("start"), launch: z.looseObject({}), fetchStdin: z.boolean() }),
  z.object({ order: z.literal("stop"), id: attemptId, graceMs: whole }),
  /** Only a worker whose room has `canFreeze` is sent this. */
  z.object({ order: z.literal("freeze"), id: attemptId, isFrozen: z.boolean() }),
  z.object({
    order: z.literal("signal"),
    id: attemptId,
    signal: z.enum(SIGNALS),
    to: z.enum(SIGNAL_TARGETS),
  }),
  /** The server no longer counts the attempt. Its files go, and if it still runs it is killed. */
  z.object({ order: z.literal("forget"), id: attemptId }),
  /** An ask lasts until it is withdrawn, a start uses its ticket, or the session ends. */
  z.object({
    order: z.literal("ask_scratch"),
    scratch: z.object({
      ticket: whole,
      wantInodes: whole,
      leastInodes: whole.nullable(),
      domains: z.null(),
    }),
  }),
  z.object({ order: z.literal("withdraw_scratch"), ticket: whole }),
  /** Answers a report when there is nothing else to say, to show that orders still get through. */
  z.object({ order: z.literal("ping") }),
]);

export const logReceipt = z.object({
  /** The offset to go on from; null if the server does not count the attempt. */
  next: whole.nullable(),
  /** Some of these bytes could not be stored. */
  lost: z.boolean(),
});
