/** Decides what to change in one submission, and what to note of it. */
import { statSync } from "node:fs";
import type { RunSettings } from "../../config/run-settings.js";
import type { Layer } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { AUTO, parseMemory } from "../../core/sizing/request.js";
import { formatDuration, formatMib, MINUTE_MS } from "../../core/units.js";
import { asInputError, readBounded } from "../../input/bytes.js";
import { makeInvocation } from "../../shell/submit/invocation.js";
import { homeFolder } from "../../system/home.js";
import { givenByVariables } from "../sbatch/arguments.js";
import { batchJobName } from "../sbatch/job-name.js";
import { Options } from "../sbatch/request.js";
import { parseScript, wrappedScript, type Script } from "../sbatch/script.js";
import { passArguments, type PassedArguments } from "./arguments.js";
import { askOf, FORM_UNITS, type Ask } from "./ask.js";
import { JobRecord } from "./job-record.js";
import { areTooShort, type Submitted } from "./lesson.js";
import {
  DECLARED,
  nextMemory,
  nextTime,
  type MemoryChange,
  type Situation,
  type TimeChange,
} from "./resize.js";
import { partitionsOf, siteOf, type Site } from "./site.js";

/** The most that any site can allow. */
export const SCRIPT_MAX_BYTES = 512 * 1024 * 1024;

export interface OwnOptions {
  job: string | undefined;
  flags: Layer<RunSettings>;
}

interface Change {
  option: string;
  flag: string;
  notice: string;
}

export interface Plan {
  changes: Change[];
  /** They are all learned, so the job may go without them if Slurm refuses them. */
  mayUndo: boolean;
  /** What keeps snug from learning. */
  notices: string[];
  /** Null where there is nothing to learn. */
  learning: {
    record: JobRecord;
    /** What Slurm calls the job. */
    name: string;
    submitted(id: string, isChanged: boolean): Submitted;
  } | null;
}

const HETEROGENEOUS = "snug does not size a heterogeneous job";

/** `input` is the script, if it came on stdin. */
export async function planOf(
  passed: PassedArguments,
  input: Buffer | null,
  own: OwnOptions,
): Promise<Plan> {
  const script = await scriptOf(passed, input);
  const options = new Options([
    ...script.directives,
    ...givenByVariables(process.env),
    ...passed.given,
  ]);
  const ask = askOf(options, script.text, own.job);
  const name = own.job ?? batchJobName(script, options);
  const typed = { words: script.interpreter, isLiteral: true };
  const { job, sources } = await makeInvocation(typed, own.flags, () => name);

  const home = homeFolder();
  const site = await siteOf(home);
  checkCluster(options.last("clusters", "cluster")?.value ?? process.env.SLURM_CLUSTERS, site);
  const [account = null, qos = null] = ["account", "qos"].map((key) => options.last(key)?.value);
  const partitions = partitionsOf(site, options.last("partition")?.value, { account, qos });
  const record = site.lacks === null ? new JobRecord(home, site.cluster, job) : null;
  const past = sources.learn?.value === false ? undefined : await record?.lessons();
  const lessons = past?.lessons ?? [];
  const { memory, time } = nextRequest({ ask, lessons, partitions }, sources);

  const sampleSeconds = ask.sampleSeconds ?? site.sampleSeconds;
  const rate = sampleSeconds === 0 ? "never" : `every ${sampleSeconds} s`;
  const isKept = mayLower(sources) && memory === null && areTooShort(lessons);
  const notices = [
    site.lacks && `cannot learn sizes: ${site.lacks}; --executor slurm needs none`,
    past?.problem && `cannot learn from the latest runs: ${past.problem}`,
    isKept && `"${name}" keeps its memory: its runs are too short for Slurm, which samples ${rate}`,
  ];
  return {
    changes: [memory && memoryFlag(name, memory), time && timeFlag(name, time, ask)].flatMap(
      (change) => change ?? [],
    ),
    mayUndo: ![memory, time].some((change) => change?.reason === DECLARED),
    notices: notices.flatMap((notice) => notice || []),
    learning: record && {
      record,
      name: options.last("job-name")?.value ?? script.name,
      submitted: (id, isChanged) => submittedOf(id, ask, isChanged ? memory : null, sampleSeconds),
    },
  };
}

