/** Learns what a partition can give, and makes it a worker of the scheduler. */
import { workerLabels } from "../../core/queues/labels.js";
import type { Partition } from "../../core/scheduler/attempt.js";
import { PARTITION_PREFIX, partitionRoom } from "../../core/scheduler/partition.js";
import type { WorkerFacts } from "../../core/scheduler/worker.js";
import type { ExecutorParts } from "../../server/launch/executor.js";
import { Refusal } from "../../server/refusal.js";
import { didYouMean } from "../../system/suggest.js";
import { collect, type Cluster } from "../collect.js";
import { defaultPartition, eitherPartition, partitionOf } from "../partition-rules.js";
import { withheldLimits } from "../propagated-limits.js";
import { siteKey } from "./site.js";

export type PartitionFacts = WorkerFacts & { identity: { partition: string } };

/** Partitions seldom change, so submissions in this time share one look at the cluster. */
const REUSE_MS = 5 * 60_000;
const TIME_LIMIT_MS = 20_000;
const SHARED_CACHE_MS = 5000;

export class Partitions {
  private readonly known = new Map<string, Promise<PartitionFacts>>();

  constructor(private readonly parts: ExecutorParts) {}

  /** `asked` may name several with commas, or with null the default. */
  find(env: Record<string, string>, asked: string | null): Promise<PartitionFacts> {
    const key = `${siteKey(env)} ${asked}`;
    let facts = this.known.get(key);
    if (facts === undefined) {
      facts = this.look(env, asked);
      this.known.set(key, facts);
      const forget = (): boolean => this.known.delete(key);
      facts.then(() => setTimeout(forget, REUSE_MS).unref(), forget);
    }
    return facts;
  }

  private async look(env: Record<string, string>, asked: string | null): Promise<PartitionFacts> {
    const { home, homeId } = this.parts;
    const limits = { timeLimitMs: TIME_LIMIT_MS, cacheMs: SHARED_CACHE_MS };
    const cluster = await collect({ home, env, targets: {}, ...limits });
    if (!cluster.snapshot.partition_inventory_complete) return this.recall(env, asked, cluster);

    const usual = defaultPartition(cluster);
    const partition = asked ?? usual;
    if (partition === null) {
      throw new Refusal("refused", "this cluster has no default partition; give --partition");
    }
    const each = partition.split(",").map((name) => sizesOf(cluster, name));
    const own = cluster.snapshot.cluster;
    const name = `${PARTITION_PREFIX}${own ?? "cluster"}/${partition}`;
    const withheld = withheldLimits(cluster.settings).join(",");
    return {
      name,
      labels: workerLabels(name, [`pool=${name}`]),
      room: partitionRoom(each.reduce(eitherPartition)),
      measuredBy: "watchdog",
      launcher: "keeper",
      embedded: false,
      identity: { home: homeId, site: siteKey(env), partition, usual, withheld, cluster: own },
    };
  }

  /** While the controller is down, runs still queue for a partition that was seen before. */
  private recall(env: NodeJS.ProcessEnv, asked: string | null, cluster: Cluster): PartitionFacts {
    for (const worker of this.parts.engine.state.workers.values()) {
      const { site, partition, usual } = worker.identity;
      if (site !== siteKey(env) || partition !== (asked ?? usual) || !partition) continue;
      const { name, labels, room, measuredBy, launcher, embedded } = worker;
      const identity = { ...worker.identity, partition };
      return { name, labels, room, measuredBy, launcher, embedded, identity };
    }
    throw new Refusal("refused", `--executor slurm: ${cluster.problems[0]}`);
  }
}

function sizesOf(cluster: Cluster, name: string): Partition {
  const partition = partitionOf(cluster, name);
  if (partition !== null && partition.nodes.length > 0) return partition;
  if (partition !== null) throw new Refusal("refused", `the partition ${name} has no nodes`);
  const names = cluster.partitions.map((known) => known.name);
  const remedy = didYouMean(name, names, `it has ${names.slice(0, 20).join(", ")}`);
  throw new Refusal("refused", `Slurm has no partition ${JSON.stringify(name)}; ${remedy}`);
}
