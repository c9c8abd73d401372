/** What the options of one submission ask for, once the later ones have had their say. */
import { LIMITS } from "../../api/limits.js";
import { blaming } from "../../config/blame.js";
import { choice, text } from "../../config/kinds.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { InputError } from "../../core/errors.js";
import type { Warning } from "../../core/signals.js";
import { describeGiven, type Given } from "./arguments.js";
import { readExportFile } from "./export-file.js";
import * as values from "./values.js";

const DEFAULT_NICE = 100;

export interface BatchRequest {
  jobName: string | undefined;
  partition: string;
  tasks: number | undefined;
  cpusPerTask: number | undefined;
  cpus: number | undefined;
  memoryMib: number | undefined;
  gpus: number | undefined;
  timeoutMs: number | undefined;
  warning: Warning | undefined;
  isHeld: boolean;
  priority: number | undefined;
  requeue: boolean | undefined;
  array: values.JobArray | undefined;
  dependencies: values.Dependencies;
  cancelIfStuck: boolean;
  exports: values.Exports;
  folder: string | undefined;
  files: { input?: string; output?: string; error?: string; append: boolean };
  /** What only Slurm can act on. */
  forSlurm: Given[];
  notices: string[];
}

/** The last word on each option. */
export class Options {
  private readonly latest = new Map<string, Given>();

  constructor(weakestFirst: Given[]) {
    for (const given of weakestFirst) {
      this.latest.delete(given.option.name);
      this.latest.set(given.option.name, given);
    }
  }

  all(): Given[] {
    return [...this.latest.values()];
  }

  /** Of options that contradict each other, the one that counts. */
  last(...names: string[]): Given | undefined {
    return this.all().findLast(({ option }) => names.includes(option.name));
  }

  read<Value>(name: string | undefined, parse: (text: string) => Value): Value | undefined {
    const given = name === undefined ? undefined : this.latest.get(name);
    return given && blaming(describeGiven(given), () => parse(given.value));
  }
}

export function requestOf(options: Options, env: NodeJS.ProcessEnv): BatchRequest {
  const refused = options.all().find(({ option }) => option.treatment === "refused");
  if (refused) throw new InputError(`${describeGiven(refused)}: snug cannot do this; leave it out`);
  const path = (name: string): string | undefined =>
    options.read(name, (typed) => text(LIMITS.pathLength).parse(typed, ""));
  const openMode = options.read("open-mode", (mode) =>
    choice("append", "truncate").parse(mode, ""),
  );
  const requeue = options.last("requeue", "no-requeue");
  return {
    ...resourcesOf(options),
    jobName: options.read("job-name", (name) => text(LIMITS.nameLength).parse(name, "")),
    partition: options.last("partition")?.value ?? "",
    timeoutMs: options.read("time", values.parseTimeMs),
    warning: options.read("signal", values.parseWarning),
    isHeld: options.last("hold") !== undefined,
    priority: options.read("priority", parsePriority) ?? options.read("nice", parseNice),
    requeue: requeue && requeue.option.name === "requeue",
    array: options.read("array", values.parseArray),
    dependencies: options.read("dependency", values.parseDependencies) ?? {
      conditions: [],
      singleton: false,
    },
    cancelIfStuck: options.read("kill-on-invalid-dep", isYes) ?? false,
    exports: exportsOf(options, env),
    folder: path("chdir"),
    files: {
      input: path("input"),
      output: path("output"),
      error: path("error"),
      append: openMode === "append",
    },
    forSlurm: options.all().filter(({ option }) => option.treatment.startsWith("slurm")),
    notices: options.all().flatMap(noticesOf),
  };
}

function exportsOf(options: Options, env: NodeJS.ProcessEnv): values.Exports {
  const fromFile = options.read("export-file", readExportFile);
  const listed = options.read("export", (list) => values.parseExports(list, fromFile ?? env));
  const { all, named } = listed ?? { all: true, named: {} };
  if (fromFile === undefined) return { all, named };
  return { all: false, named: { ...(all && fromFile), ...named } };
}

function resourcesOf(
  options: Options,
): Pick<BatchRequest, "tasks" | "cpusPerTask" | "cpus" | "memoryMib" | "gpus"> {
  const perNode = options.last("ntasks-per-node", "tasks-per-node")?.option.name;
  const counted =
    options.read("ntasks", values.parseTasks) ?? options.read(perNode, values.parseTasks);
  const perGpu = options.read("ntasks-per-gpu", values.parseTasks);
  const askedGpus =
    options.read("gpus", values.parseGpus) ??
    options.read("gpus-per-node", values.parseGpus) ??
    options.read("gpus-per-task", (each) => values.parseGpus(each) * (counted ?? 1)) ??
    options.read("gres", values.parseGres);
  // Under --ntasks-per-gpu, either of the two counts gives the other.
  const gpus = askedGpus ?? (perGpu && counted && Math.ceil(counted / perGpu));
  const tasks = counted ?? (perGpu && gpus ? perGpu * gpus : undefined);
  const cpusPerTask = options.read("cpus-per-task", values.parseCount);
  const forGpus = options.read("cpus-per-gpu", (each) => values.parseCount(each) * (gpus || 1));
  const cpus = cpusPerTask === undefined ? (forGpus ?? tasks) : cpusPerTask * (tasks ?? 1);
  const memory = options.last("mem", "mem-per-cpu", "mem-per-gpu")?.option.name;
  const shares = memory === "mem" ? 1 : (memory === "mem-per-cpu" ? cpus : gpus) || 1;
  const memoryMib = options.read(memory, (each) => values.parseMemoryMib(each) * shares);
  return { tasks, cpusPerTask, cpus, memoryMib: memoryMib || undefined, gpus };
}

function noticesOf(given: Given): string[] {
  const { option, value } = given;
  const subject = describeGiven(given);
  if (option.treatment === "unused") return [`${subject} has no effect under snug`];
  if (option.name === "mem" && values.parseMemoryMib(value) === 0) {
    return [`${subject} asks for a whole node's memory; snug learns what it needs instead`];
  }
  return [];
}

function isYes(answer: string): boolean {
  return choice("yes", "no").parse(answer.toLowerCase(), "") === "yes";
}

function parsePriority(priority: string): number {
  return RUN_SETTINGS.priority.kind.parse(priority, "");
}

/** A nicer job has a lower priority. */
function parseNice(nice: string): number {
  return nice === "" ? -DEFAULT_NICE : -parsePriority(nice);
}
