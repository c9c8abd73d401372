/** Decides what to change in one submission, and what to note of it. */
import { statSync } from "node:fs";
import type { RunSettings } from "../../config/run-settings.js";
import type { Layer } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { parseMemory } from "../../core/sizing/request.js";
import { formatDuration, formatMib, MINUTE_MS } from "../../core/units.js";
import { asInputError, readBounded } from "../../input/bytes.js";
import { makeInvocation } from "../../shell/submit/invocation.js";
import { homeFolder } from "../../system/home.js";
import { givenByVariables } from "../sbatch/arguments.js";
import { batchJobName } from "../sbatch/job-name.js";
import { Options } from "../sbatch/request.js";
import { parseScript, wrappedScript, type Script } from "../sbatch/script.js";
import { passArguments, type PassedArguments } from "./arguments.js";
import { askOf, type Ask } from "./ask.js";
import { JobRecord } from "./job-record.js";
import { areTooShort, type Submitted } from "./lesson.js";
import { DECLARED, nextMemory, nextTime, type MemoryChange, type Situation } from "./resize.js";
import { partitionsOf, siteOf } from "./site.js";

/** The most that any site can allow. */
export const SCRIPT_MAX_BYTES = 512 * 1024 * 1024;

export interface OwnOptions {
  job: string | undefined;
  flags: Layer<RunSettings>;
}

export interface Plan {
  /** Like `["mem", "512M"]`. */
  changes: [option: string, value: string][];
  /** They are all learned, so the job may go without them if Slurm refuses them. */
  mayUndo: boolean;
  /** One line for each change, and one for anything that keeps snug from learning. */
  changeNotices: string[];
  notices: string[];
  /** Null where there is nothing to learn. */
  learning: {
    record: JobRecord;
    /** What Slurm calls the job. */
    name: string;
    submitted(id: string, isChanged: boolean): Submitted;
  } | null;
}

const FORM_UNITS = { mem: "", "mem-per-cpu": " for each CPU", "mem-per-gpu": " for each GPU" };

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
  const ask = askOf(options, script.text);
  const name = own.job ?? batchJobName(script, options);
  const typed = { words: script.interpreter, isLiteral: true };
  const { job, sources, settings } = await makeInvocation(typed, own.flags, () => name);

  const home = homeFolder();
  const site = await siteOf(home);
  const cluster = options.last("clusters", "cluster")?.value ?? process.env.SLURM_CLUSTERS;
  if (cluster && cluster !== site.cluster) {
    throw new InputError(`it is for ${cluster}, and snug knows only this host's cluster`);
  }
  const partitions = partitionsOf(site, options.last("partition")?.value);
  const record = site.lacks === null ? new JobRecord(home, site.cluster, job) : null;
  const past = settings.learn === false ? undefined : await record?.lessons();
  const situation: Situation = { ask, lessons: past?.lessons ?? [], partitions };

  // As elsewhere, a script's own figure beats a figure under [defaults].
  const holds = (key: "memory" | "timeout", isAsked: boolean): boolean =>
    !isAsked || ["flag", "job"].includes(sources[key]?.source ?? "");
  const isAuto = sources.memory?.value.startsWith("auto") === true;
  const declared = isAuto || holds("memory", ask.memory !== null) ? settings.memory : undefined;
  const memory = nextMemory(situation, {
    request: parseMemory(declared ?? "auto"),
    mayLower: isAuto,
    memPerCpu: settings.mem_per_cpu === true,
  });
  const { timeout } = settings;
  let time = timeout === "auto" ? nextTime(situation) : null;
  if (typeof timeout === "number" && holds("timeout", ask.timeMs !== null)) {
    time = timeout === ask.timeMs ? null : { ms: timeout, reason: DECLARED };
  }

  const mayUndo = ![memory, time].some((change) => change?.reason === DECLARED);
  const plan: Plan = { changes: [], mayUndo, changeNotices: [], notices: [], learning: null };
  if (memory !== null) {
    const from = memory.fromMib === null ? "the site's default" : formatMib(memory.fromMib);
    const to = `${formatMib(memory.mib)}${FORM_UNITS[memory.form]}`;
    plan.changes.push([memory.form, `${memory.mib}M`]);
    plan.changeNotices.push(`"${name}" asks for ${to} in place of ${from}: ${memory.reason}`);
  }
  if (time !== null) {
    const from = ask.timeMs === null ? "the site's default time" : formatDuration(ask.timeMs);
    const to = formatDuration(time.ms);
    plan.changes.push(["time", String(Math.ceil(time.ms / MINUTE_MS))]);
    plan.changeNotices.push(`"${name}" asks for ${to} in place of ${from}: ${time.reason}`);
  }
  if (record === null) {
    plan.notices.push(`cannot learn sizes: ${site.lacks}; --executor slurm needs none`);
    return plan;
  }
  if (past?.problem) plan.notices.push(`cannot learn from the latest runs: ${past.problem}`);
  const sampleSeconds = ask.sampleSeconds ?? site.sampleSeconds;
  if (isAuto && memory === null && areTooShort(situation.lessons)) {
    const rate = sampleSeconds === 0 ? "never" : `every ${sampleSeconds} s`;
    plan.notices.push(
      `"${name}" keeps its memory: its runs are too short for Slurm, which samples ${rate}`,
    );
  }
  plan.learning = {
    record,
    name: options.last("job-name")?.value ?? script.name,
    submitted: (id, isChanged) => submittedOf(id, ask, isChanged ? memory : null, sampleSeconds),
  };
  return plan;
}

async function scriptOf(passed: PassedArguments, input: Buffer | null): Promise<Script> {
  const wrapped = new Options(passed.given).last("wrap")?.value;
  if (wrapped !== undefined) return wrappedScript(wrapped);
  const [path] = passed.operands;
  const bytes = path === undefined ? input : await readRegularFile(path);
  if (bytes === null) throw new InputError("the script is typed at a terminal");
  return parseScript(bytes.toString(), path, (words, place) => passArguments(words, place, []));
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
  { memory, shares, tasks, isWorker, timeMs }: Ask,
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
  };
}
