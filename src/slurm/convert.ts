/** Makes a snapshot of what Slurm said, live or saved. */
import { createHash } from "node:crypto";
import type { Snapshot, SnapshotNode } from "../core/capacity/index.js";
import { targetFinder, type TargetMap } from "../core/capacity/targets.js";
import { parseSnapshot } from "../input/snapshot.js";
import { formatTime } from "../input/time.js";
import type { SlurmJob } from "./read/jobs.js";
import type { SlurmNode } from "./read/nodes.js";
import { isClosed, type SlurmPartition } from "./read/partitions.js";

export interface Observation {
  cluster: string | null;
  startedAtMs: number;
  endedAtMs: number | null;
  rawSha256: string | null;
  nodes: SlurmNode[];
  partitions: SlurmPartition[];
  inventoryComplete: boolean;
  jobs: SlurmJob[] | null;
  jobsComplete: boolean;
}

/** The result has passed the checks of a snapshot file, so whatever is printed can be read back. */
export function snapshotOf(observation: Observation, targets: TargetMap): Snapshot {
  const { endedAtMs, partitions, jobs } = observation;
  const closed = new Set(partitions.filter(isClosed).map(({ name }) => name));
  const targetsOf = targetFinder(targets);
  const nodes = observation.nodes.flatMap(({ node }) => {
    const open = node.partitions.filter((name) => !closed.has(name));
    return targetsOf(node).map((target) => ({ ...node, partitions: open, target }));
  });
  const soleTargetOf = soleTargetFinder(nodes);
  return parseSnapshot({
    schema_version: 1,
    observed_at: formatTime(observation.startedAtMs),
    observed_until: endedAtMs === null ? null : formatTime(endedAtMs),
    raw_sha256: observation.rawSha256,
    cluster: observation.cluster,
    partition_inventory_complete: observation.inventoryComplete,
    selected_partitions: partitions.map(({ name }) => name),
    nodes,
    pending_jobs: jobs?.map((job) => ({ ...job, target: soleTargetOf(job.partitions) })),
    pending_complete: jobs !== null && observation.jobsComplete,
  });
}

/** The digest of several outputs, one after the other. */
export function sha256Of(...outputs: (string | Buffer)[]): string {
  const hash = createHash("sha256");
  for (const output of outputs) hash.update(output);
  return hash.digest("hex");
}

/** A job names no target, but it is known where all the nodes of its partitions have the same. */
function soleTargetFinder(nodes: SnapshotNode[]): (partitions: string[]) => string | null {
  const targets = new Map<string, Set<string>>();
  for (const { partitions, target } of nodes) {
    for (const name of partitions) targets.set(name, (targets.get(name) ?? new Set()).add(target));
  }
  return (partitions) => {
    const [first = null, ...others] = partitions.flatMap((name) => [
      ...(targets.get(name) ?? [null]),
    ]);
    return others.every((target) => target === first) ? first : null;
  };
}
