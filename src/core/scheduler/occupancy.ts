/**
 * What a worker's attempts count for, and what that leaves. An attempt that waits for a child lends
 * it its room: a parent granted 4 CPUs and its child granted 3 count for 4 together, not 7.
 */
import type { Resources } from "./attempt.js";
import { needMibOf } from "./needs.js";
import { minus, most, NONE, plus, usable } from "./resources.js";
import type { Run } from "./run.js";
import { kindOf, mayGrow } from "./worker-kind.js";
import { isFrozen, type Running, type WorkerState } from "./worker.js";

export interface Occupancy {
  free: Resources;
  /** How far the needs together pass the room, where their peaks are not expected at once. */
  overMib: number;
  /** What each attempt counts for, with the children that it lends to. Those are not listed. */
  counted: Map<Running, Resources>;
  /** What the children of each lending attempt count for. */
  lent: Map<Running, Resources>;
  /** Those of the counted that cannot end until a frozen run is resumed, each with that run. */
  frozen: Map<Running, Run>;
}

/** The attempt on this worker that waits for a run, and so lends it its room. */
export function lenderOf(run: Run, worker: WorkerState): Running | undefined {
  const { parent } = run.spec.settings;
  if (parent === null || kindOf(worker.room).ownQueue) return undefined;
  const running = worker.running.get(parent.run);
  return running && (parent.tied || running.waits > 0) ? running : undefined;
}

/** A run's lender, that one's lender, and so on. */
export function ancestorsOf(run: Run, worker: WorkerState): Running[] {
  const ancestors: Running[] = [];
  for (let next = lenderOf(run, worker); next; next = lenderOf(next.run, worker)) {
    ancestors.push(next);
  }
  return ancestors;
}

export function occupancyOf(worker: WorkerState): Occupancy {
  const occupancy: Occupancy = {
    free: usable(worker.room),
    overMib: 0,
    counted: new Map(),
    lent: new Map(),
    frozen: new Map(),
  };
  if (kindOf(worker.room).ownQueue) return occupancy;
  // Newest first, so that each child is summed before its parent.
  for (const running of [...worker.running.values()].sort((a, b) => b.run.id - a.run.id)) {
    const lent = occupancy.lent.get(running) ?? NONE;
    const counted = most(countsAlone(running), plus(keeps(running), lent));
    const lender = lenderOf(running.run, worker);
    if (isFrozen(running))
      occupancy.frozen.set(ancestorsOf(running.run, worker).at(-1) ?? running, running.run);
    if (lender) {
      occupancy.lent.set(lender, plus(occupancy.lent.get(lender) ?? NONE, counted));
    } else {
      occupancy.counted.set(running, counted);
      occupancy.free = minus(occupancy.free, counted);
    }
  }
  occupancy.overMib = Math.max(0, -occupancy.free.memoryMib);
  occupancy.free = most(occupancy.free, NONE);
  return occupancy;
}

/** What is free for a run, with all that its ancestors can still lend. */
export function freeFor(ancestors: Running[], occupancy: Occupancy): Resources {
  let free = withDebt(occupancy);
  for (const ancestor of ancestors) {
    const taken = plus(keeps(ancestor), occupancy.lent.get(ancestor) ?? NONE);
    free = plus(free, most(NONE, minus(countsAlone(ancestor), taken)));
  }
  return most(free, NONE);
}

/** What is free, with negative memory where the needs pass the room. */
export function withDebt({ free, overMib }: Occupancy): Resources {
  return { ...free, memoryMib: free.memoryMib - overMib };
}

/** What an attempt does not lend: its GPUs, and a declared memory grant or its use of a guessed one. */
export function keeps(running: Running): Resources {
  const guessed = mayGrow(running.run);
  const { memoryMib, gpus } = countsAlone(running);
  return { cpus: 0, memoryMib: guessed ? running.usedMib : memoryMib, gpus };
}

/** A frozen attempt gives up its CPUs, and nothing else. */
function countsAlone(running: Running): Resources {
  const { grant } = running.attempt;
  return { ...grant, cpus: isFrozen(running) ? 0 : grant.cpus, memoryMib: needMibOf(running) };
}

/** The GPUs that neither an attempt nor outside work holds. */
export function freeGpuDevices(worker: WorkerState): string[] {
  const { all = [], busy = [] } = worker.room.gpuDevices ?? {};
  const granted = [...worker.running.values()].flatMap(({ attempt }) => attempt.gpuDevices);
  return all.filter((device) => !busy.includes(device) && !granted.includes(device));
}
