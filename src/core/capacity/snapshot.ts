/** A snapshot, version 1: one observation of a cluster's nodes. Null is unknown throughout. */
import { CAPACITY_LIMITS } from "./limits.js";

/** The target of every node that no map names. */
export const DEFAULT_TARGET = "default";
const LITERAL_FEATURE = /^[A-Za-z0-9_.:-]+$/;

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

export function isLiteralFeature(text: string): boolean {
  return text.length <= CAPACITY_LIMITS.nameLength && LITERAL_FEATURE.test(text);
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
