/** Readings of the machine as a whole. Each is null where the system does not give it. */
import { statfsSync } from "node:fs";
import { cpusIn } from "../../core/surroundings.js";
import { textOrEmpty } from "../../system/files.js";
import { allowedCpuList } from "../../system/surroundings.js";
import { orNull } from "../../system/system-error.js";
import { bytesAfter, readKernelFile } from "../kernel-files.js";
import { TICK_MS } from "../measure/proc.js";

export interface HostMemory {
  availableBytes: number;
  /** The anonymous and shared memory of all processes. */
  neededBytes: number;
}

/** The share of the last ten seconds in which some or all work was stalled, in percent. */
export interface Pressure {
  some: number;
  full: number;
}

export function readHostMemory(): HostMemory | null {
  const meminfo = readKernelFile("/proc/meminfo");
  const availableBytes = bytesAfter(meminfo, "MemAvailable:");
  if (availableBytes === null) return null;
  const neededBytes =
    (bytesAfter(meminfo, "AnonPages:") ?? 0) + (bytesAfter(meminfo, "Shmem:") ?? 0);
  return { availableBytes, neededBytes };
}

export function readMemoryPressure(): Pressure | null {
  const text = readKernelFile("/proc/pressure/memory") ?? "";
  const match = /some avg10=([\d.]+).*\nfull avg10=([\d.]+)/.exec(text);
  return match === null ? null : { some: Number(match[1]), full: Number(match[2]) };
}

/** The CPUs that this process may run on. */
export function readAllowedCpus(): Set<number> | null {
  const list = allowedCpuList();
  return list === null ? null : new Set(cpusIn(list));
}

/** The time that these CPUs have worked since boot. Niced work gives way, so it does not count. */
export function readBusyCpus(allowed: Set<number>): { cpus: number; busyMs: number } | null {
  const stat = textOrEmpty("/proc/stat");
  let cpus = 0;
  let ticks = 0;
  for (const [, cpu, user, system] of stat.matchAll(/^cpu(\d+) (\d+) \d+ (\d+)/gm)) {
    if (!allowed.has(Number(cpu))) continue;
    cpus += 1;
    ticks += Number(user) + Number(system);
  }
  return cpus === 0 ? null : { cpus, busyMs: ticks * TICK_MS };
}

/** A disk that has run out of inodes counts as having no space. */
export function readFreeDiskBytes(path: string): number | null {
  const disk = orNull(() => statfsSync(path));
  if (disk === null || disk.blocks === 0) return null;
  return disk.files > 0 && disk.ffree === 0 ? 0 : disk.bavail * disk.bsize;
}
