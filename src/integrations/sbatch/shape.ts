/** A batch job's nodes, tasks, CPUs and GPUs, as they go to Slurm. */
import { clamp } from "../../core/clamp.js";
import type { JobShape } from "../../core/scheduler/settings.js";
import { MAX_CPUS } from "../../core/sizing/request.js";
import type { ToolInvocation } from "../tool-run.js";
import { flagOf } from "./arguments.js";
import type { BatchRequest, Options } from "./request.js";
import { parseLeastNodes, parseTasks } from "./values.js";
import { commandsOf } from "./worker-script.js";

const OF_TASKS = /^(nodes|ntasks|n?tasks-per-node)$/;
const OF_CPUS = /^cpus-per-(task|gpu)$/;
const OF_GPUS = /^gpus(-per-(node|task))?$/;
const OF_OTHERS = /^(gres|signal|nice|ntasks-per-gpu)$/;
const MEMORY_FORMS = { mem: "node", "mem-per-cpu": "cpu", "mem-per-gpu": "gpu" } as const;

/** One task on one node, with numbers of CPUs and GPUs: all that a pilot can give. */
const PLAIN = /^--((nodes|n?tasks[\w-]*)=1|(cpus-per-\w+=|gpus[\w-]*=|gres=gpu:)\d+)$/;

/** Nextflow gives every task this, only to write its status, which it does on SIGTERM too. */
const NEXTFLOWS_SIGNAL = "--signal=B:USR2@30";

/** Whether a step asks for memory of its own, which a smaller job might not hold. */
export function sizesSteps(script: string): boolean {
  return /\bsrun\b.*\s--mem(-per-[cg]pu)?[=\s]/.test(commandsOf(script));
}

export function suitsPilot(options: Options): boolean {
  const flags = flagsOf(options, [OF_TASKS, OF_CPUS, OF_GPUS, OF_OTHERS]);
  return flags.every((flag) => PLAIN.test(flag) || flag === NEXTFLOWS_SIGNAL);
}

/**
 * The script's own flags, but for what snug's flags or the job's table set otherwise. snug sizes one
 * node, so this also turns the invocation's figures for the whole job into those of its fullest node.
 */
export function shapeOf(
  invocation: ToolInvocation,
  request: BatchRequest,
  options: Options,
): JobShape {
  const { settings, guess } = invocation;
  const keepsCpus = request.cpus !== undefined && settings.cpus === String(request.cpus);
  const keepsGpus = (settings.gpus ?? 0) === (request.gpus ?? 0);
  const kept = [...(keepsCpus ? [OF_CPUS] : []), ...(keepsGpus ? [OF_GPUS] : [])];
  const flags = flagsOf(options, [OF_TASKS, OF_OTHERS, ...kept]);

  const tasks = mostTasksOnNode(options);
  const form = options.last(...Object.keys(MEMORY_FORMS))?.option.name;
  const asked = MEMORY_FORMS[form as keyof typeof MEMORY_FORMS] as JobShape["memory"];
  const isDeclared = !(settings.memory ?? "auto").startsWith("auto");
  const memory = isDeclared || (asked === "gpu" && !settings.gpus) ? "node" : asked;
  if (keepsCpus) {
    const { cpus = 1, cpusPerTask: least = 1 } = request;
    const most = clamp(Math.ceil((cpus * tasks) / (request.tasks ?? tasks)), least, MAX_CPUS);
    settings.cpus = `${least}..${most}`;
    if (guess && memory === "cpu") guess.mib = Math.ceil((guess.mib * most) / cpus);
  }
  return { flags: keepsGpus ? flags : withGpus(flags, settings.gpus ?? 0), tasks, memory };
}

function flagsOf(options: Options, kinds: RegExp[]): string[] {
  const given = options.all().filter(({ option }) => kinds.some((kind) => kind.test(option.name)));
  return given.map(flagOf);
}

/** Slurm may put a single task on each of the other nodes. */
function mostTasksOnNode(options: Options): number {
  const perNodeName = options.last("ntasks-per-node", "tasks-per-node")?.option.name;
  const perNode = options.read(perNodeName, parseTasks);
  const tasks = options.read("ntasks", parseTasks);
  if (tasks === undefined) return perNode ?? 1;
  const otherNodes = (options.read("nodes", parseLeastNodes) ?? 1) - 1;
  return Math.max(1, Math.min(tasks - otherNodes, perNode ?? Infinity));
}

/** A second `--gres` would replace the first, with its other resources. */
function withGpus(flags: string[], gpus: number): string[] {
  const isGres = (flag: string): boolean => flag.startsWith("--gres=");
  const listed = flags.find(isGres)?.slice("--gres=".length).split(",") ?? [];
  const others = listed.filter((entry) => !/^((gres[:/])?gpu(:|$)|none$)/i.test(entry));
  const gres = [...(gpus > 0 ? [`gpu:${gpus}`] : []), ...others].join(",");
  return [...flags.filter((flag) => !isGres(flag)), ...(gres === "" ? [] : [`--gres=${gres}`])];
}
