/** What keeps another process of this machine from running. Only Linux shows it. */
import { textOrEmpty } from "./files.js";

export type HoldUp = { kind: "stopped" | "traced" | "disk" } | { kind: "frozen"; cgroup: string };

const CGROUPS = "/sys/fs/cgroup";
const STATES: Partial<Record<string, HoldUp>> = {
  T: { kind: "stopped" },
  t: { kind: "traced" },
  D: { kind: "disk" },
};

/** Null for a process that is running or asleep, and for one that cannot be seen. */
export function holdUpOf(pid: number): HoldUp | null {
  // A frozen process shows as asleep, or under cgroup v1 as waiting for a disk.
  const cgroup = frozenCgroupOf(pid);
  if (cgroup !== null) return { kind: "frozen", cgroup };
  return STATES[/^State:\s*(\S)/m.exec(textOrEmpty(`/proc/${pid}/status`))?.[1] ?? ""] ?? null;
}

function frozenCgroupOf(pid: number): string | null {
  const memberships = textOrEmpty(`/proc/${pid}/cgroup`);
  const v1 = `${CGROUPS}/freezer${/^\d+:freezer:(.*)/m.exec(memberships)?.[1] ?? "/"}`;
  if (textOrEmpty(`${v1}/freezer.state`).startsWith("FROZEN")) return v1;
  const name = /^0::(.*)/m.exec(memberships)?.[1] ?? "/";
  const v2 = [CGROUPS + name, `${CGROUPS}/unified${name}`];
  return v2.find((path) => textOrEmpty(`${path}/cgroup.events`).includes("frozen 1")) ?? null;
}
