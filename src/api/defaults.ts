import type { MeasuredBy } from "../core/scheduler/attempt.js";
import type { RunState } from "../core/states.js";

/** The built-in value of each server setting that has one. */
export const SERVER_DEFAULTS = {
  logMaxBytes: 32 * 1024 * 1024,
  keepRuns: 100_000,
  keepMs: 30 * 24 * 3600 * 1000,
  leaseMs: 30_000,
  onEndTimeoutMs: 30_000,
} as const;

export interface ListenSettings {
  host: string;
  /** 0 takes any free one. */
  port: number;
  tls: { certPath: string; keyPath: string } | null;
}

/** The command that is called when a run ends in one of `states`. */
export interface EndHookSettings {
  argv: string[];
  states: readonly RunState[];
  timeoutMs: number;
}

/** What `snug server start` and `[server]` in the user's snug.toml can set. */
export interface ServerSettings {
  /** These two replace the room that the embedded worker would detect. */
  cpus: number | null;
  memoryMib: number | null;
  /** `auto` takes the best that works here. */
  limits: "auto" | MeasuredBy;
  launcher: "auto" | "keeper" | "node";
  /** What the embedded worker has besides what it detects, as `key=value`. */
  labels: string[];
  /** How long a remote worker may be silent before its attempts are lost. */
  leaseMs: number;
  /** The cap on each kept stream of each attempt. */
  logMaxBytes: number;
  /** Ended runs are pruned beyond this many, or past this age. */
  keepRuns: number;
  keepMs: number;
  listen: ListenSettings | null;
  /** PostgreSQL's URL, which may hold a password; null for SQLite. */
  database: string | null;
  /** Whether the server runs commands itself. */
  worker: boolean;
  onEnd: EndHookSettings | null;
}

/** How long the phases of `snug plan run` wait for others' inodes: a day. */
export const DEFAULT_PLAN_WAIT_MS = 86_400_000;
