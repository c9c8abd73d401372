/**
 * A claim is the file by which a keeper owns an attempt's id. It is lines of JSON: the order to stop,
 * the child, the result, the header, the hold, the order to pause and a note of the pauses. All but the
 * header and the note begin as blanks of a fixed width.
 */
import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import type {
  AttemptId,
  MeasuredBy,
  MemoryKill,
  PauseTerms,
  Pauses,
  Resources,
} from "../../core/scheduler/attempt.js";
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
/** The widths of the two lines that follow the header. */
export const HOLD_BYTES = 128;
export const PAUSE_ORDER_BYTES = 512;
const MOST_NAMED_PIDS = 48;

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
  pausing?: PauseTerms;
  expectedMs?: number;
  parentRun?: number;
  graceMs: number;
  warning?: SignalOrder & { afterMs: number };
  oomExitCodes: number[];
  oomPatterns: string[];
  measuredClient?: string;
  /** Where it ran, if its report is made on another host. */
  machine?: { name: string; cpus: number | null };
  measuredBy: MeasuredBy;
  cgroup: AttemptCgroup | null;
}

export interface StopOrder {
  graceMs: number;
  /** Null unless the worker is stopping it for memory. */
  cause: MemoryKill | null;
  peakBytes: number | null;
}

export interface PauseOrder {
  /** Which of the attempt's pauses it is, from 1. */
  number: number;
  /** For how long from now to hold it. 0 ends the pause. */
  leaseMs: number;
  /** The processes that the worker last saw, which the keeper can stop without a search. */
  pids: number[];
}

/** What the keeper has made of the orders to pause. */
export interface HoldRecord {
  /** That of the last order that it read. */
  number: number;
  /** Of all the pauses, up to `countingSince` if that is set. */
  pausedMs: number;
  countingSince: number | null;
  /** Once it is `refused`, the keeper takes no further pause. */
  state: "held" | "free" | "refused";
}

/** What the worker knew as the last pause began, for the next worker. */
interface PauseNote extends Pick<Pauses, "totalMs" | "latest"> {
  /** Should the keeper die, these may be cut off from the tree and still be stopped. */
  members: ProcessIdentity[];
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
  /** Null if its keeper is of a release that cannot pause. */
  pauseOrderOffset: number | null;
  hold: HoldRecord | null;
  pauseOrder: PauseOrder | null;
  pauseNote: PauseNote | null;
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
    pauseOrderOffset: lines[5]
      ? CLAIM_OFFSETS.header + Buffer.byteLength(`${lines[3]}\n`) + HOLD_BYTES
      : null,
    hold: parseLine<HoldRecord>(lines[4]),
    pauseOrder: parseLine<PauseOrder>(lines[5]),
    pauseNote: parseLine<PauseNote>(lines[6]),
  };
}

/** Says whether the order is now in the claim. */
function writeOrder(path: string, order: StopOrder): boolean {
  // The C keeper reads only the grace, and expects it first.
  const { graceMs, cause, peakBytes } = order;
  const line = JSON.stringify({ graceMs, cause, peakBytes }).padEnd(CLAIM_OFFSETS.child - 1);
  return writeAt(path, CLAIM_OFFSETS.order, line);
}

function writeAt(path: string, offset: number, line: string): boolean {
  const fd = orNull(() => openSync(path, "r+"));
  if (fd === null) return false;
  const written = orNull(() => writeSync(fd, line, offset));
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

/** Says whether a keeper that can pause was told. */
export function deliverPauseOrder(path: string, claim: Claim, order: PauseOrder): boolean {
  if (claim.pauseOrderOffset === null || claim.terms.boot !== bootId()) return false;
  // The C keeper expects the fields in this order.
  const { number, leaseMs, pids } = order;
  const line = JSON.stringify({ number, leaseMs, pids: pids.slice(0, MOST_NAMED_PIDS) });
  return (
    writeAt(path, claim.pauseOrderOffset, line.padEnd(PAUSE_ORDER_BYTES - 1)) &&
    signalIfRunning(claim.keeper, ORDER_SIGNAL)
  );
}

/** A full disk may refuse it. The count and the total time do not depend on it. */
export function writePauseNote(path: string, claim: Claim, note: PauseNote): void {
  if (claim.pauseOrderOffset === null) return;
  const line = `${JSON.stringify(note)}\n`;
  writeAt(path, claim.pauseOrderOffset + PAUSE_ORDER_BYTES, line);
}

/** A later order can hasten a stop, but the first one's reason stands. */
export function mergeOrders(earlier: StopOrder | null, later: StopOrder): StopOrder {
  if (earlier === null) return later;
  return { ...earlier, graceMs: Math.min(earlier.graceMs, later.graceMs) };
}
