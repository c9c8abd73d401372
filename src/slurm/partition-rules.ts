/** What a partition does with a job's request, from its own settings and the cluster's. */
import type { Partition, Resources } from "../core/scheduler/attempt.js";
import { UNKNOWN_NODE_MIB } from "../core/scheduler/partition.js";
import type { Cluster } from "./collect.js";
import type { TextRecord } from "./read/output.js";
import { amountOf, mibOf, timeLimitOf } from "./read/values.js";

export interface MemoryRule {
  per: "cpu" | "node";
  mib: number;
}

export interface PartitionRules {
  /** Each job gets whole nodes. Null where that is unknown, or depends on who else is there. */
  exclusive: boolean | null;
  /** Null if it is unknown. With `not_counted`, Slurm does not schedule by memory. */
  defaultMemory: MemoryRule | "whole_node" | "not_counted" | null;
  maxMemory: MemoryRule | null;
  /** For all the partition's jobs on one node together. */
  maxCpusPerNode: number | null;
  /** Jobs get whole cores, with all their threads. */
  wholeCores: boolean;
}

/** What a node claims if slurm.conf gives it no `RealMemory`. */
export const UNSET_REAL_MIB = 1;

export function defaultPartition({ partitions }: Cluster): string | null {
  return partitions.find(({ settings }) => settings.get("Default") === "YES")?.name ?? null;
}

/** Null for a partition that Slurm did not list. */
export function rulesOf(cluster: Cluster, partition: string): PartitionRules | null {
  const own = cluster.partitions.find(({ name }) => name === partition)?.settings;
  if (own === undefined) return null;
  const shared = cluster.settings;
  const memoryRule = (prefix: string): MemoryRule | null =>
    memoryRuleOf(own, prefix) ?? (shared === null ? null : memoryRuleOf(shared, prefix));
  const withoutDefault = schedulesMemory(cluster, partition) ? "whole_node" : "not_counted";
  return {
    exclusive: isExclusive(own, shared),
    defaultMemory: memoryRule("DefMem") ?? (shared === null ? null : withoutDefault),
    maxMemory: memoryRule("MaxMem"),
    maxCpusPerNode: amountOf(own.get("MaxCPUsPerNode")),
    wholeCores: /CR_CORE(_MEMORY)?\b/i.test(selectionOf(own, shared)),
  };
}

/**
 * Whether Slurm sets memory aside for a partition's jobs. Where it does not, the nodes may claim
 * to have 1 MB, and a job that asks for more is refused. Null if Slurm did not tell.
 */
export function schedulesMemory(cluster: Cluster, partition: string): boolean | null {
  const own = cluster.partitions.find(({ name }) => name === partition)?.settings;
  if (own === undefined || cluster.settings === null) return null;
  return /MEMORY/i.test(selectionOf(own, cluster.settings));
}

function selectionOf(own: TextRecord, shared: TextRecord | null): string {
  const given = [own, shared].map((settings) => settings?.get("SelectTypeParameters") ?? "NONE");
  return given.find((parameters) => parameters !== "NONE") ?? "";
}

/** From 26.05, `Exclusive` stands for the three older keys, and `TOPO` implies whole nodes. */
function isExclusive(own: TextRecord, shared: TextRecord | null): boolean | null {
  const level = own.get("Exclusive") ?? "NO";
  if (level === "NODE" || level === "TOPO" || own.get("OverSubscribe") === "EXCLUSIVE") return true;
  if (shared === null) return null;
  if (shared.get("SelectType") === "select/linear") return true;
  const byOlderKey = own.get("ExclusiveUser") === "YES" || own.get("ExclusiveTopo") === "YES";
  return level === "NO" && !byOlderKey ? false : null;
}

/** Slurm shows a rule that is not set as UNLIMITED or 0. */
function memoryRuleOf(settings: TextRecord, prefix: string): MemoryRule | null {
  const perCpuMib = mibOf(settings.get(`${prefix}PerCPU`));
  if (perCpuMib) return { per: "cpu", mib: perCpuMib };
  const perNodeMib = mibOf(settings.get(`${prefix}PerNode`));
  return perNodeMib ? { per: "node", mib: perNodeMib } : null;
}

/** Nodes that are down count too, since a job may wait for them. Null for an unknown partition. */
export function partitionOf(cluster: Cluster, name: string): Partition | null {
  const rules = rulesOf(cluster, name);
  if (rules === null) return null;
  const own = cluster.nodes
    .map(({ node }) => node)
    .filter((node) => node.partitions.includes(name));
  const ignoresMemory =
    schedulesMemory(cluster, name) === false ||
    own.every((node) => node.memory_mib_total === UNSET_REAL_MIB);
  const { per, mib: maxMib = Infinity } = rules.maxMemory ?? {};
  const sizes = new Map<string, Resources>();
  for (const node of own) {
    const { cpus_allocatable: allCpus, memory_mib_allocatable: allMib } = node;
    if (!allCpus || !allMib) continue;
    const cpus = Math.min(allCpus, rules.maxCpusPerNode ?? Infinity);
    const memoryMib =
      ignoresMemory && allMib === UNSET_REAL_MIB
        ? UNKNOWN_NODE_MIB
        : Math.min(allMib, per === "cpu" ? maxMib * cpus : maxMib);
    const size = { cpus, memoryMib, gpus: node.gpus_allocatable ?? 0 };
    sizes.set(Object.values(size).join(), size);
  }
  const settings = cluster.partitions.find((partition) => partition.name === name)?.settings;
  return {
    nodes: [...sizes.values()],
    defaultMemory: typeof rules.defaultMemory === "string" ? null : rules.defaultMemory,
    maxTimeMs: timeLimitOf(settings?.get("MaxTime")),
    wholeNodes: rules.exclusive || undefined,
    maxMibPerCpu: per === "cpu" ? maxMib : undefined,
    ignoresMemory,
    sumsResident: sumsResident(cluster.settings) || undefined,
  };
}

function sumsResident(settings: TextRecord | null): boolean {
  const parameters = settings?.get("JobAcctGatherParams") ?? "";
  const byProcess = settings?.get("JobAcctGatherType") === "jobacct_gather/linux";
  return byProcess && /OverMemoryKill/i.test(parameters) && !/UsePss/i.test(parameters);
}

/** A job may name several partitions, and then runs in whichever takes it first. */
export function eitherPartition(first: Partition, second: Partition): Partition {
  const limited = first.maxTimeMs !== null && second.maxTimeMs !== null;
  return {
    nodes: [...first.nodes, ...second.nodes],
    defaultMemory: first.defaultMemory,
    maxMibPerCpu: first.maxMibPerCpu ?? second.maxMibPerCpu,
    ignoresMemory: first.ignoresMemory && second.ignoresMemory,
    maxTimeMs: limited ? Math.max(first.maxTimeMs ?? 0, second.maxTimeMs ?? 0) : null,
    wholeNodes: first.wholeNodes ?? second.wholeNodes,
    sumsResident: first.sumsResident,
  };
}
