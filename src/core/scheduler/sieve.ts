/**
 * Passes over the runs that `fit` would surely refuse, to no effect. It decides no start. A build
 * gives each target a job, and so a lane, of its own, and to fit them all would take most of a pass.
 */
import type { Resources } from "./attempt.js";
import { expectedMs, leastMibIn, wantOf, type Want } from "./demand.js";
import type { Offer } from "./fit.js";
import { laneKey } from "./lane-key.js";
import { lenderOf, usable } from "./occupancy.js";
import { covers } from "./resources.js";
import type { Run } from "./run.js";

/** The least that any of some runs wants. It holds until one of their jobs learns. */
export interface Gist extends Want {
  /** The same for runs that differ only in their memory and duration. */
  kind: string;
  /** One of the runs. */
  run: Run;
  durationMs: number;
}

/** Whether none of the runs that a gist stands for need be offered. */
export type Sieve = (gist: Gist) => boolean;

export function gistOf(run: Run): Gist {
  const { parent, scratch, slurm } = run.spec.settings;
  const want = wantOf(run);
  const { declared, cpus, shareCpus, mostShareMib } = want;
  const ties = [parent?.run, parent?.tied, slurm?.maxInFlight, scratch && run.id];
  const kind = [declared.cpus, declared.gpus, cpus, shareCpus, mostShareMib, ...ties].join();
  return { ...want, kind, run, durationMs: expectedMs(run) ?? Infinity };
}

/** One of each kind, which passes a sieve if any of that kind does. */
export function leastOf(gists: Gist[]): Gist[] {
  const byKind = new Map<string, Gist>();
  for (const gist of gists) {
    const least = byKind.get(gist.kind) ?? { ...gist, declared: { ...gist.declared } };
    least.declared.memoryMib = Math.min(least.declared.memoryMib, gist.declared.memoryMib);
    least.memoryMib = Math.min(least.memoryMib, gist.memoryMib);
    least.durationMs = Math.min(least.durationMs, gist.durationMs);
    byKind.set(gist.kind, least);
  }
  return [...byKind.values()];
}

/** The offer is read as it is at each call, since starts and reservations change it. */
export function sieveFor(offer: Offer): Sieve {
  const { state, worker, now } = offer;
  const { room } = worker;
  if (room.partition) {
    return ({ run }) => worker.running.size >= (run.spec.settings.slurm?.maxInFlight ?? 0);
  }
  const leastMib = leastMibIn(room);
  const whenIdle = usable(room);
  // Learned CPUs are cut to some worker's. Which has fewest is worth finding only among many lanes.
  let fewestCpus = 1;
  let asked = 0;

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
    return !covers(occupancy.free, need) || (!endsBefore && !covers(reservation.spare, need));
  };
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
