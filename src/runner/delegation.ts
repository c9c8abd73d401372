/** Asks systemd for a cgroup of snug's own, where that helps and will last. */
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { doomedUnitOf, hasUserManager, lingers } from "../system/logind.js";
import { ownCgroups, type OwnCgroup } from "./cgroups/locate.js";
import { readKernelFile } from "./kernel-files.js";

const SCOPE = ["systemd-run", "--user", "--scope", "--quiet", "--collect", "-p", "Delegate=yes"];
/** As long as systemd's own tools wait, so that a busy moment does not cost a server its scope. */
const SYSTEMD_TIMEOUT_MS = 25_000;
const MANAGER = [
  "org.freedesktop.systemd1",
  "/org/freedesktop/systemd1",
  "org.freedesktop.systemd1.Manager",
];

/** Prints the controllers of its cgroup, if it may pass them down. */
const TRIAL = `cgroup="$1$(sed -n "s/^0:://p" /proc/self/cgroup)"
if test -w "$cgroup/cgroup.subtree_control"; then cat "$cgroup/cgroup.controllers"; fi`;

/** The words to put before the server's command line; none if a scope is needless or fails. */
export function scopeCommand(): string[] {
  return tryScope() === null ? [] : [...SCOPE, "--"];
}

/** Whether a server that is started from here gets a scope in which it can limit memory. */
export function scopeGivesLimits(): boolean {
  return tryScope() === "limits";
}

/** What a scope would be good for: cgroup limits, or only shelter from the end of this login. */
function tryScope(): "limits" | "shelter" | null {
  // A scope would take the server out of its allocation's limits and accounting.
  if (process.env.SLURM_JOB_ID || !hasUserManager()) return null;
  // A scope ends with the user's manager, which without linger stops at the last logout. That
  // costs nothing only to a process that a logout would end no later where it is.
  const needsShelter = doomedUnitOf("self") !== null;
  if (!needsShelter && !lingers()) return null;
  const { unified } = ownCgroups();
  if (!needsShelter && !needsDelegation(unified)) return null;

  const [program = "", ...options] = SCOPE;
  // The script comes on stdin because systemd expands variables in a command line.
  const trial = spawnSync(program, [...options, "--", "/bin/sh", "-s", unified?.mountPath ?? ""], {
    input: TRIAL,
    encoding: "utf8",
    timeout: SYSTEMD_TIMEOUT_MS,
  });
  if (trial.status !== 0) return null;
  if (trial.stdout.includes("memory")) return "limits";
  return needsShelter ? "shelter" : null;
}

function needsDelegation(unified: OwnCgroup | null): boolean {
  if (unified === null) return false;
  const controllers = readKernelFile(join(unified.mountPath, "cgroup.controllers"));
  // Any other cgroup holds this process, and so could not pass controllers down for the server.
  const inRootCgroup = !existsSync(join(unified.path, "cgroup.type"));
  return !!controllers?.includes("memory") && !(inRootCgroup && process.getuid?.() === 0);
}

/**
 * Has systemd move this very process into a scope, where `scopeCommand` would give one. A process
 * in the foreground cannot start itself anew under `systemd-run` and keep its pid and its signals.
 */
export async function enterScope(): Promise<void> {
  const { unified } = ownCgroups();
  if (unified === null) return;
  // A process alone in its cgroup was given those limits on purpose; a scope would escape them.
  const isAlone = readKernelFile(join(unified.path, "cgroup.procs"))?.trim() === `${process.pid}`;
  if (isAlone || scopeCommand().length === 0) return;

  const unit = `snug-${randomUUID()}.scope`;
  const properties = [
    ["PIDs", "au", "1", `${process.pid}`],
    ["Delegate", "b", "true"],
    ["CollectMode", "s", "inactive-or-failed"],
  ];
  const method = [...MANAGER, "StartTransientUnit", "ssa(sv)a(sa(sv))"];
  const values = [unit, "fail", `${properties.length}`, ...properties.flat(), "0"];
  const call = spawnSync("busctl", ["--user", "call", ...method, ...values], {
    stdio: "ignore",
    timeout: SYSTEMD_TIMEOUT_MS,
  });
  // The call only queues the move.
  const giveUpAtMs = performance.now() + SYSTEMD_TIMEOUT_MS;
  const hasMoved = (): boolean => basename(ownCgroups().unified?.path ?? "") === unit;
  while (call.status === 0 && !hasMoved() && performance.now() < giveUpAtMs) await sleep(10);
}
