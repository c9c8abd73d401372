/** What a command inherits besides its environment, and how much of it a worker can give. */
import { formatBytes } from "./units.js";

/** Linux's resource limits, in the order of their numbers, by the names that `prlimit` gives them. */
export const LIMIT_NAMES = [
  "cpu",
  "fsize",
  "data",
  "stack",
  "core",
  "rss",
  "nproc",
  "nofile",
  "memlock",
  "as",
  "locks",
  "sigpending",
  "msgqueue",
  "nice",
  "rtprio",
  "rttime",
] as const;

export type LimitName = (typeof LIMIT_NAMES)[number];

/** Null is unlimited. */
export interface Limit {
  soft: number | null;
  hard: number | null;
}

export interface Surroundings {
  host: string;
  niceness: number;
  limits: Partial<Record<LimitName, Limit>>;
  /** Its CPU affinity, as a list such as `0-3,8`; null if it is not narrowed. */
  cpus: string | null;
  /** Its own group first, and then the others that it is in. */
  groups: number[];
}

/** The surroundings of a worker's own process, and how far it may depart from them. */
export interface Bounds extends Surroundings {
  leastNiceness: number;
}

/** What a keeper must change for a command. All else is inherited from the worker. */
export interface Adjustments {
  niceness: number | null;
  limits: Surroundings["limits"];
  cpus: number[] | null;
}

export interface Settlement {
  adjustments: Adjustments;
  /** What the command gets in place of what was wanted, such as `niceness 19, not 0`. */
  shortfalls: string[];
}

const MOST_CPU_NUMBER = 8191;
export const CPU_LIST = /^\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*$/;

/** The kernel sets these by the size of a machine's memory, so any two machines differ in them. */
const SIZED_BY_MACHINE: LimitName[] = ["nproc", "sigpending", "memlock"];
const IN_BYTES: LimitName[] = ["fsize", "data", "stack", "core", "rss", "memlock", "as"];

/** Hard limits, CPU numbers and groups belong to one machine, so they hold only on that one. */
export function settle(wanted: Surroundings, bounds: Bounds): Settlement {
  const isHere = wanted.host === bounds.host;
  const shortfalls: string[] = [];
  const niceness = Math.max(wanted.niceness, bounds.leastNiceness);
  if (niceness !== wanted.niceness) shortfalls.push(`niceness ${niceness}, not ${wanted.niceness}`);

  const limits: Adjustments["limits"] = {};
  for (const name of LIMIT_NAMES) {
    const [limit, own] = [wanted.limits[name], bounds.limits[name]];
    if (limit === undefined || own === undefined) continue;
    const hard = isHere ? lower(limit.hard, own.hard) : own.hard;
    const soft = lower(limit.soft, hard);
    if (soft !== own.soft || hard !== own.hard) limits[name] = { soft, hard };
    const isChance = !isHere && limit.soft !== null && SIZED_BY_MACHINE.includes(name);
    if (soft === limit.soft || isChance) continue;
    shortfalls.push(`the limit ${limitText(name, soft)}, not ${amountText(name, limit.soft)}`);
  }

  const asked = wanted.cpus === null ? [] : cpusIn(wanted.cpus);
  const allowed = bounds.cpus === null ? null : new Set(cpusIn(bounds.cpus));
  const cpus = isHere ? asked.filter((cpu) => allowed?.has(cpu) ?? true) : [];
  if (cpus.length < asked.length) {
    const given = cpus.length > 0 ? `CPUs ${cpus.join(",")}` : "the CPUs that its worker has";
    shortfalls.push(`${given}, not ${wanted.cpus}`);
  }
  if (isHere && !hasGroups(bounds.groups, wanted.groups)) {
    shortfalls.push(`the groups ${bounds.groups.join(",")}, not ${wanted.groups.join(",")}`);
  }
  return {
    adjustments: {
      niceness: niceness === bounds.niceness ? null : niceness,
      limits,
      cpus: cpus.length === 0 ? null : cpus,
    },
    shortfalls,
  };
}

/** The numbers in a list such as `0-3,8`. */
export function cpusIn(list: string): number[] {
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    const length = Math.min(last, MOST_CPU_NUMBER) - first + 1;
    return Array.from({ length }, (_, index) => first + index);
  });
}

/** `stack=8 MB`. */
export function limitText(name: LimitName, amount: number | null): string {
  return `${name}=${amountText(name, amount)}`;
}

function amountText(name: LimitName, amount: number | null): string {
  if (amount === null) return "unlimited";
  return IN_BYTES.includes(name) ? formatBytes(amount) : String(amount);
}

function lower(first: number | null, second: number | null): number | null {
  return first === null || second === null ? (first ?? second) : Math.min(first, second);
}

function hasGroups(own: number[], wanted: number[]): boolean {
  return own[0] === wanted[0] && wanted.every((group) => own.includes(group));
}
