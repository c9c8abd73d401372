/** Learns what a partition can give, and makes it a worker of the scheduler. */
import { machine } from "node:os";
import { workerLabels } from "../../core/queues/labels.js";
import type { Partition } from "../../core/scheduler/attempt.js";
import { PARTITION_PREFIX, partitionRoom } from "../../core/scheduler/partition.js";
import type { JobLimits } from "../../core/scheduler/settings.js";
import type { WorkerFacts } from "../../core/scheduler/worker.js";
import { chooseKeeper, type KeeperProgram } from "../../runner/keepers/program.js";
import type { ExecutorParts } from "../../server/launch/executor.js";
import { Refusal } from "../../server/refusal.js";
import { didYouMean } from "../../system/suggest.js";
import { leastOf, limitsIn, readAccounts, type Charged } from "../account-limits.js";
import { collect, type Cluster } from "../collect.js";
import { defaultPartition, eitherPartition, partitionOf } from "../partition-rules.js";
import { withheldLimits } from "../propagated-limits.js";
import { siteKey } from "./site.js";

export type PartitionFacts = WorkerFacts & { identity: { partition: string } };

export interface FoundPartition {
  facts: PartitionFacts;
  /** One for each partition of several. Undefined while Slurm does not answer. */
  limitsFor: (charged: Charged) => JobLimits[] | undefined;
}

/** Partitions seldom change, so submissions in this time share one look at the cluster. */
const REUSE_MS = 5 * 60_000;
const TIME_LIMIT_MS = 20_000;
const SHARED_CACHE_MS = 5000;

export class Partitions {
  private readonly known = new Map<string, Promise<FoundPartition>>();
  private keeper: Promise<KeeperProgram> | undefined;
  /** The partitions in which a job has had to turn to Node. */
  private readonly withoutKeeper = new Set<string>();

  constructor(private readonly parts: ExecutorParts) {}

  /** `asked` may name several with commas, or with null the default. */
  find(env: Record<string, string>, asked: string | null): Promise<FoundPartition> {
    const key = `${siteKey(env)} ${asked}`;
    let found = this.known.get(key);
    if (found === undefined) {
      found = this.look(env, asked);
      this.known.set(key, found);
      const forget = (): boolean => this.known.delete(key);
      found.then(() => setTimeout(forget, REUSE_MS).unref(), forget);
    }
    return found;
  }

  /** Later jobs there get room for Node, for as long as this server runs. */
  noteKeeperFailed(name: string): void {
    this.withoutKeeper.add(name);
    const partition = this.parts.engine.state.workers.get(name)?.room.partition;
    if (partition) partition.runsKeeper = false;
  }

  private async look(env: Record<string, string>, asked: string | null): Promise<FoundPartition> {
    const { home, homeId } = this.parts;
    const limits = { timeLimitMs: TIME_LIMIT_MS, cacheMs: SHARED_CACHE_MS };
    const cluster = await collect({ home, env, targets: {}, ...limits });
    if (!cluster.snapshot.partition_inventory_complete) {
      return { facts: this.recall(env, asked, cluster), limitsFor: () => undefined };
    }

    const usual = defaultPartition(cluster);
    const partition = asked ?? usual;
    if (partition === null) {
      throw new Refusal("refused", "this cluster has no default partition; give --partition");
    }
    const each = partition.split(",").map((name) => sizesOf(cluster, name));
    const own = cluster.snapshot.cluster;
    const name = `${PARTITION_PREFIX}${own ?? "cluster"}/${partition}`;
    const withheld = withheldLimits(cluster.settings).join(",");
    const runsKeeper =
      isLikeThisHost(cluster, partition.split(",")) &&
      (await this.hasKeeper()) &&
      !this.withoutKeeper.has(name);
    const facts: PartitionFacts = {
      name,
      labels: workerLabels(name, [`pool=${name}`]),
      room: partitionRoom({ ...each.reduce(eitherPartition), runsKeeper }),
      measuredBy: "watchdog",
      launcher: "keeper",
      embedded: false,
      identity: { home: homeId, site: siteKey(env), partition, usual, withheld, cluster: own },
    };
    return { facts, limitsFor: await limitFinder(cluster, partition.split(","), env) };
  }

  private async hasKeeper(): Promise<boolean> {
    const { home, settings } = this.parts;
    this.keeper ??= chooseKeeper(home, settings.launcher === "node" ? "node" : "auto");
    return (await this.keeper).launcher === "keeper";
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

function isLikeThisHost({ nodes }: Cluster, partitions: string[]): boolean {
  return nodes
    .filter(({ node }) => partitions.some((name) => node.partitions.includes(name)))
    .every(({ architecture }) => architecture === undefined || architecture === machine());
}

async function limitFinder(
  cluster: Cluster,
  names: string[],
  env: NodeJS.ProcessEnv,
): Promise<FoundPartition["limitsFor"]> {
  const accounts = await readAccounts(cluster, env);
  const named = cluster.partitions.filter(({ name }) => names.includes(name));
  const mustFitAll = cluster.settings?.get("EnforcePartLimits") === "ALL";
  return (charged) => {
    const each = named.map(({ settings }) => limitsIn(settings, accounts, charged));
    const timeMs = leastOf(each.map((limits) => limits.timeMs));
    return mustFitAll ? each.map((limits) => ({ ...limits, timeMs })) : each;
  };
}

function sizesOf(cluster: Cluster, name: string): Partition {
  const partition = partitionOf(cluster, name);
  if (partition !== null && partition.nodes.length > 0) return partition;
  if (partition !== null) throw new Refusal("refused", `the partition ${name} has no nodes`);
  const names = cluster.partitions.map((known) => known.name);
  const remedy = didYouMean(name, names, `it has ${names.slice(0, 20).join(", ")}`);
  throw new Refusal("refused", `Slurm has no partition ${JSON.stringify(name)}; ${remedy}`);
}
