/** How to ask for memory where a site's settings would refuse the usual flag. */
import type { Partition, Resources } from "../core/scheduler/attempt.js";
import { hasUnknownMemory } from "../core/scheduler/partition.js";
import { covers } from "../core/scheduler/resources.js";
import type { JobOrder } from "./sbatch.js";

/** Undefined where the usual flag will do. */
export function siteMemoryFlags(
  request: JobOrder["request"],
  size: Resources,
  partition: Partition,
): string[] | undefined {
  const { nodes, defaultMemory, ignoresMemory } = partition;
  // Such nodes claim 1 MB, so Slurm refuses even its own default.
  if (hasUnknownMemory(partition)) return defaultMemory === null ? [] : ["--mem=1M"];
  if (ignoresMemory && defaultMemory === null && request.shape?.memory === undefined) {
    // A request sets nothing aside here. Its one use is to keep the job off nodes that are too small.
    if (nodes.every(({ memoryMib }) => memoryMib >= size.memoryMib)) return [];
  }
  return request.memPerCpu && !request.shape ? perCpuFlags(size, partition) : undefined;
}

/** Left to itself, Slurm multiplies the CPUs by a whole number, which may be more than a node has. */
function perCpuFlags(size: Resources, { nodes, maxMibPerCpu = Infinity }: Partition): string[] {
  const cpus = Math.max(size.cpus, Math.ceil(size.memoryMib / maxMibPerCpu));
  const eachMib = Math.ceil(size.memoryMib / cpus);
  const isHeld = nodes.some((node) => covers(node, { ...size, cpus, memoryMib: eachMib * cpus }));
  const askedMib = isHeld ? eachMib : Math.max(1, Math.floor(size.memoryMib / cpus));
  return [`--cpus-per-task=${cpus}`, `--mem-per-cpu=${askedMib}M`];
}
