/**
 * Passes over the runs that `fit` would surely refuse, to no effect. It decides no start. A build
 * gives each target a job, and so a lane, of its own, and to fit them all would take most of a pass.
 */
import type { Resources } from "./attempt.js";
import { leastMibIn } from "./demand.js";
import type { Offer } from "./fit.js";
import type { Sieve } from "./heads.js";
import { laneKey } from "./lane-key.js";
import { lenderOf, type Occupancy } from "./occupancy.js";
import { leftToOverlapMib } from "./overlap.js";
import { covers, usable } from "./resources.js";
import type { Run } from "./run.js";
import { kindOf } from "./worker-kind.js";

/** The offer is read as it is at each call, since starts and reservations change it. */
export function sieveFor(offer: Offer): Sieve {
  const { state, worker, now } = offer;
  const { room } = worker;
  const { ownQueue } = kindOf(room);
  if (ownQueue) return ({ run }) => worker.running.size >= ownQueue.mostAttempts(run.spec.settings);
  const leastMib = leastMibIn(room);
  const whenIdle = usable(room);
  // Learned CPUs are cut to some worker's. Which has fewest is worth finding only among many lanes.
  let fewestCpus = 1;
  let asked = 0;
  const widest = new WeakMap<Occupancy, Resources>();

  return (gist) => {
    if (hasTies(gist.run, offer)) return false;
    if (room.pause) return true;
    if ((asked += 1) === state.workers.size) fewestCpus = fewestCpusOf(offer);
    const cpus = Math.max(gist.declared.cpus, Math.min(gist.cpus, fewestCpus));
    const need: Resources = { cpus, memoryMib: leastMib(gist), gpus: gist.declared.gpus };
    const { reservation, occupancy } = offer;
    // Until the worker is reserved, a run that only lacks free room may reserve it.
    if (reservation === null) return !covers(whenIdle, need);
    const endsBefore = now + gist.durationMs < (reservation.startsAt ?? -Infinity);
    const free = widest.get(occupancy) ?? freeWithOverlap(offer);
    widest.set(occupancy, free);
    return !covers(free, need) || (!endsBefore && !covers(reservation.spare, need));
  };
}

function freeWithOverlap({ worker, occupancy: { free }, now }: Offer): Resources {
  return { ...free, memoryMib: Math.max(free.memoryMib, leftToOverlapMib(worker, now)) };
}

/** It may borrow from a parent, or hold inodes that a refusal gives back. */
function hasTies(run: Run, { state, worker }: Offer): boolean {
  if (lenderOf(run, worker) !== undefined) return true;
  return run.spec.settings.scratch !== undefined && state.scratch.byLane.has(laneKey(run));
}

function fewestCpusOf({ state }: Offer): number {
  let fewest = Infinity;
  for (const { room } of state.workers.values()) fewest = Math.min(fewest, usable(room).cpus);
  return fewest;
}
