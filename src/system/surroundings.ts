/** Reads the surroundings of this process. Only Linux shows the limits and the CPUs. */
import { closeSync } from "node:fs";
import { getPriority, hostname, setPriority } from "node:os";
import { cpusIn, LIMIT_NAMES, type Bounds, type Surroundings } from "../core/surroundings.js";
import { caller } from "./caller.js";
import { namesIn, textOrEmpty } from "./files.js";
import { orNull } from "./system-error.js";

const LEAST_NICENESS = -20;
const STDERR = 2;
const CLOSE_ON_EXEC = 0o2000000;

/** What a command would inherit if whoever called snug had run it. */
export function callerSurroundings(): Surroundings {
  const own = ownSurroundings();
  const { nofile } = own.limits;
  if (nofile && caller.openFiles !== null) nofile.soft = amountOf(caller.openFiles);
  return own;
}

/** Without `mayGoBelow`, the niceness that this process was given counts as its owner's choice. */
export function ownBounds(mayGoBelow: boolean): Bounds {
  const own = ownSurroundings();
  let leastNiceness = own.niceness;
  // Only a trial can tell, as privileges within a container may not count.
  while (mayGoBelow && leastNiceness > LEAST_NICENESS) {
    if (orNull(() => setPriority(leastNiceness - 1)) === null) break;
    leastNiceness -= 1;
  }
  if (leastNiceness !== own.niceness) setPriority(own.niceness);
  return { ...own, leastNiceness };
}

/** A list such as `0-3,8`; null where the system does not show it. */
export function allowedCpuList(pid: number | "self" = "self"): string | null {
  return /^Cpus_allowed_list:\s*(\S+)/m.exec(textOrEmpty(`/proc/${pid}/status`))?.[1] ?? null;
}

/** Whoever started this process may have had a lock or a pipe open, which it must not hold. */
export function closeInheritedFiles(): void {
  for (const fd of namesIn("/proc/self/fd").map(Number)) {
    const flags = /^flags:\s*(\d+)/m.exec(textOrEmpty(`/proc/self/fdinfo/${fd}`))?.[1];
    const inherited = flags !== undefined && (parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
    if (fd > STDERR && inherited) closeSync(fd);
  }
}

function ownSurroundings(): Surroundings {
  const own = process.getegid?.() ?? 0;
  const others = (process.getgroups?.() ?? []).filter((group) => group !== own);
  return {
    host: hostname(),
    niceness: getPriority(),
    limits: readLimits(),
    cpus: narrowedCpus(),
    groups: [own, ...others],
  };
}

function readLimits(): Surroundings["limits"] {
  const rows = [
    ...textOrEmpty("/proc/self/limits").matchAll(/ (\d+|unlimited) +(\d+|unlimited) /g),
  ];
  const limits: Surroundings["limits"] = {};
  for (const [index, name] of LIMIT_NAMES.entries()) {
    const [, soft, hard] = rows[index] ?? [];
    if (soft && hard) limits[name] = { soft: amountOf(soft), hard: amountOf(hard) };
  }
  return limits;
}

function amountOf(text: string): number | null {
  return Number.isSafeInteger(Number(text)) ? Number(text) : null;
}

/** Process 1 has the CPUs that the machine's owner left for general use. */
function narrowedCpus(): string | null {
  const own = allowedCpuList();
  const general = allowedCpuList(1) ?? textOrEmpty("/sys/devices/system/cpu/online").trim();
  if (own === null || own === general) return null;
  // A mask may also list CPUs that could be plugged in, and are not.
  const online = new Set(cpusIn(textOrEmpty("/sys/devices/system/cpu/online").trim()));
  const present = (list: string): string =>
    cpusIn(list)
      .filter((cpu) => online.has(cpu))
      .join();
  return present(own) === present(general) ? null : own;
}
