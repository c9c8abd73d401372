import { CAPACITY_LIMITS } from "./limits.js";
import { fitNode, nodesInView, type Exclusion, type NodeFit } from "./node-fit.js";
import type { CapacityRequest } from "./request.js";
import type { Snapshot, SnapshotNode } from "./snapshot.js";

/** Why a node has no free slot. Each node has one, so they add up, unlike a report's counts. */
export type NodeObstacle = Exclusion | "too_small" | `busy:${string}` | "no_room";

/** The nodes in view that have no free slot, each with its obstacle. */
export function obstaclesOf(
  snapshot: Snapshot,
  request: CapacityRequest,
): [node: SnapshotNode, obstacle: NodeObstacle][] {
  return nodesInView(snapshot.nodes, request).flatMap((node) => {
    const obstacle = obstacleOf(fitNode(node, request));
    return obstacle === null ? [] : [[node, obstacle]];
  });
}

/** False only if no node would fit even when in service, empty, and as asked wherever unknown. */
export function mightEverFit(snapshot: Snapshot, request: CapacityRequest): boolean {
  const nodes = nodesInView(snapshot.nodes, request);
  return nodes.some((node) => fitNode(atItsBest(node, request), request).fitsQueue);
}

function atItsBest(node: SnapshotNode, request: CapacityRequest): SnapshotNode {
  const best: SnapshotNode = {
    ...node,
    state_flags: ["IDLE"],
    available_features: node.available_features ?? request.features,
    gpu_type: node.gpu_type ?? request.gpu_type,
  };
  for (const kind of ["cpus", "memory_mib", "gpus"] as const) {
    best[`${kind}_allocatable`] ??= node[`${kind}_total`] ?? CAPACITY_LIMITS.amount;
    best[`${kind}_allocated`] = 0;
    best[`${kind}_total`] = null;
  }
  return best;
}

function obstacleOf(fit: NodeFit): NodeObstacle | null {
  if (fit.slots > 0) return null;
  if (fit.allocatable !== null && !fit.fitsQueue) return "too_small";
  if (fit.busyAs !== null) return `busy:${fit.busyAs}`;
  return fit.excluded ?? "no_room";
}
