/** How one node answers a request. Nodes are judged alone, so fragments never add up to a slot. */
import type { Resources } from "../scheduler/attempt.js";
import { covers } from "../scheduler/resources.js";
import type { CapacityRequest } from "./request.js";
import type { SnapshotNode } from "./snapshot.js";

const WORKING_STATES = new Set(["IDLE", "MIXED", "ALLOCATED"]);
const HARMLESS_FLAGS = new Set(["DYNAMIC", "DYNAMIC_NORM", "CLOUD"]);
/** A node with one of these takes work later, but none now. The last is for snug's own workers. */
const PASSING_FLAGS = new Set(["PLANNED", "COMPLETING", "POWERED_DOWN", "POWERING_UP", "STRAINED"]);

export type Exclusion =
  | "features_unavailable_or_unknown"
  | "gpu_type_unavailable_or_unknown"
  | `state:${string}`
  | "resources_unknown_or_inconsistent"
  | "active_features_unavailable_or_unknown"
  | "exclusive_node_busy";

/** Its rooms have no `gpus` where the node's counts of them are unknown or inconsistent. */
export interface NodeFit {
  /** It has the features and the GPU type. */
  eligible: boolean;
  excluded: Exclusion | null;
  /** What it could give if it were empty; null unless its state and its counts are sound. */
  allocatable: Resources | null;
  /** It could take the request once it is free. */
  fitsQueue: boolean;
  /** The state that keeps it from taking work for now, such as ALLOCATED or PLANNED. */
  busyAs: string | null;
  /** Null unless it takes such work now. */
  free: Resources | null;
  slots: number;
}

/** Up to so many, searching a list for each is quicker than making a set of it. */
const FEW_FEATURES = 16;

const RULED_OUT: NodeFit = {
  eligible: true,
  excluded: null,
  allocatable: null,
  fitsQueue: false,
  busyAs: null,
  free: null,
  slots: 0,
};

export function nodesInView(
  nodes: SnapshotNode[],
  { partition, host_target }: Pick<CapacityRequest, "partition" | "host_target">,
): SnapshotNode[] {
  return nodes.filter((node) => node.target === host_target && node.partitions.includes(partition));
}

export function fitNode(node: SnapshotNode, request: CapacityRequest): NodeFit {
  if (!hasFeatures(node.available_features, request.features)) {
    return { ...RULED_OUT, eligible: false, excluded: "features_unavailable_or_unknown" };
  }
  if (request.gpu_type !== null && node.gpu_type !== request.gpu_type) {
    return { ...RULED_OUT, eligible: false, excluded: "gpu_type_unavailable_or_unknown" };
  }
  const flags = node.state_flags;
  const unusable = unusableState(flags);
  if (unusable !== null) return { ...RULED_OUT, excluded: `state:${unusable}` };
  const rooms = roomsOf(node);
  if (rooms === null || (request.gpus > 0 && rooms.free.gpus === undefined)) {
    return { ...RULED_OUT, excluded: "resources_unknown_or_inconsistent" };
  }

  const { allocatable, free } = rooms;
  const usable = { ...RULED_OUT, allocatable, fitsQueue: slotsIn(allocatable, request) > 0 };
  const busyAs = flags.find((flag) => flag === "ALLOCATED" || PASSING_FLAGS.has(flag));
  if (busyAs !== undefined) return { ...usable, busyAs };
  if (!hasFeatures(node.active_features, request.features)) {
    return { ...usable, excluded: "active_features_unavailable_or_unknown" };
  }
  if (request.exclusive_node === true && !flags.includes("IDLE")) {
    return { ...usable, free, excluded: "exclusive_node_busy" };
  }
  return { ...usable, free, slots: slotsIn(free, request) };
}

/** Unknown features cover nothing, not even a request for none. */
export function hasFeatures(features: string[] | null, required: string[]): boolean {
  if (features === null) return false;
  if (required.length <= FEW_FEATURES) return required.every((name) => features.includes(name));
  const present = new Set(features);
  return required.every((name) => present.has(name));
}

function unusableState(flags: string[]): string | null {
  const harmful = flags.find(
    (flag) => !WORKING_STATES.has(flag) && !HARMLESS_FLAGS.has(flag) && !PASSING_FLAGS.has(flag),
  );
  return harmful ?? (flags.some((flag) => WORKING_STATES.has(flag)) ? null : "UNKNOWN");
}

function roomsOf(node: SnapshotNode): { allocatable: Resources; free: Resources } | null {
  const cpus = sound(node.cpus_allocated, node.cpus_allocatable, node.cpus_total);
  const memory = sound(
    node.memory_mib_allocated,
    node.memory_mib_allocatable,
    node.memory_mib_total,
  );
  const gpus = sound(node.gpus_allocated, node.gpus_allocatable, node.gpus_total);
  if (cpus === null || memory === null) return null;
  const room = (part: keyof Counts): Resources => ({
    cpus: cpus[part],
    memoryMib: memory[part],
    gpus: gpus?.[part],
  });
  return { allocatable: room("allocatable"), free: room("free") };
}

interface Counts {
  allocatable: number;
  free: number;
}

function sound(
  allocated: number | null,
  allocatable: number | null,
  total: number | null,
): Counts | null {
  if (allocated === null || allocatable === null) return null;
  const inOrder = allocated <= allocatable && allocatable <= (total ?? Infinity);
  return inOrder ? { allocatable, free: allocatable - allocated } : null;
}

/** The most copies of the request that pass dispatch's own test together, found by bisection. */
function slotsIn(room: Resources, request: CapacityRequest): number {
  const { cpus, memory_mib, gpus } = request;
  let fitting = 0;
  let atMost = Math.min(
    room.cpus,
    request.max_slots_per_node ?? Infinity,
    request.exclusive_node === true ? 1 : Infinity,
  );
  while (fitting < atMost) {
    const slots = Math.ceil((fitting + atMost) / 2);
    const need = { cpus: slots * cpus, memoryMib: slots * memory_mib, gpus: slots * gpus };
    if (covers(room, need)) fitting = slots;
    else atMost = slots - 1;
  }
  return fitting;
}
