/** The values of sbatch's options. Each complaint has the cause and remedy; the caller has the place. */
import { constants } from "node:os";
import { LIMITS } from "../../api/limits.js";
import { wholeNumber } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { SIGNALS, type SignalOrder, type Warning } from "../../core/signals.js";
import { MAX_CPUS, MAX_MEMORY_MIB } from "../../core/sizing/request.js";
import { gpusOf } from "../../slurm/read/gres.js";
import { mibOf } from "../../slurm/read/values.js";

const MAX_ARRAY_INDEX = 4_000_000;
const WARNING_S = { usual: 60, most: 65_535 };

export interface JobArray {
  indexes: number[];
  maxRunning: number | undefined;
}

const DEPENDENCY_KINDS = ["after", "afterany", "afterok", "afternotok", "aftercorr"] as const;

export interface Dependencies {
  /** An id is like `57`, `57_*`, or `57_3` for one task of an array. */
  conditions: { kind: (typeof DEPENDENCY_KINDS)[number]; id: string }[];
  singleton: boolean;
}

/** Which of the submitter's variables the job gets. */
export interface Exports {
  all: boolean;
  named: Record<string, string>;
}

export function parseCount(text: string): number {
  return wholeNumber(1, MAX_CPUS).parse(text, "");
}

export function parseTasks(text: string): number {
  return wholeNumber(1, LIMITS.slurmTasks).parse(text, "");
}

/** The least of `2`, `2-4`, or a list of sizes such as `1,2,4` or `1-9:2`. */
export function parseLeastNodes(text: string): number {
  const least = /^([1-9]\d*)[-,:\d]*$/.exec(text)?.[1];
  if (least === undefined) throw new InputError("give a number of nodes, such as 2 or 2-4");
  return parseTasks(least);
}

/** A bare number is MiB. */
export function parseMemoryMib(text: string): number {
  const mib = mibOf(text);
  if (mib !== null && mib <= MAX_MEMORY_MIB) return mib;
  throw new InputError("give a size up to 64T, such as 4G, or a number of MB");
}

/** `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. Undefined is no limit. */
export function parseTimeMs(text: string): number | undefined {
  if (/^(-1|infinite|unlimited)$/i.test(text)) return undefined;
  const [, days, clock] = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(text) ?? [];
  if (clock === undefined) throw new InputError("give minutes, H:M:S or D-H, such as 1:30:00");
  const parts = clock.split(":").map(Number);
  const startsAtHours = days !== undefined || parts.length === 3;
  const [hours = 0, minutes = 0, seconds = 0] = startsAtHours ? parts : [0, ...parts];
  const ms = (((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
  if (ms > LIMITS.timeoutMs) throw new InputError("give at most 3650 days");
  return ms === 0 ? undefined : ms;
}

/** `USR1`, `SIGUSR1` or `10`. */
export function parseSignal(text: string): SignalOrder["signal"] {
  const name = `SIG${text.toUpperCase().replace(/^SIG/, "")}`;
  const signal = SIGNALS.find((one) => one === name || String(constants.signals[one]) === text);
  if (signal === undefined) throw new InputError("give a signal's name or number, such as USR1");
  return signal;
}

/** `[{R|B}:]SIGNAL[@SECONDS]`. `R` is about reservations. With 0 seconds, Slurm sends nothing. */
export function parseWarning(text: string): Warning | undefined {
  const [, marks = "", name = "", lead] =
    /^(?:([RB]{1,2}):)?([^@]*)(?:@([^]*))?$/i.exec(text) ?? [];
  const signal = parseSignal(name);
  const seconds = wholeNumber(0, WARNING_S.most).parse(lead ?? String(WARNING_S.usual), "");
  if (seconds === 0) return undefined;
  return { signal, to: /b/i.test(marks) ? "command" : "steps", beforeMs: seconds * 1000 };
}

/** `2` or `a100:2`. */
export function parseGpus(text: string): number {
  return parseGres(`gpu:${text}`);
}

export function parseGres(text: string): number {
  const { count } = gpusOf(text);
  if (count !== null && count <= LIMITS.gpus) return count;
  throw new InputError(`give a number of GPUs up to ${LIMITS.gpus}`);
}

/** `0-15`, `1,3,5-7`, `0-15:4`; then perhaps `%4`, the most that run at once. */
export function parseArray(text: string): JobArray {
  const [list = "", limit, ...extra] = text.replace(/^\[(.*)\]$/, "$1").split("%");
  const indexes = new Set<number>();
  for (const range of list.split(",")) {
    const [, from, to = from, step = "1"] = /^(\d+)(?:-(\d+)(?::([1-9]\d*))?)?$/.exec(range) ?? [];
    if (!(Number(from) <= Number(to) && Number(to) <= MAX_ARRAY_INDEX) || extra.length > 0) {
      throw new InputError(
        `give indexes up to ${MAX_ARRAY_INDEX}, such as 0-15, 1,3,7 or 0-15:4%2`,
      );
    }
    for (let index = Number(from); index <= Number(to); index += Number(step)) {
      if (indexes.add(index).size <= LIMITS.commandsPerSubmission) continue;
      throw new InputError(`give at most ${LIMITS.commandsPerSubmission} tasks, or use snug map`);
    }
  }
  const most = limit === undefined ? 0 : wholeNumber(0, LIMITS.maxRunning).parse(limit, "");
  return { indexes: [...indexes].sort((a, b) => a - b), maxRunning: most || undefined };
}

/** `KIND:ID[:ID...]` and `singleton`, with commas between. A bare id is `afterany`. */
export function parseDependencies(text: string): Dependencies {
  if (text.includes("?")) throw new InputError("snug waits for every condition; give , for ?");
  if (text.includes("+")) throw new InputError("snug adds no delay; leave out +MINUTES");
  const items = text.split(",").filter((item) => item !== "" && item !== "0");
  const others = items.filter((item) => item.toLowerCase() !== "singleton");
  const conditions = others.flatMap((item) => {
    const [name = "", ...ids] = (/^\d/.test(item) ? `afterany:${item}` : item).split(":");
    const kind = DEPENDENCY_KINDS.find((known) => known === name.toLowerCase());
    if (kind && ids.length > 0 && ids.every((id) => /^[1-9]\d{0,14}(_(\d+|\*))?$/.test(id))) {
      return ids.map((id) => ({ kind, id }));
    }
    const kinds = DEPENDENCY_KINDS.join(", ");
    throw new InputError(`give singleton, or KIND:ID[:ID...] where KIND is one of ${kinds}`);
  });
  if (conditions.length > LIMITS.dependencies) {
    throw new InputError(`give at most ${LIMITS.dependencies} ids`);
  }
  return { conditions, singleton: others.length < items.length };
}

/** `ALL`, `NONE`, or a list of `NAME` and `NAME=VALUE`, which may begin with `ALL`. */
export function parseExports(text: string, env: NodeJS.ProcessEnv): Exports {
  const exports: Exports = { all: false, named: {} };
  for (const [item] of text.matchAll(/(?:"[^"]*"|'[^']*'|[^,])+/g)) {
    const [, name, value = env[item]] = /^([^=]+)(?:=([^]*))?$/.exec(item) ?? [];
    if (name === undefined) throw new InputError("give ALL, NONE, or names such as ALL,A,B=1");
    if (/^all$/i.test(item)) exports.all = true;
    else if (value !== undefined) exports.named[name] = value.replace(/^(["'])([^]*)\1$/, "$2");
  }
  return exports;
}
