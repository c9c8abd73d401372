/**
 * A Slurm partition as a worker. Slurm decides when an attempt starts and holds it to its grant, so
 * the room is not shared out: each attempt only has to fit one of the nodes.
 */
import { clamp } from "../clamp.js";
import { sizeRun } from "../sizing/size-run.js";
import type { Partition, Resources, Room } from "./attempt.js";
import { maxTimeFor, withinLimits } from "./job-limits.js";
import { covers, declaredNeed, most, NONE } from "./resources.js";
import { factsOf } from "./run-facts.js";
import type { Run } from "./run.js";
import type { Settings } from "./settings.js";
import { longestRuntimeMs, TIME_FACTOR } from "./time-limit.js";
import type { Sized, WorkerKind } from "./worker.js";

/** What snug takes of a job's memory, by what follows the command on the node. */
export const MEASURING_MIB = { keeper: 2, node: 80 };

/** This stands for the memory of a node that was never given a `RealMemory`. */
export const UNKNOWN_NODE_MIB = 1024 * 1024;
const UNKNOWN_SHARE_MIB = 1024;

const LEAST_LEARNED_MS = 60_000;

/** A run's choices: its partition, and then its pilots if it has any. Pilots are machines. */
export const OWN_JOB = 0;
const IN_PILOTS = 1;

/** No other worker's name has a colon. */
export const PARTITION_PREFIX = "slurm:";

/** Whether a worker stands for a machine, and not for a partition of a cluster. */
export function isMachine({ name }: { name: string }): boolean {
  return !name.startsWith(PARTITION_PREFIX);
}

export const PARTITION: WorkerKind = {
  ownQueue: {
    requestOf: (run, { partition }) => (partition ? partitionRequest(run, partition) : null),
    mostAttempts: ({ slurm }) => slurm?.maxInFlight ?? 0,
  },
  holdsToGrant: true,
  // The executor moves a run between its choices.
  fallsBack: false,
  largestName: "partition's largest node within Slurm's limits on a job",
  startingChoice: ({ slurm }, served) => (slurm?.pilots ? IN_PILOTS : served),
  // A pilot may be too small or too short-lived.
  safestChoice: () => OWN_JOB,
  roomFor(room, settings) {
    if (room.partition === undefined) return room;
    const nodes = nodesFor(room.partition, settings);
    return nodes.length === 0 ? room : partitionRoom({ ...room.partition, nodes });
  },
  mayRaiseTimeLimit: (settings, limitMs, { partition }) =>
    settings.timeoutMs === null &&
    settings.slurm?.learnTimeout === true &&
    limitMs < ((partition && maxTimeFor(partition, settings)) ?? Infinity),
  describeDefault: ({ rules }) =>
    rules.memory.max === null ? "the partition's default" : "its declared maximum",
};

export function leadsToPartition({ slurm }: Settings, choice: number): boolean {
  return slurm !== undefined && choice === OWN_JOB;
}

export function partitionRoom(partition: Partition): Room {
  const capacity = partition.nodes.reduce(most, NONE);
  return { capacity, outside: NONE, usualOutsideMemoryMib: 0, pause: null, partition };
}

export function hasUnknownMemory({ ignoresMemory, nodes }: Partition): boolean {
  return ignoresMemory === true && nodes.some(({ memoryMib }) => memoryMib === UNKNOWN_NODE_MIB);
}

/** What a run may have of the nodes that hold what it must have whatever is learned. */
export function nodesFor(partition: Partition, settings: Settings): Resources[] {
  return wholeNodesFor(partition, settings).flatMap((node) =>
    withinLimits(node, partition, settings),
  );
}

function wholeNodesFor({ nodes }: Partition, settings: Settings): Resources[] {
  const need = declaredNeed(settings);
  return nodes.filter((node) => covers(node, need));
}

/** What to ask Slurm for. Nothing grows in place, so a range asks for its top. */
export function partitionRequest(run: Run, partition: Partition): Sized | null {
  const { settings } = run.spec;
  const { rules, gpus } = settings;
  const nodes = nodesFor(partition, settings);
  if (nodes.length === 0) return null;
  const largest = nodes.reduce(most);
  const sized = sizeRun(run.job.history, rules, factsOf(run), largest, run.job.running);

  const knownCpus = rules.cpus.kind === "range" ? rules.cpus.max : sized.cpus?.min;
  const wantedCpus = Math.min(Math.ceil(knownCpus ?? rules.cpus.max ?? 1), largest.cpus);
  let wantedMib = rules.memory.max ?? defaultMemoryMib(partition, wantedCpus, settings);
  if (rules.memory.kind === "auto" && sized.memoryMib !== null) {
    const ownMib = sized.source === "declared" ? 0 : measuringMib(run, partition);
    wantedMib = sized.memoryMib.min + ownMib;
  }
  const capMib = Math.min(rules.memory.max ?? Infinity, largest.memoryMib);
  const memoryMib = clamp(wantedMib, run.floorMib, capMib);

  // The CPUs and the memory must be had on one node.
  const mostCpus = nodes.filter((node) => node.memoryMib >= memoryMib).reduce(most).cpus;
  const grant = { cpus: Math.min(wantedCpus, mostCpus), memoryMib, gpus };
  return { grant, source: sized.source, learnedRuns: sized.runs };
}

/** Only Node clears the paths that a run creates, and times a warning of snug's own. */
export function needsNodeInJob({ files, spec }: Run): boolean {
  return files?.creates !== undefined || spec.settings.warning !== undefined;
}

export function measuringMib(run: Run, { runsKeeper }: Partition): number {
  return MEASURING_MIB[runsKeeper && !needsNodeInJob(run) ? "keeper" : "node"];
}

/** Null leaves the limit to the partition. */
export function timeLimitMs(run: Run, maxTimeMs: number | null): number | null {
  const { timeoutMs, slurm } = run.spec.settings;
  if (timeoutMs !== null || !slurm?.learnTimeout) return timeoutMs;
  const timedOutMs = run.attempts.flatMap(({ result, startedAt }) =>
    result?.outcome === "timed_out" ? [result.endedAt - startedAt] : [],
  );
  const learnedMs = longestRuntimeMs(run);
  if (learnedMs === null && timedOutMs.length === 0) return null;
  const wantedMs = Math.ceil(TIME_FACTOR * Math.max(learnedMs ?? 0, ...timedOutMs));
  return clamp(wantedMs, LEAST_LEARNED_MS, maxTimeMs ?? Infinity);
}

/** Where the partition's default is a whole node, the CPUs' share of one stands for it. */
function defaultMemoryMib(partition: Partition, cpus: number, settings: Settings): number {
  const { defaultMemory: rule } = partition;
  if (rule !== null) return rule.per === "cpu" ? rule.mib * cpus : rule.mib;
  if (hasUnknownMemory(partition)) return UNKNOWN_SHARE_MIB * cpus;
  const node = wholeNodesFor(partition, settings).reduce(most);
  return Math.ceil((node.memoryMib * cpus) / node.cpus);
}
