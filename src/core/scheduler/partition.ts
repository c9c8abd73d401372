/**
 * A Slurm partition as a worker. Slurm decides when an attempt starts and holds it to its grant, so
 * the room is not shared out: each attempt only has to fit one of the nodes.
 */
import { clamp } from "../clamp.js";
import { sizeRun } from "../sizing/size-run.js";
import type { Partition, Resources, Room } from "./attempt.js";
import type { Demand } from "./demand.js";
import { covers, declaredNeed, most, NONE } from "./resources.js";
import type { Run } from "./run.js";
import type { Settings } from "./settings.js";

/** What snug's own measuring process takes of a job's memory. */
export const MEASURING_MIB = 80;

/** No other worker's name has a colon. */
export const PARTITION_PREFIX = "slurm:";

export function partitionRoom(partition: Partition): Room {
  const capacity = partition.nodes.reduce(most, NONE);
  return { capacity, outside: NONE, usualOutsideMemoryMib: 0, pause: null, partition };
}

/** The nodes that hold what a run must have whatever is learned. */
export function nodesFor({ nodes }: Partition, settings: Settings): Resources[] {
  const need = declaredNeed(settings);
  return nodes.filter((node) => covers(node, need));
}

/** A partition's room as far as this run can have it; any other room as it is. */
export function roomFor(room: Room, settings: Settings): Room {
  if (room.partition === undefined) return room;
  const nodes = nodesFor(room.partition, settings);
  return nodes.length === 0 ? room : partitionRoom({ ...room.partition, nodes });
}

/** What to ask Slurm for. Nothing grows in place, so a range asks for its top. */
export function partitionDemand(run: Run, partition: Partition): Omit<Demand, "most"> | null {
  const { settings } = run.spec;
  const { rules, gpus } = settings;
  const nodes = nodesFor(partition, settings);
  if (nodes.length === 0) return null;
  const largest = nodes.reduce(most);
  const sized = sizeRun(run.job.history, rules, run.inputBytes, largest);

  const knownCpus = rules.cpus.kind === "range" ? rules.cpus.max : sized.cpus?.min;
  const wantedCpus = Math.min(Math.ceil(knownCpus ?? rules.cpus.max ?? 1), largest.cpus);
  let wantedMib = rules.memory.max ?? defaultMemoryMib(partition, wantedCpus, largest);
  if (rules.memory.kind === "auto" && sized.memoryMib !== null) {
    wantedMib = sized.memoryMib.min + (sized.source === "declared" ? 0 : MEASURING_MIB);
  }
  const capMib = Math.min(rules.memory.max ?? Infinity, largest.memoryMib);
  const memoryMib = clamp(wantedMib, run.floorMib, capMib);

  // The CPUs and the memory must be had on one node.
  const mostCpus = nodes.filter((node) => node.memoryMib >= memoryMib).reduce(most).cpus;
  const need = { cpus: Math.min(wantedCpus, mostCpus), memoryMib, gpus };
  return { need, source: sized.source, learnedRuns: sized.runs };
}

/** Where the partition's default is a whole node, the CPUs' share of one stands for it. */
function defaultMemoryMib({ defaultMemory }: Partition, cpus: number, node: Resources): number {
  if (defaultMemory === null) return Math.ceil((node.memoryMib * cpus) / node.cpus);
  return defaultMemory.per === "cpu" ? defaultMemory.mib * cpus : defaultMemory.mib;
}
