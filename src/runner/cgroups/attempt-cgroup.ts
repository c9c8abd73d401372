/** The cgroup of one attempt, and its CPU weight. */
import { mkdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { clamp } from "../../core/clamp.js";
import type { Resources } from "../../core/scheduler/attempt.js";
import { orNull } from "../../system/system-error.js";
import type { CgroupRequest } from "../keepers/protocol.js";
import { writeKernelFile } from "../kernel-files.js";
import { limitSettings, readPids, type MemoryCgroup } from "./files.js";

export interface AttemptCgroup extends MemoryCgroup {
  /** Where its CPU weight is set: `path` itself, a cgroup of another hierarchy, or nowhere. */
  weightPath: string | null;
}

/** The weight of one CPU is the kernel's default, and the bounds are the kernel's too. */
const WEIGHTS = {
  1: { file: "cpu.shares", perCpu: 1024, least: 2, most: 262_144 },
  2: { file: "cpu.weight", perCpu: 100, least: 1, most: 10_000 },
} as const;

/** An attempt's share of busy CPUs, where one CPU at the usual niceness is 1. */
export function weightOf(terms: { grant: Resources; cpuWeight?: number }): number {
  return terms.cpuWeight ?? terms.grant.cpus;
}

export function cgroupRequest(
  cgroup: AttemptCgroup,
  limitBytes: number | null,
  cpus: number,
): CgroupRequest {
  const { path, version, weightPath } = cgroup;
  const settings = limitBytes === null ? [] : limitSettings(cgroup, limitBytes);
  if (version === 2) settings.push(["memory.oom.group", 1]);
  if (weightPath === path && cpus !== 1) settings.push(weightSetting(version, cpus));
  return { path, version, settings, weightPath: separateWeightPath(cgroup) };
}

/** Version 1 usually keeps CPU weights in a hierarchy of their own. */
export function separateWeightPath(cgroup: AttemptCgroup): string | null {
  return cgroup.weightPath === cgroup.path ? null : cgroup.weightPath;
}

/**
 * Moves processes into a weighted cgroup of their own, and says whether any had to move: those may
 * have forked meanwhile. A move can take milliseconds, so it is kept off the event loop.
 */
export async function applyWeight(path: string, cpus: number, pids: number[]): Promise<boolean> {
  if (orNull(() => mkdirSync(path)) !== null) {
    const [file, weight] = weightSetting(1, cpus);
    orNull(() => writeKernelFile(`${path}/${file}`, weight));
  }
  const inside = new Set(readPids(path));
  let moved = false;
  for (const pid of pids.filter((candidate) => !inside.has(candidate))) {
    const move = writeFile(`${path}/cgroup.procs`, String(pid), { flag: "r+" });
    if ((await move.catch(() => null)) !== null) moved = true;
  }
  return moved;
}

function weightSetting(version: 1 | 2, cpus: number): [string, number] {
  const { file, perCpu, least, most } = WEIGHTS[version];
  return [file, clamp(Math.round(perCpu * cpus), least, most)];
}
