/** Clears away what is left of an attempt whose keeper is gone. */
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { identify, signalIfRunning, type ProcessIdentity } from "../system/process-identity.js";
import type { AttemptCgroup } from "./cgroups/attempt-cgroup.js";
import { readPidsWithin, removeIfEmpty, removeWithin } from "./cgroups/files.js";
import { removeDeadHolds } from "./cgroups/home-cgroup.js";
import type { ProcessReading } from "./measure/proc.js";
import { ProcessTable } from "./measure/process-table.js";

/** The ways to find a tree's processes without a subreaper above them. */
export interface Traces {
  /** Processes that were seen in the tree. Their descendants are in it too. */
  known: ProcessIdentity[];
  /** Sessions known to be the tree's just now. An old number may have passed to a stranger. */
  sessions: number[];
  cgroupPath: string | null;
}

const KILL_AGAIN_MS = 20;
/** Another user's process, or one stuck in the kernel, must not keep a report back for ever. */
const GIVE_UP_MS = 60_000;

export function findRemains(table: ProcessTable, traces: Traces): ProcessReading[] {
  table.scan();
  const inCgroup = traces.cgroupPath === null ? [] : readPidsWithin(traces.cgroupPath);
  const roots = [
    ...traces.known,
    ...traces.sessions.flatMap((session) => table.inSession(session)),
    ...inCgroup.flatMap((pid) => identify(pid) ?? []),
  ];
  return table.tree(null, roots).filter((member) => !member.zombie && member.pid !== process.pid);
}

export async function killRemains(table: ProcessTable, traces: Traces): Promise<void> {
  const giveUpAtMs = performance.now() + GIVE_UP_MS;
  let known = findRemains(table, traces);
  while (known.length > 0 && performance.now() < giveUpAtMs) {
    for (const member of known) signalIfRunning(member, "SIGKILL");
    await sleep(KILL_AGAIN_MS);
    known = findRemains(table, { ...traces, known });
  }
}

/** Also removes the home's cgroup around it, if no worker or attempt is left in that. */
export function removeCgroupRemains(cgroup: AttemptCgroup): void {
  for (const path of new Set([cgroup.path, cgroup.weightPath ?? cgroup.path])) {
    removeWithin(path);
    removeDeadHolds(dirname(path));
    removeIfEmpty(dirname(path));
  }
}

export async function clearRemains(
  traces: Omit<Traces, "cgroupPath">,
  cgroup: AttemptCgroup | null,
): Promise<void> {
  await killRemains(new ProcessTable(), { ...traces, cgroupPath: cgroup?.path ?? null });
  if (cgroup !== null) removeCgroupRemains(cgroup);
}
