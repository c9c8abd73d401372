/**
 * What a remote worker and its server say to each other. The bodies carry the core's own data, so
 * their keys are camelCase. Each side ignores keys that it does not know, and a worker ignores such
 * orders: a change that needs more than that takes a new protocol number.
 */
import type {
  AttemptId,
  AttemptReport,
  MeasuredBy,
  Room,
  ScratchOrder,
} from "../core/scheduler/attempt.js";
import type { ScratchAnswer } from "../core/inodes/scratch.js";

export const PROTOCOL = 2;
/** A worker of an earlier protocol would pass over `--stdout`, `--stderr` and `--creates`. */
export const PROTOCOL_WITH_FILES = 2;
/** A release must go on serving the protocol of the release before it. */
export const OLDEST_PROTOCOL = 1;

export const WORKER_PATHS = {
  connect: "/v1/worker/connect",
  report: "/v1/worker/report",
  log: "/v1/worker/log",
  stdin: "/v1/worker/stdin",
} as const;

export const WORKER_LIMITS = {
  attempts: 10_000,
  endedPerReport: 500,
  logChunkBytes: 1024 * 1024,
  messageLength: 8192,
  noticesPerAttempt: 200,
} as const;

/** It names a folder, and is the value of the label `id`. */
export const WORKER_NAME = /^[A-Za-z0-9][A-Za-z0-9_.@-]{0,127}$/;
export const WORKER_NAME_RULE =
  "a worker's name is 1 to 128 letters, digits, _ . @ or -, and starts with a letter or digit";

/** The parts of a lease after which a worker renews it, and gives up on a silent session. */
export const LEASE_SHARES = { renewal: 0.2, silence: 0.6 } as const;

/** Opens a session. The answer is a stream of orders, one JSON object a line. */
export interface Hello {
  protocol: number;
  name: string;
  /** The secret id of its state folder, by which the server knows the same worker again. */
  folder: string;
  /** It changes when the machine restarts. */
  boot: string;
  /** This process has not joined before. */
  justStarted?: boolean;
  /** As `key=value`, without `id`. */
  labels: string[];
  room: Room;
  measuredBy: MeasuredBy;
  launcher: "keeper" | "node";
  /** Every attempt that it has begun and not been told to forget. */
  attempts: AttemptId[];
}

/** `Launch` is the worker's `LaunchOrder`. Every order is safe to repeat. */
export type Order<Launch> =
  /** Always the first. */
  | { order: "welcome"; session: string; leaseMs: number }
  /** With `fetchStdin`, the server has the attempt's input. */
  | { order: "start"; launch: Launch; fetchStdin: boolean }
  | { order: "stop"; id: AttemptId; graceMs: number }
  /** The server no longer counts the attempt. Its files go, and if it still runs it is killed. */
  | { order: "forget"; id: AttemptId }
  /** An ask lasts until it is withdrawn, a start uses its ticket, or the session ends. */
  | { order: "ask_scratch"; scratch: ScratchOrder }
  | { order: "withdraw_scratch"; ticket: number }
  /** Answers a report when there is nothing else to say, to show that orders still get through. */
  | { order: "ping" };

/** It renews the lease. An ended attempt is reported once in each session until it is forgotten. */
export interface Report {
  session: string;
  /** By the clock that timed the attempts. Only differences from it are used. */
  sentAt: number;
  ended: AttemptReport[];
  samples: { id: AttemptId; memoryBytes: number }[];
  room?: Room;
  scratch?: { ticket: number; answer: ScratchAnswer }[];
}

/** The query of a call about one attempt. */
export interface AttemptQuery extends AttemptId {
  session: string;
}

/** The query of a call whose body is a stream's bytes from `offset` on. */
export interface LogQuery extends AttemptQuery {
  stream: "stdout" | "stderr";
  offset: number;
  /** The attempt has ended, so there is no command left to hold back for a slow reader. */
  ended: boolean;
}

export interface LogReceipt {
  /** The offset to go on from; null if the server does not count the attempt. */
  next: number | null;
  /** Some of these bytes could not be stored. */
  lost: boolean;
}
