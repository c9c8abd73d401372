/** What a worker and a keeper say to each other. docs/keeper.md describes it. */
import type { Relay } from "../../core/scheduler/settings.js";
import { LIMIT_NAMES, type Adjustments, type LimitName } from "../../core/surroundings.js";
import type { Overflow } from "../launch.js";

export interface CgroupRequest {
  path: string;
  version: 1 | 2;
  /** Files of the new cgroup and their values, written in this order. */
  settings: [file: string, value: string | number][];
  /** A cgroup that the worker may make for the CPU weight, and that goes with the other. */
  weightPath: string | null;
}

export interface KeeperRequest {
  claimPath: string;
  /** One line of JSON that the keeper copies into the claim unread. */
  terms: string;
  argv: string[];
  cwd: string;
  env: Readonly<Record<string, string>>;
  attemptEnv: Record<string, string>;
  umask: number;
  adjustments?: Adjustments;
  stdinPath: string | null;
  stdoutPath?: string;
  stderrPath?: string;
  /** Only the C keeper takes it. */
  relay?: Relay;
  timeoutMs: number | null;
  graceMs: number;
  /** The paths of the first and of later segments, up to `.out` or `.err`. */
  logPrefix: string;
  longLogPrefix: string;
  segmentBytes: number;
  overflow: Overflow;
  oomScoreAdj: number | null;
  cgroup: CgroupRequest | null;
}

export type FailedStep =
  | "cgroup"
  | "spawn"
  | "cwd"
  | "stdin"
  | "stdout"
  | "stderr"
  | "input"
  | "terminal"
  | "exec"
  | "interpreter";

export interface KeeperResult {
  event: "ended";
  exitCode: number | null;
  signal: number | null;
  /** `signal` is a SIGTERM to the keeper itself, and `input` a relay that broke off. */
  stoppedBy: "order" | "deadline" | "signal" | "input" | null;
  /** Set, with `errno`, if the command never began. */
  failedStep: FailedStep | null;
  errno: number | null;
  startedAt: number;
  endedAt: number;
  cpuUs: number | null;
  keeperCpuUs: number;
  /** The kernel's high-water mark for the largest process. The Node keeper cannot learn it. */
  maxRssBytes: number | null;
  /** Of the whole tree. The Node keeper does not count them. */
  pageFaults?: number;
  oomKills: number | null;
  /** After a kernel kill: the cgroup's own limit if that was reached. */
  oomLimitBytes: number | null;
  stdoutBytes: number;
  stderrBytes: number;
  outputLost: boolean;
  /** Some of the adjustments could not be made. */
  surroundingsUnmet?: boolean;
  /** It ended by itself, and other processes of its tree had to be killed. */
  leftRunning?: boolean;
  /** The time between a SIGTSTP and a SIGCONT to the keeper, which its deadline does not count. */
  suspendedMs?: number;
  /** The time for which it was paused and not suspended. The deadline does not count it either. */
  pausedMs?: number;
}

export type KeeperEvent = KeeperResult | { event: "unclaimed"; errno: number };

/** A request holds no negative number, so a niceness is sent with this added. */
export const NICENESS_OFFSET = 20;
export const UNLIMITED = -1;

/** Tells a keeper to skip the rest of a streak. */
export const RECALL_SIGNAL = "SIGURG";

/** A keeper says when an attempt of a streak has run this long, which is when others are first sampled. */
const SLOW_MS = 10;
export type Slow = { event: "slow" };

/** The fields that go before a request of a streak. Only the C keeper takes them. */
export function streakFields(isFollowed: boolean): string {
  return `slow_ms=${SLOW_MS}\0${isFollowed ? "followed=\0" : ""}`;
}

export const QUIT = "quit=\0";

/** Tells a keeper to read the orders in its claim. A late one finds none, and does no harm. */
export const ORDER_SIGNAL = "SIGUSR2";

/** The kinds of frame that a client relays to a keeper. native/input.c has the same. */
const FRAMES = { data: 0, size: 1, end: 2 } as const;

/** `number` is the length of the data that follows, or a packed size. */
export function frameHeader(kind: keyof typeof FRAMES, number = 0): Buffer {
  const header = Buffer.alloc(8);
  header.writeUInt32LE(FRAMES[kind], 0);
  header.writeUInt32LE(number, 4);
  return header;
}

export function packedSize({ rows, columns }: NonNullable<Relay["terminal"]>): number {
  return rows * 0x10000 + columns;
}

/** No text in the request may hold a zero byte, which ends a field. */
export function encodeRequest(request: KeeperRequest, keeperHasEnv: boolean): string {
  let text = "";
  const add = (name: string, value: string | number | null): void => {
    if (value !== null) text += `${name}=${value}\0`;
  };
  if (!keeperHasEnv) {
    add("clear_env", "");
    for (const [name, value] of Object.entries(request.env)) add("env", `${name}=${value}`);
  }
  for (const [name, value] of Object.entries(request.attemptEnv)) {
    add("attempt_env", `${name}=${value}`);
  }
  for (const argument of request.argv) add("arg", argument);
  add("claim", request.claimPath);
  add("terms", request.terms);
  add("cwd", request.cwd);
  add("umask", request.umask);
  if (request.adjustments !== undefined) {
    const { niceness, limits, cpus } = request.adjustments;
    add("priority", niceness === null ? null : niceness + NICENESS_OFFSET);
    for (const [name, { soft, hard }] of Object.entries(limits)) {
      const resource = LIMIT_NAMES.indexOf(name as LimitName);
      add("limit", `${resource} ${soft ?? UNLIMITED} ${hard ?? UNLIMITED}`);
    }
    for (const cpu of cpus ?? []) add("cpu", cpu);
  }
  add("stdin", request.stdinPath);
  add("stdout", request.stdoutPath ?? null);
  add("stderr", request.stderrPath ?? null);
  const { socket = null, terminal } = request.relay ?? {};
  add("input_socket", socket);
  add("terminal", terminal ? packedSize(terminal) : null);
  add("timeout_ms", request.timeoutMs === null ? null : Math.ceil(request.timeoutMs));
  add("grace_ms", Math.ceil(request.graceMs));
  add("log", request.logPrefix);
  add("long_log", request.longLogPrefix);
  add("segment_bytes", request.segmentBytes);
  add("overflow", request.overflow);
  add("oom_score_adj", request.oomScoreAdj);
  if (request.cgroup !== null) {
    add("cgroup", request.cgroup.path);
    add("cgroup_version", request.cgroup.version);
    add("weight_cgroup", request.cgroup.weightPath);
    for (const [file, value] of request.cgroup.settings) add("cgroup_set", `${file}=${value}`);
  }
  return `${text}\0`;
}
