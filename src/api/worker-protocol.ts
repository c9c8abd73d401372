/**
 * What a remote worker and its server say to each other. The bodies carry the core's own data, so
 * their keys are camelCase. Each side ignores keys that it does not know, and a worker ignores such
 * orders: a change that needs more than that takes a new protocol number.
 */
import type { z } from "zod";
import type { ScratchOrder } from "../core/scheduler/attempt.js";
import type * as schemas from "./schemas/worker.js";

export const PROTOCOL = 3;
/** A worker of an earlier protocol would pass over signals, or `--stdout`, `--stderr` and `--creates`. */
export const PROTOCOL_WITH = { files: 2, signals: 3 } as const;
/** A release must go on serving the protocol of the release before it. */
export const OLDEST_PROTOCOL = 1;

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
export type Hello = z.infer<typeof schemas.hello>;

/** `Launch` is the worker's `LaunchOrder`. The schema leaves that and the domains undescribed. */
export type Order<Launch> =
  | Exclude<z.infer<typeof schemas.order>, { order: "start" | "ask_scratch" }>
  | { order: "start"; launch: Launch; fetchStdin: boolean }
  | { order: "ask_scratch"; scratch: ScratchOrder };

/** It renews the lease. An ended attempt is reported once in each session until it is forgotten. */
export type Report = z.infer<typeof schemas.report>;
/** The query of a call about one attempt. */
export type AttemptQuery = z.infer<typeof schemas.attemptQuery>;
/** The query of a call whose body is a stream's bytes from `offset` on. */
export type LogQuery = z.infer<typeof schemas.logQuery>;
export type LogReceipt = z.infer<typeof schemas.logReceipt>;
