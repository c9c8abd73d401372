/**
 * A claim is the file by which a keeper owns an attempt's id. It is four lines of JSON: the order
 * to stop, the child, the result and the header. The first three begin as blanks of a fixed width.
 */
import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import type { AttemptId, MeasuredBy, MemoryKill, Resources } from "../../core/scheduler/attempt.js";
import type { SignalOrder } from "../../core/signals.js";
import type { Adjustments } from "../../core/surroundings.js";
import {
  bootId,
  isRunning,
  signalIfRunning,
  type ProcessIdentity,
} from "../../system/process-identity.js";
import { errorCode, orNull } from "../../system/system-error.js";
import type { AttemptCgroup } from "../cgroups/attempt-cgroup.js";
import type { FreePath } from "../created-paths.js";
import type { OutputFile } from "../kept-output.js";
import { ORDER_SIGNAL, type KeeperResult } from "./protocol.js";

/** Where each line begins. native/claim.c has the same figures. */
export const CLAIM_OFFSETS = { order: 0, child: 128, result: 256, header: 1024 } as const;

/** What any worker needs in order to limit an attempt and report on it. */
export interface Terms {
  boot: string | null;
  note: string;
  program: string;
  cwd: string;
  stdinPath: string | null;
  stdoutPath?: string;
  stderrPath?: string;
  jobFiles?: OutputFile[];
  jobErrorPath?: string;
  /** The paths of its `--creates` that were free as it began, so that what is there is its own. */
  creating?: FreePath[];
  adjustments?: Adjustments;
  /** What its report is to say, however it ends. */
  notices?: string[];
  /** What its report is to say if it fails. */
  bashHint?: string;
  grant: Resources;
  /** Its share of busy CPUs, where that is not the CPUs of its grant. */
  cpuWeight?: number;
  gpuDevices?: string[];
  limitMib: number | null;
  mayGrow: boolean;
  rerunnable: boolean;
  graceMs: number;
  warning?: SignalOrder & { afterMs: number };
  oomExitCodes: number[];
  oomPatterns: string[];
  measuredClient?: string;
  measuredBy: MeasuredBy;
  cgroup: AttemptCgroup | null;
}

export interface StopOrder {
  graceMs: number;
  /** Null unless the worker is stopping it for memory. */
  cause: MemoryKill | null;
  peakBytes: number | null;
}

export interface ClaimHeader {
  keeper: ProcessIdentity;
  startedAt: number;
  terms: Terms;
}

export interface Claim extends ClaimHeader {
  order: StopOrder | null;
  child: ProcessIdentity | null;
  result: KeeperResult | null;
}

export function claimPathIn(home: string, key: string): string {
  return `${home}/attempts/${key}`;
}

/** A claim is unreadable for an instant as it is made, and may be so for good after a power cut. */
export function readClaim(path: string): Claim | "missing" | "unreadable" {
  let lines: string[];
  try {
    lines = readFileSync(path, "utf8").split("\n");
  } catch (error) {
    return errorCode(error) === "ENOENT" ? "missing" : "unreadable";
  }
  const header = parseLine<ClaimHeader>(lines[3]);
  if (header?.terms === undefined) return "unreadable";
  return {
    ...header,
    order: parseLine<StopOrder>(lines[0]),
    child: parseLine<ProcessIdentity>(lines[1]),
    result: parseLine<KeeperResult>(lines[2]),
  };
}

/** Says whether the order is now in the claim. */
function writeOrder(path: string, order: StopOrder): boolean {
  // The C keeper reads only the grace, and expects it first.
  const { graceMs, cause, peakBytes } = order;
  const line = JSON.stringify({ graceMs, cause, peakBytes }).padEnd(CLAIM_OFFSETS.child - 1);
  const fd = orNull(() => openSync(path, "r+"));
  if (fd === null) return false;
  const written = orNull(() => writeSync(fd, line, CLAIM_OFFSETS.order));
  orNull(() => closeSync(fd));
  return written === line.length;
}

export function parseClaimName(name: string): AttemptId | null {
  const match = /^(\d+)\.(\d+)$/.exec(name);
  return match === null ? null : { run: Number(match[1]), number: Number(match[2]) };
}

function parseLine<Value>(line: string | undefined): Value | null {
  return line?.startsWith("{") ? orNull(() => JSON.parse(line) as Value) : null;
}

/** Whether the keeper that made a claim still runs. */
export function isKept(claim: Claim): boolean {
  return claim.terms.boot === bootId() && isRunning(claim.keeper);
}

/** Returns false if there is no claim to put it in yet. */
export function deliverOrder(claimPath: string, order: StopOrder): boolean {
  const claim = readClaim(claimPath);
  if (typeof claim === "string") return false;
  if (claim.result !== null || claim.terms.boot !== bootId()) return true;
  // Should the disk refuse the order, SIGTERM still stops the attempt, with its usual grace.
  signalIfRunning(claim.keeper, writeOrder(claimPath, order) ? ORDER_SIGNAL : "SIGTERM");
  return true;
}

/** A later order can hasten a stop, but the first one's reason stands. */
export function mergeOrders(earlier: StopOrder | null, later: StopOrder): StopOrder {
  if (earlier === null) return later;
  return { ...earlier, graceMs: Math.min(earlier.graceMs, later.graceMs) };
}
