/** A job's tasks, CPUs, GPUs and memory in `sbatch`'s words. snug's own figures are those of one node. */
import type { Partition, Resources } from "../core/scheduler/attempt.js";
import type { JobShape, Settings, SlurmRequest } from "../core/scheduler/settings.js";

type Request = Pick<SlurmRequest, "shape" | "memPerCpu">;

/** GPUs that are counted over the whole job, so that they may lie on several nodes. */
const JOB_GPUS = /^--gpus(-per-task)?=/;
const WIDENING = /^--(exclusive$|mincpus=|ntasks-per-|tres-per-task=|gpus-per-socket=)/;
const SIGNAL = /^(--signal=[^@]+)(?:@(\d+))?$/;
const SIGNAL_LEAD_S = { usual: 60, most: 65_535 };

/** A job without a shape is one task on one node. */
export function layoutFlags({ shape }: Request, { gpus }: Resources): string[] {
  return shape?.flags ?? ["--nodes=1", "--ntasks=1", ...(gpus ? [`--gres=gpu:${gpus}`] : [])];
}

/** Slurm sets `SLURM_CPUS_PER_TASK` only if it is asked for, so a script gets no needless flag. */
export function cpuFlags({ shape }: Request, { cpus }: Resources): string[] {
  const perTask = Math.ceil(cpus / (shape?.tasks ?? 1));
  const isSaid = shape?.flags.some((flag) => flag.startsWith("--cpus-per-"));
  return shape && (isSaid || perTask === 1) ? [] : [`--cpus-per-task=${perTask}`];
}

export function memoryFlag({ shape, memPerCpu }: Request, size: Resources): string {
  // To Slurm, no memory means all of a node's.
  const each = (shares: number): string => `${Math.ceil(Math.max(1, size.memoryMib) / shares)}M`;
  if (shape?.memory === "gpu" && size.gpus) return `--mem-per-gpu=${each(size.gpus)}`;
  const isPerCpu = memPerCpu || shape?.memory === "cpu";
  return isPerCpu ? `--mem-per-cpu=${each(size.cpus)}` : `--mem=${each(1)}`;
}

/** Slurm counts `--signal` back from its own limit, which is `slackMs` later than snug's. */
export function signalledEarlier(flag: string, slackMs: number): string {
  const [, signal, leadS = SIGNAL_LEAD_S.usual] = SIGNAL.exec(flag) ?? [];
  if (signal === undefined || slackMs <= 0 || Number(leadS) === 0) return flag;
  return `${signal}@${Math.min(Number(leadS) + Math.ceil(slackMs / 1000), SIGNAL_LEAD_S.most)}`;
}

/** The shape that one attempt asks with. Undefined for a run that has none. */
export function shapeFor(
  { slurm, rules, timeoutMs }: Settings,
  attempt: { grant: Resources; timeoutMs: number | null },
  { defaultMemory, maxTimeMs, wholeNodes, maxMibPerCpu = Infinity }: Partition,
): JobShape | undefined {
  if (slurm?.shape === undefined) return undefined;
  const { cpus, memoryMib } = attempt.grant;
  let { flags, memory } = slurm.shape;
  const eachMib = defaultMemory?.per === "cpu" ? defaultMemory.mib : null;
  const isAsAsked = memoryMib === (memory ? rules.guess?.mib : eachMib && eachMib * cpus);
  // The site's form is kept too: under `--mem`, steps that ran side by side would wait for each other.
  const hasParts = eachMib !== null && cpus > 1 && memoryMib <= cpus * maxMibPerCpu;
  memory ??= isAsAsked || hasParts ? "cpu" : "node";
  // What was learned is a node's figure, and Slurm would multiply it by more CPUs than snug knows of.
  const isWidened = wholeNodes || slurm.flags.some((flag) => WIDENING.test(flag));
  if (isWidened && !isAsAsked) memory = "node";
  // A learned limit is raised when it is reached, so the script must not give up at a warning of it.
  if (attempt.timeoutMs !== timeoutMs && attempt.timeoutMs !== maxTimeMs) {
    flags = flags.filter((flag) => !SIGNAL.test(flag));
  }
  return { ...slurm.shape, flags, memory };
}

/**
 * Slurm spreads a job that no node holds, so its figures are cut to the most that one node can take.
 * Memory that goes by the CPU or the GPU keeps its size for each.
 */
export function withinOneNode(settings: Settings, partition: Partition): Settings {
  const { slurm, rules } = settings;
  if (slurm?.shape === undefined) return settings;
  const { shape } = slurm;
  let { cpus, guess } = rules;
  let { gpus } = settings;
  const cut = (per: "cpu" | "gpu", least: number, wanted: number): number => {
    const eachMib = guess && shape.memory === per ? guess.mib / wanted : 0;
    const held = partition.nodes.map((node) =>
      Math.min(per === "cpu" ? node.cpus : (node.gpus ?? 0), Math.floor(node.memoryMib / eachMib)),
    );
    const count = Math.max(least, Math.min(wanted, Math.max(...held)));
    if (guess && eachMib > 0) guess = { ...guess, mib: Math.ceil(eachMib * count) };
    return count;
  };
  if (cpus.kind === "range") cpus = { ...cpus, max: cut("cpu", cpus.min, cpus.max) };
  if (gpus > 0 && shape.flags.some((flag) => JOB_GPUS.test(flag))) gpus = cut("gpu", 1, gpus);
  return { ...settings, gpus, rules: { ...rules, cpus, guess } };
}
