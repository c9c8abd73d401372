/** The most that one Slurm job may have, by the partition's nodes and the site's limits. */
import type { SlurmOptions } from "../api/submission.js";
import type { SlurmSettings } from "../config/slurm-settings.js";
import type { Resources } from "../core/scheduler/attempt.js";
import { chargedTo, limitsIn, readAccounts } from "../slurm/account-limits.js";
import { defaultPartition, partitionOf } from "../slurm/partition-rules.js";
import { observeSlurm } from "./live-slurm.js";

/** One for each size of node. There is none if Slurm does not answer, or knows no such partition. */
export async function largestJobs(
  options: SlurmOptions,
  settings: SlurmSettings,
): Promise<Resources[]> {
  const cluster = await observeSlurm(settings, false);
  const names = (options.partition ?? defaultPartition(cluster))?.split(",") ?? [];
  const accounts = await readAccounts(cluster, process.env);
  const { account = null, qos = null, flags = [] } = options;
  const charged = chargedTo({ account, qos, flags }, process.env);
  return cluster.partitions.flatMap(({ name, settings: own }) => {
    const partition = names.includes(name) ? partitionOf(cluster, name) : null;
    if (partition === null) return [];
    const limits = limitsIn(own, accounts, charged);
    return partition.nodes.map((node) => {
      const cpus = Math.min(node.cpus, limits.cpus ?? Infinity);
      const carriedMib = cpus * (partition.maxMibPerCpu ?? Infinity);
      const memoryMib = Math.min(node.memoryMib, limits.memoryMib ?? Infinity, carriedMib);
      return { ...node, cpus, memoryMib };
    });
  });
}
