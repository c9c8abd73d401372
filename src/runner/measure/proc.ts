/** Reads one process from Linux's /proc. */
import { parseProcStat } from "../../system/proc-stat.js";
import type { ProcessIdentity } from "../../system/process-identity.js";
import { bytesAfter, numberAfter, readKernelFile } from "../kernel-files.js";

export interface ProcessReading extends ProcessIdentity {
  name: string;
  parent: number;
  /** Its session on Linux; elsewhere its process group, the nearest thing that `ps` shows. */
  session: number;
  zombie: boolean;
  /** It was forked and has not exec'd, so it may still share its parent's memory. */
  forkedOnly: boolean;
  residentBytes: number;
  virtualBytes: number;
  pageFaults: number;
  /** The page faults of the children that it has waited for. */
  reapedPageFaults: number;
  ownCpuMs: number | null;
  /** The CPU time of the children that it has waited for. */
  reapedCpuMs: number | null;
}

export interface ProcessMemory {
  /** Its anonymous and shared memory. */
  neededBytes: number;
  /** The pages of files that it has mapped, which the kernel can drop and read again. */
  fileBytes: number;
  /** The most that it ever had of both together. */
  highWaterBytes: number;
}

/** /proc counts in hundredths of a second on every architecture that Node runs on. */
export const TICK_MS = 10;
const FORKED_WITHOUT_EXEC = 0x40;

let knownPageBytes: number | undefined;

export function pageBytes(): number {
  knownPageBytes ??= bytesAfter(readKernelFile("/proc/self/smaps"), "KernelPageSize:") ?? 4096;
  return knownPageBytes;
}

export function readProcess(pid: number): ProcessReading | null {
  const stat = readKernelFile(`/proc/${pid}/stat`);
  if (!stat) return null;
  const { name, state, field } = parseProcStat(stat);
  return {
    pid,
    start: String(field(22)),
    name,
    parent: field(4),
    session: field(6),
    zombie: state === "Z" && field(20) <= 1,
    forkedOnly: (field(9) & FORKED_WITHOUT_EXEC) !== 0,
    residentBytes: field(24) * pageBytes(),
    virtualBytes: field(23),
    pageFaults: field(10) + field(12),
    reapedPageFaults: field(11) + field(13),
    ownCpuMs: (field(14) + field(15)) * TICK_MS,
    reapedCpuMs: (field(16) + field(17)) * TICK_MS,
  };
}

/** Null once the process has let go of its memory. */
export function readMemory(pid: number): ProcessMemory | null {
  const status = readKernelFile(`/proc/${pid}/status`);
  const residentBytes = bytesAfter(status, "VmRSS:");
  if (residentBytes === null) return null;
  const fileBytes = bytesAfter(status, "RssFile:") ?? 0;
  return {
    neededBytes: residentBytes - fileBytes,
    fileBytes,
    highWaterBytes: bytesAfter(status, "VmHWM:") ?? residentBytes,
  };
}

/** A process's share of the anonymous and shared memory it maps. A large one is slow to read. */
export function readProportionalBytes(pid: number): number | null {
  const rollup = readKernelFile(`/proc/${pid}/smaps_rollup`);
  const totalBytes = bytesAfter(rollup, "Pss:");
  return totalBytes === null ? null : totalBytes - (bytesAfter(rollup, "Pss_File:") ?? 0);
}

export function readOwnOomScoreAdj(): number | null {
  return numberAfter(readKernelFile("/proc/self/oom_score_adj"), "");
}
