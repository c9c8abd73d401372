/** What `--direct` must know of a cluster. It is small, so that a burst of submissions reads little. */
import { hostname } from "node:os";
import { join } from "node:path";
import type { Partition } from "../../core/scheduler/attempt.js";
import { MINUTE_MS, SECOND_MS } from "../../core/units.js";
import { VERSION } from "../../core/version.js";
import { SLURM_SAMPLE_SECONDS } from "../../history/formats/sacct-steps.js";
import { limitsIn, readAccounts, type Accounts, type Charged } from "../../slurm/account-limits.js";
import { cached } from "../../slurm/cache.js";
import { collect, type Cluster } from "../../slurm/collect.js";
import { defaultPartition, partitionOf } from "../../slurm/partition-rules.js";
import { sha256 } from "../../system/sha256.js";

export interface Site {
  cluster: string;
  /** Why `sacct` has nothing to teach; null where it has. */
  lacks: string | null;
  /** The time between two samples of a job's memory. With 0, none are taken. */
  sampleSeconds: number;
  defaultPartition: string | null;
  partitions: { partition: Partition; settings: Entries }[];
  accounts: Record<keyof Accounts, Entries[]>;
}

/** A `TextRecord`, as the cache can hold it. */
type Entries = [string, string][];

const MAX_AGE_MS = 5 * MINUTE_MS;
/** A failure is remembered for this long, so that a burst does not wait for a dead controller each time. */
const FAILURE_MS = 30 * SECOND_MS;
const TIME_LIMIT_MS = 5 * SECOND_MS;

export function siteOf(home: string): Promise<Site> {
  const { env } = process;
  const identity = [VERSION, hostname(), env.PATH, env.SLURM_CONF, env.SLURM_CONF_SERVER];
  const name = `site-${sha256(JSON.stringify(identity)).slice(0, 16)}.json`;
  const path = join(home, "slurm-cache", name);
  return cached({ path, maxAgeMs: MAX_AGE_MS, timeLimitMs: TIME_LIMIT_MS }, async (timeLimitMs) =>
    describeSite(await collect({ home, env, targets: {}, timeLimitMs, cacheMs: FAILURE_MS })),
  );
}

async function describeSite(cluster: Cluster): Promise<Site> {
  const { settings, snapshot } = cluster;
  if (settings === null || !snapshot.partition_inventory_complete) {
    throw new Error(cluster.problems.join("; "));
  }
  const isSet = (key: string): boolean => !/^(|\(null\)|.*\/none)$/.test(settings.get(key) ?? "");
  const missing = ["AccountingStorageType", "JobAcctGatherType"].find((key) => !isSet(key));
  const sampling = /(?:^|task=)(\d+)/.exec(settings.get("JobAcctGatherFrequency") ?? "")?.[1];
  const { associations, qoses } = await readAccounts(cluster, process.env);
  return {
    cluster: snapshot.cluster ?? "",
    lacks: missing === undefined ? null : `this cluster has no accounting (${missing} is not set)`,
    sampleSeconds: Number(sampling ?? SLURM_SAMPLE_SECONDS),
    defaultPartition: defaultPartition(cluster),
    partitions: cluster.partitions.flatMap(({ name, settings: own }) => {
      const partition = partitionOf(cluster, name);
      return partition === null ? [] : { partition, settings: [...own] };
    }),
    accounts: {
      associations: associations.map((row) => [...row]),
      qoses: qoses.map((row) => [...row]),
    },
  };
}

/**
 * The partitions that a job names, each within the limits of its account and QOS, since a job over
 * those may be accepted and then wait for ever.
 */
export function partitionsOf(site: Site, names: string | undefined, charged: Charged): Partition[] {
  const accounts = {
    associations: site.accounts.associations.map((row) => new Map(row)),
    qoses: site.accounts.qoses.map((row) => new Map(row)),
  };
  return (names ?? site.defaultPartition ?? "").split(",").map((name) => {
    const found = site.partitions.find(
      ({ settings }) => new Map(settings).get("PartitionName") === name,
    );
    if (found === undefined) {
      throw new Error(name ? `Slurm lists no partition ${name}` : "Slurm has no default partition");
    }
    const limits = limitsIn(new Map(found.settings), accounts, charged);
    const nodes = found.partition.nodes.map((node) => ({
      ...node,
      memoryMib: Math.min(node.memoryMib, limits.memoryMib ?? Infinity),
    }));
    return { ...found.partition, nodes, maxTimeMs: limits.timeMs };
  });
}
