import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { parseProcStat } from "./proc-stat.js";

/** Names one process within one boot. A pid alone does not, because pids are reused. */
export interface ProcessIdentity {
  pid: number;
  /** When it started, in the system's own terms. Only good for comparing. */
  start: string;
}

let knownBootId: string | null | undefined;

/** A text that changes whenever the machine restarts; null where the system has none. */
export function bootId(): string | null {
  if (knownBootId === undefined) {
    knownBootId =
      process.platform === "linux"
        ? readOrNull("/proc/sys/kernel/random/boot_id")
        : outputOf("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"]);
  }
  return knownBootId;
}

/** The identity of the process that has this pid now; null if there is none, or only a zombie. */
export function identify(pid: number): ProcessIdentity | null {
  const start = process.platform === "linux" ? startFromProc(pid) : startFromPs(pid);
  return start === null ? null : { pid, start };
}

/** Whether this very process still runs. The caller must know that it is of the present boot. */
export function isRunning(identity: ProcessIdentity): boolean {
  return identify(identity.pid)?.start === identity.start;
}

/** Signals a process unless its pid has passed to another. Says whether the signal was sent. */
export function signalIfRunning(identity: ProcessIdentity, signal: NodeJS.Signals): boolean {
  if (!isRunning(identity)) return false;
  try {
    return process.kill(identity.pid, signal);
  } catch {
    return false;
  }
}

function startFromProc(pid: number): string | null {
  const stat = readOrNull(`/proc/${pid}/stat`);
  if (!stat) return null;
  const { state, field } = parseProcStat(stat);
  return state === "Z" || state === "X" ? null : String(field(22));
}

function startFromPs(pid: number): string | null {
  const line = outputOf("/bin/ps", ["-o", "state=", "-o", "lstart=", "-p", String(pid)]);
  if (line === null || line.startsWith("Z")) return null;
  return line.split(/\s+/).slice(1).join(" ");
}

function readOrNull(path: string): string | null {
  try {
    return readFileSync(path, "latin1").trim();
  } catch {
    return null;
  }
}

function outputOf(program: string, args: string[]): string | null {
  const result = spawnSync(program, args, { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" } });
  return result.status === 0 ? result.stdout.trim() || null : null;
}
