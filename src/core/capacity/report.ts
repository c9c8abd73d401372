/** What a snapshot says about a request. It is advice, made of sums, and names no node. */
import { fitNode, nodesInView, type NodeFit } from "./node-fit.js";
import { pendingReport, UNKNOWN_PENDING, type PendingReport } from "./pending.js";
import type { CapacityRequest } from "./request.js";
import type { Snapshot, SnapshotNode } from "./snapshot.js";

/** All are null in an unknown view. */
export interface CapacityCounts {
  partition_target_nodes: number | null;
  /** How many of those nodes carry each flag. */
  state_counts: Record<string, number> | null;
  feature_eligible_nodes: number | null;
  idle_nodes: number | null;
  /** Nodes that could take the request once they are free. */
  queue_fitting_nodes: number | null;
  /** These two are also null when exclusivity is unknown. */
  free_fitting_nodes: number | null;
  free_slots: number | null;
  known_free_resources: { cpus: number; memory_mib: number; gpus: number | null } | null;
  excluded: Record<string, number> | null;
  /** The nodes whose unknown GPU counts leave the free GPUs unknown. */
  gpu_capacity_unknown_nodes: number | null;
  pending: PendingReport;
}

export interface Provenance {
  observed_at: string;
  observed_until: string | null;
  evaluated_at: string;
  age_seconds: number;
  max_age_seconds: number;
  sha256: string;
  raw_sha256: string | null;
}

export interface CapacityReport extends CapacityCounts {
  schema_version: 1;
  advisory: true;
  placement_guarantee: false;
  status: "known" | "unknown";
  reason: "partition_inventory_incomplete" | "requested_partition_unknown" | null;
  usable_for_placement: boolean;
  /** The request says whether jobs share a node. */
  partition_policy_known: boolean;
  snapshot: Provenance & { partition_inventory_complete: boolean };
  request: CapacityRequest;
}

const UNKNOWN_COUNTS: CapacityCounts = {
  partition_target_nodes: null,
  state_counts: null,
  feature_eligible_nodes: null,
  idle_nodes: null,
  queue_fitting_nodes: null,
  free_fitting_nodes: null,
  free_slots: null,
  known_free_resources: null,
  excluded: null,
  gpu_capacity_unknown_nodes: null,
  pending: UNKNOWN_PENDING,
};

export function capacityReport(
  snapshot: Snapshot,
  request: CapacityRequest,
  provenance: Provenance,
): CapacityReport {
  const reason = whyUnknown(snapshot, request.partition);
  const { partition_inventory_complete } = snapshot;
  return {
    schema_version: 1,
    advisory: true,
    placement_guarantee: false,
    status: reason === null ? "known" : "unknown",
    reason,
    usable_for_placement: reason === null && request.exclusive_node !== null,
    partition_policy_known: request.exclusive_node !== null,
    snapshot: { ...provenance, partition_inventory_complete },
    request,
    ...(reason === null ? countsOf(snapshot, request) : UNKNOWN_COUNTS),
  };
}

function whyUnknown(snapshot: Snapshot, partition: string): CapacityReport["reason"] {
  if (!snapshot.partition_inventory_complete) return "partition_inventory_incomplete";
  const isKnown =
    snapshot.selected_partitions.includes(partition) ||
    snapshot.nodes.some((node) => node.partitions.includes(partition));
  return isKnown ? null : "requested_partition_unknown";
}

function countsOf(snapshot: Snapshot, request: CapacityRequest): CapacityCounts {
  const nodes = nodesInView(snapshot.nodes, request);
  const fits = nodes.map((node) => ({ node, fit: fitNode(node, request) }));
  const nodesWhere = (holds: (fit: NodeFit) => boolean): SnapshotNode[] =>
    fits.filter(({ fit }) => holds(fit)).map(({ node }) => node);
  const eligible = nodesWhere((fit) => fit.eligible);
  const usable = nodesWhere((fit) => fit.allocatable !== null);
  const free = fits.flatMap(({ fit }) => fit.free ?? []);
  const freeGpus = free.flatMap((room) => room.gpus ?? []);
  const sharingKnown = request.exclusive_node !== null;
  return {
    partition_target_nodes: nodes.length,
    state_counts: tally(nodes.flatMap((node) => [...new Set(node.state_flags)])),
    feature_eligible_nodes: eligible.length,
    idle_nodes: usable.filter((node) => node.state_flags.includes("IDLE")).length,
    queue_fitting_nodes: nodesWhere((fit) => fit.fitsQueue).length,
    free_fitting_nodes: sharingKnown ? nodesWhere((fit) => fit.slots > 0).length : null,
    free_slots: sharingKnown ? sum(fits.map(({ fit }) => fit.slots)) : null,
    known_free_resources: {
      cpus: sum(free.map((room) => room.cpus)),
      memory_mib: sum(free.map((room) => room.memoryMib)),
      gpus: freeGpus.length === free.length ? sum(freeGpus) : null,
    },
    excluded: tally(fits.flatMap(({ fit }) => fit.excluded ?? [])),
    gpu_capacity_unknown_nodes: free.length - freeGpus.length,
    pending: pendingReport(snapshot, request, eligible),
  };
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

/** In order of name, so that the order of the nodes cannot change a report. */
function tally(words: string[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const word of words.toSorted()) counts.set(word, (counts.get(word) ?? 0) + 1);
  return Object.fromEntries(counts);
}
