/** What a worker and its warden say to each other. Every request is safe to repeat. */
import type { ScratchAnswer, ScratchUse } from "../core/inodes/scratch.js";
import type { ScratchOrder } from "../core/scheduler/attempt.js";

export type Request =
  /** Keep trying to reserve for this ticket, until a domain admits it or it is withdrawn. */
  | { request: "ask"; order: ScratchOrder }
  | { request: "withdraw"; ticket: number }
  /** Make an attempt's folder: in its ticket's domain, or in `temporary` if there is none. */
  | { request: "begin"; key: string; order: ScratchOrder; temporary: string }
  /** The attempt has ended: count its folder, remove it and release its reservation. */
  | { request: "finish"; key: string }
  /** The attempt's report is durable, so delete its scratch record. */
  | { request: "forget"; key: string };

export type Begun = { path: string } | { kind: "not_started" | "lost"; message: string };

export type Reply =
  | { reply: "ask"; ticket: number; answer: ScratchAnswer }
  | { reply: "begin"; key: string; begun: Begun }
  | { reply: "finish"; key: string; use: ScratchUse | null; trouble: string | null };
