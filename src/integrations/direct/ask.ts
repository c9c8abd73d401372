/** What a script and its options ask of Slurm, as far as its memory and its time depend on it. */
import { jobNameOf } from "../../config/job-name.js";
import { InputError } from "../../core/errors.js";
import { MINUTE_MS, SECOND_MS } from "../../core/units.js";
import type { Options } from "../sbatch/request.js";
import { sizesSteps } from "../sbatch/shape.js";
import { parseGpus, parseGres, parseMemoryMib, parseTimeMs } from "../sbatch/values.js";
import { isWorkerScript } from "../sbatch/worker-script.js";

export const MEMORY_FORMS = ["mem", "mem-per-cpu", "mem-per-gpu"] as const;
export type MemoryForm = (typeof MEMORY_FORMS)[number];
export const FORM_UNITS = {
  mem: "",
  "mem-per-cpu": " for each CPU",
  "mem-per-gpu": " for each GPU",
};

export interface Ask {
  /** Null where the script leaves memory to the site. */
  memory: { form: MemoryForm; mib: number } | null;
  /** It has `--mem=0` or `--exclusive`. */
  wantsWholeNodes: boolean;
  /** A step asks for memory of its own, which a smaller job might not hold. */
  sizesSteps: boolean;
  tasks: number;
  /** The least that the job can get of each thing that memory may be asked for by. */
  shares: Record<MemoryForm, number>;
  timeMs: number | null;
  /** The time before its limit at which it is signalled, or that it insists on. */
  signalLeadMs: number;
  leastTimeMs: number;
  /** Null leaves it to the site. */
  sampleSeconds: number | null;
  /** It serves a pool such as dask's or parsl's, and so runs until it is stopped. */
  isWorker: boolean;
  /** The programs that it runs, where only its file names the job. Many scripts are called `job.sh`. */
  programs?: string;
}

/** sbatch reads these directives too, so the script may ask for memory in them. */
const FOREIGN_DIRECTIVE = /^#(PBS|BSUB|SLURM)\s/m;

export function askOf(options: Options, script: string, job?: string): Ask {
  const foreign = FOREIGN_DIRECTIVE.exec(script)?.[1];
  if (foreign !== undefined && !options.last("ignore-pbs")) {
    throw new InputError(`snug does not read #${foreign} lines`);
  }
  const memory = memoryOf(options);
  const sampling = /(?:^|task=)(\d+)/.exec(options.last("acctg-freq")?.value ?? "")?.[1];
  return {
    ...shapeOf(options),
    memory,
    wantsWholeNodes: memory?.mib === 0 || options.last("exclusive") !== undefined,
    sizesSteps: sizesSteps(script),
    timeMs: options.read("time", parseTimeMs) ?? null,
    signalLeadMs: options.read("signal", signalLeadMs) ?? 0,
    leastTimeMs: options.read("time-min", parseTimeMs) ?? 0,
    sampleSeconds: sampling === undefined ? null : Number(sampling),
    isWorker: isWorkerScript(options, script),
    programs: (job ?? options.last("job-name")) ? undefined : jobNameOf(script),
  };
}

function memoryOf(options: Options): Ask["memory"] {
  const [form, other] = MEMORY_FORMS.filter((name) => options.last(name));
  if (form === undefined) return null;
  if (other !== undefined) throw new InputError(`it has both --${form} and --${other}`);
  return { form, mib: options.read(form, parseMemoryMib) ?? 0 };
}

function shapeOf(options: Options): Pick<Ask, "tasks" | "shares"> {
  // Of a range of nodes such as 2-4, this reads the least.
  const count = (...names: string[]): number | undefined =>
    parseInt(options.last(...names)?.value ?? "") || undefined;
  const perNode = count("ntasks-per-node", "tasks-per-node");
  const tasks = count("ntasks") ?? (count("nodes") ?? 1) * (perNode ?? 1);
  // Slurm drops the nodes that would have no task.
  const nodes = Math.min(count("nodes") ?? Math.ceil(tasks / (perNode ?? tasks)), tasks);
  const gpus =
    options.read("gpus", parseGpus) ??
    options.read("gpus-per-task", (each) => parseGpus(each) * tasks) ??
    nodes * (options.read("gpus-per-node", parseGpus) ?? options.read("gres", parseGres) ?? 0);
  const forGpus = gpus * (count("cpus-per-gpu") ?? 0);
  const withCpus = options.last("overcommit") ? nodes : tasks;
  const cpus = Math.max(withCpus * (count("cpus-per-task") ?? 1), forGpus);
  return { tasks, shares: { mem: nodes, "mem-per-cpu": cpus, "mem-per-gpu": gpus || 1 } };
}

/** Slurm's default is a minute, and it may send the signal up to a minute early. */
function signalLeadMs(signal: string): number {
  return Number(/@(\d+)$/.exec(signal)?.[1] ?? 60) * SECOND_MS + MINUTE_MS;
}
