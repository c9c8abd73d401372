/** Whose snug's standard input is. Reading what a `while read` loop also reads would end that loop. */
import { readdirSync, readlinkSync, statSync, type Stats } from "node:fs";
import { namesIn, textOrEmpty } from "../../system/files.js";
import { parseProcStat } from "../../system/proc-stat.js";
import { orNull } from "../../system/system-error.js";

/** These programs start one command and wait, so they never read the input that they hand on. */
const WRAPPERS = new Set(["timeout", "time", "flock", "sudo", "doas", "strace", "perf"]);

/** Among a process's arguments. `xargs snug run` counts too. */
const SNUG_WORD = /[\0/]snug(\.cjs)?\0/;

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

/** The parent's pid is 0 for the first process of a container. */
function callerPid(): number {
  for (let pid = process.ppid; ;) {
    const { name, field } = parseProcStat(textOrEmpty(`/proc/${pid}/stat`));
    if (!WRAPPERS.has(name)) return pid;
    pid = field(4);
  }
}

/** Whether another snug is an earlier stage of the pipeline that ends in this one. */
export function comesFromSnug(): boolean {
  const link = (pid: string, fd: number): string | null =>
    orNull(() => readlinkSync(`/proc/${pid}/fd/${fd}`));
  const pids = namesIn("/proc").filter((name) => /^\d+$/.test(name));
  const outputs = pids.map((pid) => ({ pid, output: link(pid, 1) }));
  const pipes = new Set([link("self", 0)]);
  for (const pipe of pipes) {
    if (!pipe?.startsWith("pipe:")) continue;
    for (const { pid } of outputs.filter(({ output }) => output === pipe)) {
      const words = textOrEmpty(`/proc/${pid}/cmdline`);
      if (SNUG_WORD.test(words)) return true;
      pipes.add(link(pid, 0));
    }
  }
  return false;
}
