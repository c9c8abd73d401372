/** Tells from /proc whether an attempt is at work, or may be waiting for one that is paused. */
import type { Activity } from "../../core/packing/stall.js";
import { numberAfter, readKernelFile } from "../kernel-files.js";
import type { Meter } from "./meter.js";

/** A loop that polls ten times a second stays below both. */
const BUSY_CPUS = 0.05;
const BUSY_BYTES_PER_MS = 1024;
/** The kernel's functions in which a process waits, with no timer, for a lock, a pipe or a child. */
const UNTIMED_WAIT = /lock_inode_wait|flock|setlk|pipe_|fifo_open|for_partner|do_wait|sigsuspend/;

interface Look {
  atMs: number;
  cpuMs: number;
  movedBytes: number;
}

const looks = new WeakMap<Meter, Look>();

/** Since the last call for this attempt, going by its latest sample. */
export function readActivity(meter: Meter): Activity {
  const { members, cpuMs } = meter;
  const movedBytes = members.reduce((sum, { pid }) => sum + readMovedBytes(pid), 0);
  const now = { atMs: performance.now(), cpuMs, movedBytes };
  const before = looks.get(meter) ?? now;
  looks.set(meter, now);
  const sinceMs = now.atMs - before.atMs;
  const usedMs = cpuMs - before.cpuMs;
  if (usedMs > sinceMs * BUSY_CPUS || movedBytes - before.movedBytes > sinceMs * BUSY_BYTES_PER_MS)
    return "busy";
  const isBlocked = members.every(
    ({ pid, zombie }) => zombie || UNTIMED_WAIT.test(readKernelFile(`/proc/${pid}/wchan`) ?? ""),
  );
  return isBlocked && usedMs === 0 ? "blocked" : "idle";
}

function readMovedBytes(pid: number): number {
  const io = readKernelFile(`/proc/${pid}/io`);
  return (numberAfter(io, "rchar:") ?? 0) + (numberAfter(io, "wchar:") ?? 0);
}
