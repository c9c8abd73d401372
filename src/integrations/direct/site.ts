/** What `--direct` must know of a cluster. It is small, so that a burst of submissions reads little. */
import { hostname } from "node:os";
import { join } from "node:path";
import type { Partition } from "../../core/scheduler/attempt.js";
import { MINUTE_MS, SECOND_MS } from "../../core/units.js";
import { VERSION } from "../../core/version.js";
import { SLURM_SAMPLE_SECONDS } from "../../history/formats/sacct-job.js";
import { cached } from "../../slurm/cache.js";
import { collect, type Cluster } from "../../slurm/collect.js";
import {
  defaultPartition,
  partitionOf,
  rulesOf,
  schedulesMemory,
} from "../../slurm/partition-rules.js";
import { sha256 } from "../../system/sha256.js";

export interface Site {
  cluster: string;
  /** Why `sacct` has nothing to teach; null where it has. */
  lacks: string | null;
  /** The time between two samples of a job's memory. With 0, none are taken. */
  sampleSeconds: number;
  defaultPartition: string | null;
  partitions: Record<string, SitePartition>;
}

export interface SitePartition extends Partition {
  schedulesMemory: boolean;
  /** Each job gets whole nodes, so asking for less gains nothing. */
  isExclusive: boolean;
}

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

export function describeSite(cluster: Cluster): Site {
  const { settings, snapshot } = cluster;
  if (settings === null || !snapshot.partition_inventory_complete) {
    throw new Error(cluster.problems.join("; "));
  }
  const isSet = (key: string): boolean => !/^(|\(null\)|.*\/none)$/.test(settings.get(key) ?? "");
  const missing = ["AccountingStorageType", "JobAcctGatherType"].find((key) => !isSet(key));
  const sampling = /(?:^|task=)(\d+)/.exec(settings.get("JobAcctGatherFrequency") ?? "")?.[1];
  const partitions: Site["partitions"] = {};
  for (const { name } of cluster.partitions) {
    const partition = partitionOf(cluster, name);
    if (partition === null) continue;
    partitions[name] = {
      ...partition,
      schedulesMemory: schedulesMemory(cluster, name) === true,
      isExclusive: rulesOf(cluster, name)?.exclusive === true,
    };
  }
  return {
    cluster: snapshot.cluster ?? "",
    lacks: missing === undefined ? null : `this cluster has no accounting (${missing} is not set)`,
    sampleSeconds: Number(sampling ?? SLURM_SAMPLE_SECONDS),
    defaultPartition: defaultPartition(cluster),
    partitions,
  };
}

/** A job may name several partitions, and then its request must suit any one of them. */
export function partitionsOf(site: Site, names: string | undefined): SitePartition[] {
  return (names ?? site.defaultPartition ?? "").split(",").map((name) => {
    const partition = Object.hasOwn(site.partitions, name) ? site.partitions[name] : undefined;
    if (partition !== undefined) return partition;
    throw new Error(name ? `Slurm lists no partition ${name}` : "Slurm has no default partition");
  });
}
