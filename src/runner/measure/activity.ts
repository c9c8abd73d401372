/** Tells from /proc whether an attempt is at work, or may be waiting for one that is paused. */
import type { Activity } from "../../core/packing/stall.js";
import { numberAfter, readKernelFile } from "../kernel-files.js";
import type { Meter } from "./meter.js";

const BUSY = { cpus: 0.05, bytesPerMs: 1024 };
/** A shell loop that polls starts programs all the time, so it must do this much more to be busy. */
const POLLING = { factor: 10, rememberedMs: 5000 };
/** The kernel's functions in which a process waits, with no timer, for a lock, a pipe or a child. */
const UNTIMED_WAIT = /lock_inode_wait|flock|setlk|pipe_|fifo_open|for_partner|do_wait|sigsuspend/;

interface Look {
  atMs: number;
  cpuMs: number;
  movedBytes: number;
  /** When it was last seen to wait only for `sleep`. */
  polledAtMs: number;
}

const looks = new WeakMap<Meter, Look>();

/** Since the last call for this attempt, going by its latest sample. */
export function readActivity(meter: Meter): Activity {
  const { members, cpuMs } = meter;
  const atMs = performance.now();
  const movedBytes = members.reduce((sum, { pid }) => sum + readMovedBytes(pid), 0);
  const before = looks.get(meter) ?? { atMs, cpuMs, movedBytes, polledAtMs: -Infinity };
  const awake = members.filter(
    ({ pid, zombie }) => !zombie && !UNTIMED_WAIT.test(readKernelFile(`/proc/${pid}/wchan`) ?? ""),
  );
  const isPolling = awake.length > 0 && awake.every(({ name }) => name === "sleep");
  const polledAtMs = isPolling ? atMs : before.polledAtMs;
  looks.set(meter, { atMs, cpuMs, movedBytes, polledAtMs });

  const factor = atMs - polledAtMs < POLLING.rememberedMs ? POLLING.factor : 1;
  const spanMs = (atMs - before.atMs) * factor;
  const usedMs = cpuMs - before.cpuMs;
  if (usedMs > spanMs * BUSY.cpus || movedBytes - before.movedBytes > spanMs * BUSY.bytesPerMs)
    return "busy";
  return awake.length === 0 && usedMs === 0 ? "blocked" : "idle";
}

function readMovedBytes(pid: number): number {
  const io = readKernelFile(`/proc/${pid}/io`);
  return (numberAfter(io, "rchar:") ?? 0) + (numberAfter(io, "wchar:") ?? 0);
}
