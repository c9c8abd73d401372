/** Turns what a user would give `sbatch` into what Slurm would really set aside. */
import type { CapacityRequest, SnapshotNode } from "../core/capacity/index.js";
import { hasFeatures, nodesInView } from "../core/capacity/node-fit.js";
import { InputError } from "../core/errors.js";
import { count, formatMib } from "../core/units.js";
import type { Cluster } from "./collect.js";
import {
  rulesOf,
  schedulesMemory,
  UNSET_REAL_MIB,
  type PartitionRules,
} from "./partition-rules.js";

/** Null leaves an amount to the partition. As with `--mem=0`, zero is all of a node's memory. */
export type SlurmAsk = Omit<CapacityRequest, "cpus" | "memory_mib"> & {
  cpus: number | null;
  memory_mib: number | null;
};

export interface Resolved {
  request: CapacityRequest;
  /** One line for each way in which the request differs from what was asked. */
  notes: string[];
  /** The nodes to judge it on, if not the snapshot's own. */
  nodes?: SnapshotNode[];
}

/** Null if Slurm did not tell enough to know the memory. Throws if the partition forbids it. */
export function resolveRequest(ask: SlurmAsk, cluster: Cluster): Resolved | null {
  const rules = rulesOf(cluster, ask.partition);
  const askedCpus = ask.cpus ?? 1;
  const coreCpus = rules?.wholeCores ? cpusPerCore(ask, cluster) : 1;
  const memoryMib = ask.memory_mib ?? defaultMemoryMib(rules, inWholeCores(askedCpus, coreCpus));
  if (memoryMib === null) return null;
  const asked = { ...ask, cpus: askedCpus, memory_mib: memoryMib };
  if (rules !== null) return withoutMemory(underRules(asked, rules, coreCpus, cluster), cluster);
  return memoryMib === 0 ? null : { request: asked, notes: [] };
}

/** Where memory is not scheduled it limits no slots, so a job stands for 1 MB, of which each CPU has one. */
function withoutMemory(resolved: Resolved, cluster: Cluster): Resolved {
  const { request, notes } = resolved;
  const isUnset = (node: SnapshotNode): boolean => node.memory_mib_total === UNSET_REAL_MIB;
  const suitsAll = candidates(request, cluster).every(
    (node) => isUnset(node) || request.memory_mib <= (node.memory_mib_allocatable ?? 0),
  );
  if (schedulesMemory(cluster, request.partition) !== false || !suitsAll) return resolved;
  const nodes = cluster.snapshot.nodes.map((node) => {
    const mib = node.cpus_total;
    const standIn = { memory_mib_total: mib, memory_mib_allocatable: mib, memory_mib_allocated: 0 };
    return isUnset(node) ? { ...node, ...standIn } : node;
  });
  const note = `${request.partition} does not schedule memory, so only CPUs and GPUs count`;
  return { request: { ...request, memory_mib: 1 }, notes: [...notes, note], nodes };
}

function underRules(
  asked: CapacityRequest,
  rules: PartitionRules,
  coreCpus: number,
  cluster: Cluster,
): Resolved {
  const { partition, memory_mib: memoryMib } = asked;
  const { maxMemory, exclusive } = rules;
  const wholeNode = memoryMib === 0;
  const cpusForMemory = maxMemory?.per === "cpu" ? Math.ceil(memoryMib / maxMemory.mib) : 1;
  const cpus = inWholeCores(Math.max(asked.cpus, cpusForMemory), coreCpus);
  checkLimits(partition, rules, cpus, memoryMib);

  const notes: string[] = [];
  if (cpus !== asked.cpus) {
    const cause = cpusForMemory > asked.cpus ? "limits memory per CPU" : "hands out whole cores";
    notes.push(`${partition} ${cause}, so each job takes ${count(cpus, "CPU")}`);
  }
  if (wholeNode) notes.push("each job takes all of a node's memory, and so a node of its own");
  else if (exclusive) notes.push(`${partition} gives each job a node of its own`);

  const request = {
    ...asked,
    cpus,
    memory_mib: wholeNode ? smallestNodeMib(asked, cluster) : memoryMib,
    exclusive_node: wholeNode || exclusive || (asked.exclusive_node ?? exclusive),
    max_slots_per_node: slotLimit(asked, rules, cpus),
  };
  return { request, notes };
}

function inWholeCores(cpus: number, coreCpus: number): number {
  return Math.ceil(cpus / coreCpus) * coreCpus;
}

function slotLimit(ask: SlurmAsk, { maxCpusPerNode }: PartitionRules, cpus: number): number | null {
  const byCpus = Math.floor((maxCpusPerNode ?? Infinity) / cpus);
  const limit = Math.min(ask.max_slots_per_node ?? Infinity, byCpus);
  return limit === Infinity ? null : limit;
}

function defaultMemoryMib(rules: PartitionRules | null, cpus: number): number | null {
  const rule = rules?.defaultMemory ?? null;
  if (rule === null) return null;
  if (rule === "whole_node") return 0;
  if (rule === "not_counted") return 1;
  return rule.per === "cpu" ? rule.mib * cpus : rule.mib;
}

function checkLimits(name: string, rules: PartitionRules, cpus: number, memoryMib: number): void {
  const { maxMemory, maxCpusPerNode } = rules;
  const tooMuch = (limit: string): InputError =>
    new InputError(`partition ${name} allows at most ${limit} on a node; ask for less`);
  if (maxMemory?.per === "node" && memoryMib > maxMemory.mib)
    throw tooMuch(formatMib(maxMemory.mib));
  if (maxCpusPerNode !== null && cpus > maxCpusPerNode) throw tooMuch(count(maxCpusPerNode, "CPU"));
}

/** Where nodes differ the widest core counts, which can only understate the slots. */
function cpusPerCore(ask: SlurmAsk, cluster: Cluster): number {
  const names = new Set(candidates(ask, cluster).map(({ name }) => name));
  return cluster.nodes
    .filter(({ node }) => names.has(node.name))
    .reduce((widest, node) => Math.max(widest, node.cpusPerCore ?? 1), 1);
}

/** A job for a whole node's memory runs on any empty node, so the smallest sets the amount. */
function smallestNodeMib(ask: SlurmAsk, cluster: Cluster): number {
  const sizesMib = candidates(ask, cluster).flatMap((node) => node.memory_mib_allocatable || []);
  return sizesMib.length === 0 ? 1 : sizesMib.reduce((least, mib) => Math.min(least, mib));
}

function candidates(ask: SlurmAsk, { snapshot }: Cluster): SnapshotNode[] {
  return nodesInView(snapshot.nodes, ask).filter(
    (node) =>
      hasFeatures(node.available_features, ask.features) &&
      (ask.gpu_type === null || node.gpu_type === ask.gpu_type),
  );
}
