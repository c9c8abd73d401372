/**
 * The attempt's cgroup. Node cannot act between fork and exec, so the keeper steps inside to spawn,
 * and sets the limit once it is out again and safe from it.
 */
import { mkdirSync } from "node:fs";
import { errorCode } from "../../system/system-error.js";
import { readLimitBytes, readOomKills, removeWithin } from "../cgroups/files.js";
import { ownCgroups } from "../cgroups/locate.js";
import type { CgroupRequest, KeeperResult } from "../keepers/protocol.js";
import { numberAfter, readKernelFile, writeKernelFile } from "../kernel-files.js";
import { inStep } from "./command.js";

/** A charge that fails can be as large as a huge page, so use stops that far short of the limit. */
const CHARGE_BYTES = 2 * 1024 * 1024;

export type KernelKills = Pick<KeeperResult, "oomKills" | "oomLimitBytes">;

export function spawnInside<Child>(cgroup: CgroupRequest, spawn: () => Child): Child {
  const { memoryV1, unified } = ownCgroups();
  const ownPath = (cgroup.version === 1 ? memoryV1 : unified)?.path;
  const moveTo = (path: string | undefined): void =>
    writeKernelFile(`${path}/${cgroup.version === 1 ? "tasks" : "cgroup.procs"}`, 0);
  inStep("cgroup", () => {
    // This proves that there is a way back.
    moveTo(ownPath);
    removeWithin(cgroup.path);
    mkdirSync(cgroup.path);
    moveTo(cgroup.path);
  });
  try {
    return spawn();
  } finally {
    moveTo(ownPath);
  }
}

/** Gives the evidence for a kill if the command is already over the limit; else null. */
export function applySettings(cgroup: CgroupRequest): KernelKills | null {
  return inStep("cgroup", () => {
    for (const [file, value] of cgroup.settings) {
      try {
        writeKernelFile(`${cgroup.path}/${file}`, value);
      } catch (error) {
        if (errorCode(error) !== "EBUSY") throw error;
        return { oomKills: 1, oomLimitBytes: Number(value) };
      }
    }
    return null;
  });
}

export function readKernelKills(cgroup: CgroupRequest): KernelKills {
  const oomKills = readOomKills(cgroup.path, cgroup.version);
  return { oomKills, oomLimitBytes: oomKills ? reachedLimitBytes(cgroup) : null };
}

export function removeCgroup(cgroup: CgroupRequest): void {
  removeWithin(cgroup.path);
  if (cgroup.weightPath !== null) removeWithin(cgroup.weightPath);
}

function reachedLimitBytes({ path, version }: CgroupRequest): number | null {
  const read = (file: string, key = ""): number | null =>
    numberAfter(readKernelFile(`${path}/${file}`), key);
  const limitBytes = readLimitBytes(path, version);
  if (limitBytes === null) return null;
  if (version === 2) return read("memory.events", "oom ") ? limitBytes : null;
  const mostBytes = read("memory.memsw.max_usage_in_bytes") ?? read("memory.max_usage_in_bytes");
  return (mostBytes ?? 0) >= limitBytes - CHARGE_BYTES ? limitBytes : null;
}
