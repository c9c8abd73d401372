/** Who holds a reservation, and whether they are still there. */
import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { Holding } from "../core/inodes/admission.js";
import { bootId, identify } from "../system/process-identity.js";
import { errorCode } from "../system/system-error.js";

/** What a caller asks the ledger for. */
export interface InodeRequest extends Holding {
  /** A name, unique for this user on all hosts. A second request of that name replaces this one. */
  holder: string;
  /** The reservation is released when this process, on this host, ends. */
  pid: number;
}

/** A row of the ledger. */
export interface Holder extends InodeRequest {
  uid: number;
  host: string;
  /** The boot id and pid namespace that `pid` belongs to. */
  pidScope: string;
  processStart: string;
  slurmJob: string | null;
  /** By the holder's clock. */
  expiresAtMs: number;
}

export function currentUid(): number {
  return process.getuid?.() ?? 0;
}

export function holderOf(request: InodeRequest, leaseMs: number): Holder {
  const identity = identify(request.pid);
  if (identity === null) throw new Error(`process ${request.pid} is not running`);
  return {
    holder: request.holder,
    pid: request.pid,
    footprintInodes: request.footprintInodes,
    writtenInodes: request.writtenInodes,
    uid: currentUid(),
    host: hostname(),
    pidScope: pidScope(),
    processStart: identity.start,
    slurmJob: process.env.SLURM_JOB_ID ?? null,
    expiresAtMs: Date.now() + leaseMs,
  };
}

/** A holder is alive while its process is. If the process cannot be seen, its lease decides. */
export function isAlive(holder: Holder, nowMs: number): boolean {
  if (holder.pidScope === pidScope()) {
    const identity = identify(holder.pid);
    if (identity !== null) return identity.start === holder.processStart;
    if (!belongsToAnotherUser(holder.pid)) return false;
  }
  return nowMs <= holder.expiresAtMs;
}

/** How a domain's `writers_command` may name this holder: by its name, pid or Slurm job. */
export function writerNames(holder: Holder): string[] {
  const pids = holder.pidScope === pidScope() ? [String(holder.pid)] : [];
  return [holder.holder, ...pids, ...(holder.slurmJob === null ? [] : [holder.slurmJob])];
}

/** Login nodes often hide other users' processes in /proc, but a signal still finds them. */
function belongsToAnotherUser(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

let knownScope: string | undefined;

function pidScope(): string {
  knownScope ??= [
    bootId() ?? hostname(),
    process.platform === "linux" ? readlinkSync("/proc/self/ns/pid") : "",
  ].join(" ");
  return knownScope;
}
