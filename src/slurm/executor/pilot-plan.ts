/** How many pilots the waiting load calls for, and of what size. */
import type { Partition, Resources } from "../../core/scheduler/attempt.js";
import { maxTimeFor } from "../../core/scheduler/job-limits.js";
import { MEASURING_MIB, nodesFor, partitionRequest } from "../../core/scheduler/partition.js";
import { covers } from "../../core/scheduler/resources.js";
import type { Run } from "../../core/scheduler/run.js";
import { stayMs } from "../../core/scheduler/time-limit.js";

export interface PilotPlan {
  /** What each asks of Slurm. */
  size: Resources;
  timeLimitMs: number;
  /** How many there should be, with those that there are. */
  count: number;
  partition: Partition;
}

/** What a pilot's worker takes of its memory, and the time that it keeps for leaving. */
export const PILOT_OWN_MIB = 2 * MEASURING_MIB.node;
export const PILOT_LEAVING_MS = 30_000;

/** Small, short jobs fit the gaps that Slurm backfills, and so start sooner than whole nodes. */
const MOST_CPUS = 16;
const USUAL_TIME_MS = 3600 * 1000;
const RUNS_PER_LIFE = 4;

/** For `waiting` runs like this one. Null if no pilot could take it. */
export function planPilots(run: Run, waiting: number, partition: Partition): PilotPlan | null {
  const { settings } = run.spec;
  // What Node would take of a run's own job is, in a pilot, room for the run to grow in.
  const need = partitionRequest(run, { ...partition, runsKeeper: false })?.grant;
  const wantedMs = Math.max(USUAL_TIME_MS, RUNS_PER_LIFE * stayMs(run));
  const timeLimitMs = Math.min(wantedMs, maxTimeFor(partition, settings) ?? Infinity);
  if (need === undefined || stayMs(run) + 2 * PILOT_LEAVING_MS > timeLimitMs) return null;

  const slotsOn = (node: Resources): number =>
    Math.floor(
      Math.min(
        Math.min(node.cpus, Math.max(MOST_CPUS, need.cpus)) / need.cpus,
        (node.memoryMib - PILOT_OWN_MIB) / need.memoryMib,
        need.gpus ? (node.gpus ?? 0) / need.gpus : Infinity,
      ),
    );
  const mostSlots = Math.max(0, ...nodesFor(partition, settings).map(slotsOn));
  if (mostSlots === 0) return null;
  const atOnce = Math.min(waiting, settings.maxRunning ?? Infinity);
  const count = Math.min(settings.slurm?.pilots ?? 0, Math.ceil(atOnce / mostSlots));
  const slots = Math.min(mostSlots, Math.ceil(atOnce / count));
  const size = {
    cpus: slots * need.cpus,
    memoryMib: slots * need.memoryMib + PILOT_OWN_MIB,
    gpus: slots * (need.gpus ?? 0),
  };
  return { size, timeLimitMs, count, partition };
}

/** Whether a pilot that asked Slurm for `size` can hold a run that needs this much. */
export function pilotHolds(size: Resources, need: Resources): boolean {
  return covers({ ...size, memoryMib: size.memoryMib - PILOT_OWN_MIB }, need);
}
