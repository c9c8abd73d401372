/** A snapshot, version 1: one observation of a cluster's nodes. Null is unknown throughout. */
import { InputError } from "../errors.js";
import * as read from "../../input/fields.js";
import { CAPACITY_LIMITS } from "./limits.js";

/** The target of every node that no map names. */
export const DEFAULT_TARGET = "default";

export interface SnapshotNode {
  name: string;
  /** A maintained label for the kind of host. It attests nothing about the processor. */
  target: string;
  partitions: string[];
  available_features: string[] | null;
  active_features: string[] | null;
  state_flags: string[];
  gpu_type: string | null;
  /** For information only. */
  cpu_load: number | null;
  cpus_total: number | null;
  /** What the scheduler may hand out, before what it has handed out is subtracted. */
  cpus_allocatable: number | null;
  cpus_allocated: number | null;
  memory_mib_total: number | null;
  memory_mib_allocatable: number | null;
  memory_mib_allocated: number | null;
  gpus_total: number | null;
  gpus_allocatable: number | null;
  gpus_allocated: number | null;
}

/** Its amounts are those of the whole job, over all its nodes. */
export interface PendingJob {
  id: string;
  state: string;
  partitions: string[];
  target: string | null;
  features: string[] | null;
  cpus: number | null;
  memory_mib: number | null;
  gpus: number | null;
  gpu_type: string | null;
}

export interface Snapshot {
  schema_version: 1;
  observed_at: string;
  observed_until: string | null;
  raw_sha256: string | null;
  cluster: string | null;
  partition_inventory_complete: boolean;
  /** Partitions that are known to exist, even with no node. */
  selected_partitions: string[];
  nodes: SnapshotNode[];
  pending_jobs: PendingJob[] | null;
  pending_complete: boolean;
}

const names = read.list(read.name, CAPACITY_LIMITS.names);
const features = read.optional(read.list(read.feature, CAPACITY_LIMITS.names));
const amount = read.optional(read.wholeNumber(0));

function state(value: unknown): string {
  return read.name(value).toUpperCase();
}

const readNode = read.object<SnapshotNode>({
  name: read.name,
  target: read.name,
  partitions: names,
  available_features: features,
  active_features: features,
  state_flags: read.list(state, CAPACITY_LIMITS.names),
  gpu_type: read.optional(read.name),
  cpu_load: read.optional(read.fraction),
  cpus_total: amount,
  cpus_allocatable: amount,
  cpus_allocated: amount,
  memory_mib_total: amount,
  memory_mib_allocatable: amount,
  memory_mib_allocated: amount,
  gpus_total: amount,
  gpus_allocatable: amount,
  gpus_allocated: amount,
});

const readJob = read.object<PendingJob>({
  id: (value) => (Number.isSafeInteger(value) ? String(value) : read.name(value)),
  state,
  partitions: names,
  target: read.optional(read.name),
  features,
  cpus: amount,
  memory_mib: amount,
  gpus: amount,
  gpu_type: read.optional(read.name),
});

const readSnapshot = read.object<Snapshot>({
  schema_version: (value) => (value === 1 ? 1 : read.refuse(value, "1, the only version there is")),
  observed_at: read.time,
  observed_until: read.optional(read.time),
  raw_sha256: read.optional(read.digest),
  cluster: read.optional(read.name),
  partition_inventory_complete: read.withDefault(read.yesOrNo, false),
  selected_partitions: read.withDefault(names, []),
  nodes: read.list(readNode, CAPACITY_LIMITS.nodes),
  pending_jobs: read.optional(read.list(readJob, CAPACITY_LIMITS.pendingJobs)),
  pending_complete: read.withDefault(read.yesOrNo, false),
});

/** Checks a parsed JSON document. Its age is judged later, against the time of a report. */
export function parseSnapshot(value: unknown): Snapshot {
  const snapshot = readSnapshot(value);
  const node = firstRepeat(snapshot.nodes, ({ name, target }) => JSON.stringify([name, target]));
  if (node !== null) {
    const pair = `${read.quoted(node.name)} with target ${read.quoted(node.target)}`;
    throw new InputError(`nodes: ${pair} is listed twice; keep one`);
  }
  const job = firstRepeat(snapshot.pending_jobs ?? [], ({ id }) => id);
  if (job !== null) {
    throw new InputError(`pending_jobs: id ${read.quoted(job.id)} is listed twice; keep one`);
  }
  if (snapshot.pending_complete && snapshot.pending_jobs === null) {
    throw new InputError("pending_complete is true without pending_jobs; give [] if none wait");
  }
  return snapshot;
}

function firstRepeat<Item>(items: Item[], keyOf: (item: Item) => string): Item | null {
  const seen = new Set<string>();
  for (const item of items) {
    const key = keyOf(item);
    if (seen.has(key)) return item;
    seen.add(key);
  }
  return null;
}

/** Every partition that the snapshot knows, in order of name. */
export function partitionsOf(snapshot: Snapshot): string[] {
  const ofNodes = snapshot.nodes.flatMap((node) => node.partitions);
  return [...new Set([...snapshot.selected_partitions, ...ofNodes])].sort();
}

/** The targets of a partition's nodes, in order of name. */
export function targetsOf(nodes: SnapshotNode[], partition: string): string[] {
  const members = nodes.filter((node) => node.partitions.includes(partition));
  return [...new Set(members.map((node) => node.target))].sort();
}
