/** Whose snug's standard input is. Reading what a `while read` loop also reads would end that loop. */
import { readdirSync, readFileSync, statSync, type Stats } from "node:fs";
import { orNull } from "../../system/system-error.js";

/** These start one command and wait, so they never read the input that they hand on. */
const WRAPPERS = new Set(["timeout", "time", "flock", "sudo", "doas", "strace", "perf"]);

export type StdinOwner =
  /** A shell connected it to snug alone, as in `seq 5 | snug run`. */
  | "own"
  /** The caller holds its other end, and may never write to it or close it. */
  | "fed"
  /** It is the caller's own input too, or that cannot be told. */
  | "shared";

export function stdinOwner(input: Stats): StdinOwner {
  const caller = callerPid();
  if (caller === 0) return "own";
  const descriptors = orNull(() => readdirSync(`/proc/${caller}/fd`));
  if (descriptors === null) return "shared";
  const held = descriptors.filter((fd) => {
    const stats = orNull(() => statSync(`/proc/${caller}/fd/${fd}`));
    return stats?.dev === input.dev && stats.ino === input.ino;
  });
  if (held.includes("0")) return "shared";
  return held.length > 0 || input.isSocket() ? "fed" : "own";
}

/** It is 0 for the first process of a container. */
function callerPid(): number {
  for (let pid = process.ppid; ;) {
    const stat = orNull(() => readFileSync(`/proc/${pid}/stat`, "latin1")) ?? "";
    const [, name = "", parent] = /\((.*)\) \S (\d+)/s.exec(stat) ?? [];
    if (!WRAPPERS.has(name)) return pid;
    pid = Number(parent);
  }
}