function nextRequest(
  situation: Situation,
  sources: Layer<RunSettings>,
): { memory: MemoryChange | null; time: TimeChange | null } {
  const { ask } = situation;
  // A script's own figure beats one under [defaults].
  const holds = (key: "memory" | "timeout", isAsked: boolean): boolean =>
    !isAsked || ["flag", "job"].includes(sources[key]?.source ?? "");
  const isSet = mayLower(sources) || holds("memory", ask.memory !== null);
  const memory = nextMemory(situation, {
    request: isSet ? parseMemory(sources.memory?.value ?? "auto") : AUTO,
    mayLower: mayLower(sources),
    memPerCpu: sources.mem_per_cpu?.value === true,
  });
  const ms = sources.timeout?.value;
  if (ms === "auto") return { memory, time: nextTime(situation) };
  const isDeclared = ms !== undefined && ms !== ask.timeMs && holds("timeout", ask.timeMs !== null);
  return { memory, time: isDeclared ? { ms, reason: DECLARED } : null };
}

/** `auto` is the default too, but it allows this only where the user has written it. */
function mayLower({ memory }: Layer<RunSettings>): boolean {
  return memory?.value.startsWith("auto") === true;
}

function memoryFlag(name: string, { form, fromMib, mib, reason }: MemoryChange): Change {
  const from = fromMib === null ? "the site's default" : formatMib(fromMib);
  const notice = `"${name}" asks for ${formatMib(mib)}${FORM_UNITS[form]} in place of ${from}: ${reason}`;
  return { option: form, flag: `--${form}=${mib}M`, notice };
}

function timeFlag(name: string, { ms, reason }: TimeChange, { timeMs }: Ask): Change {
  const from = timeMs === null ? "the site's default time" : formatDuration(timeMs);
  const notice = `"${name}" asks for ${formatDuration(ms)} in place of ${from}: ${reason}`;
  return { option: "time", flag: `--time=${Math.ceil(ms / MINUTE_MS)}`, notice };
}

function checkCluster(asked: string | undefined, { cluster }: Site): void {
  if (!asked || asked === cluster) return;
  throw new InputError(`it is for ${asked}, and snug knows only this host's cluster`);
}

async function scriptOf(passed: PassedArguments, input: Buffer | null): Promise<Script> {
  const wrapped = new Options(passed.given).last("wrap")?.value;
  if (wrapped !== undefined) return wrappedScript(wrapped);
  const [path] = passed.operands;
  if (path === ":") throw new InputError(HETEROGENEOUS);
  const bytes = path === undefined ? input : await readRegularFile(path);
  if (bytes === null) throw new InputError("the script is typed at a terminal");
  const text = bytes.toString();
  if (/^#SBATCH\s+(het|pack)job\b/m.test(text)) throw new InputError(HETEROGENEOUS);
  return parseScript(text, path, (words, place) => passArguments(words, place, []));
}

async function readRegularFile(path: string): Promise<Buffer> {
  try {
    if (statSync(path).isFile()) return await readBounded(path, SCRIPT_MAX_BYTES);
  } catch (error) {
    throw asInputError(error, path);
  }
  throw new InputError(`${path} is no file, and only sbatch may read it`);
}

function submittedOf(
  id: string,
  { memory, shares, tasks, isWorker, timeMs, sizesSteps, programs }: Ask,
  change: MemoryChange | null,
  sampleSeconds: number,
): Submitted {
  return {
    id,
    atMs: Date.now(),
    tasks,
    cpus: shares["mem-per-cpu"],
    isWorker,
    timeMs,
    scriptMib: memory && memory.mib * shares[memory.form],
    sent: change === null ? memory : { form: change.form, mib: change.mib },
    isLowered: change !== null && change.mib < (change.fromMib ?? Infinity),
    sampleSeconds,
    sizesSteps,
    programs,
  };
}
