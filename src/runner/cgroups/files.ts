/** Operations on one cgroup, whichever its version. */
import { readdirSync, readFileSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { orNull } from "../../system/system-error.js";
import { numberAfter, readKernelFile, writeKernelFile } from "../kernel-files.js";

export interface MemoryCgroup {
  path: string;
  version: 1 | 2;
  /** Whether the kernel accounts for swap, so that it can be limited. */
  limitsSwap: boolean;
}

/** What the kernel cannot simply drop, so without the page cache. */
export interface CgroupUse {
  anonymousBytes: number;
  sharedBytes: number;
}

export function readUse(path: string, version: 1 | 2): CgroupUse | null {
  const stat = readKernelFile(`${path}/memory.stat`);
  const anonymousBytes = numberAfter(stat, version === 1 ? "total_rss " : "anon ");
  const sharedBytes = numberAfter(stat, version === 1 ? "total_shmem " : "shmem ") ?? 0;
  return anonymousBytes === null ? null : { anonymousBytes, sharedBytes };
}

export function readOomKills(path: string, version: 1 | 2): number | null {
  const file = version === 1 ? "memory.oom_control" : "memory.events";
  return numberAfter(readKernelFile(`${path}/${file}`), "oom_kill ");
}

/** Null where there is none. Version 1 shows that as a huge number instead. */
export function readLimitBytes(path: string, version: 1 | 2): number | null {
  return numberAfter(readKernelFile(`${path}/${limitFile(version)}`), "");
}

/**
 * The most that a cgroup's processes can use and still work, or Infinity. Above `memory.high` the
 * kernel kills nothing, but slows all of them, a server among them, almost to a stop.
 */
export function readUsableBytes(path: string, version: 1 | 2): number {
  const highBytes = version === 2 ? numberAfter(readKernelFile(`${path}/memory.high`), "") : null;
  return Math.min(readLimitBytes(path, version) ?? Infinity, highBytes ?? Infinity);
}

/** The settings that limit a new cgroup, swap included. */
export function limitSettings(cgroup: MemoryCgroup, limitBytes: number): [string, number][] {
  const limit: [string, number] = [limitFile(cgroup.version), limitBytes];
  if (cgroup.version === 2) return cgroup.limitsSwap ? [["memory.swap.max", 0], limit] : [limit];
  return [limit, cgroup.limitsSwap ? [SWAP_LIMIT_V1, limitBytes] : ["memory.swappiness", 0]];
}

/** Says whether the cgroup took the new limit. Version 1 refuses one below the present use. */
export function changeLimit(cgroup: MemoryCgroup, limitBytes: number): boolean {
  const write = (file: string): boolean =>
    orNull(() => writeKernelFile(`${cgroup.path}/${file}`, limitBytes)) !== null;
  const file = limitFile(cgroup.version);
  if (cgroup.version === 2 || !cgroup.limitsSwap) return write(file);
  // The limit with swap may never be the lower, so a rise needs the opposite order to a fall.
  return write(file) ? write(SWAP_LIMIT_V1) : write(SWAP_LIMIT_V1) && write(file);
}

/** The processes directly in a cgroup; null if it does not exist. */
export function readPids(path: string): number[] | null {
  const text = orNull(() => readFileSync(`${path}/cgroup.procs`, "latin1"));
  // A process of another pid namespace is listed as 0.
  return (
    text
      ?.split("\n")
      .map(Number)
      .filter((pid) => pid > 0) ?? null
  );
}

export function readPidsWithin(path: string): number[] {
  const nested = childNames(path).flatMap((name) => readPidsWithin(join(path, name)));
  return [...(readPids(path) ?? []), ...nested];
}

export function childNames(path: string): string[] {
  const entries = orNull(() => readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}

/** Removes a cgroup unless it holds a process or another cgroup, and says whether it did. */
export function removeIfEmpty(path: string): boolean {
  return orNull(() => rmdirSync(path)) !== null;
}

/** Removes a cgroup and those within it, as far as they hold no process. */
export function removeWithin(path: string): void {
  for (const name of childNames(path)) removeWithin(join(path, name));
  removeIfEmpty(path);
}

const SWAP_LIMIT_V1 = "memory.memsw.limit_in_bytes";

function limitFile(version: 1 | 2): string {
  return version === 1 ? "memory.limit_in_bytes" : "memory.max";
}
