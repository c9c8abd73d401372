import { leastMemoryMib } from "../sizing/size-run.js";
import type { Resources } from "./attempt.js";
import { queueIdOf } from "./lane-key.js";
import { ceilingMib } from "./occupancy.js";
import { covers } from "./resources.js";
import { labelsOf, type Run } from "./run.js";
import type { Settings } from "./settings.js";
import type { State, WorkerState } from "./state.js";

/** Of the workers that could take a run, the one with most memory and the one with most CPUs. */
export interface Largest {
  memory: WorkerState;
  cpus: WorkerState;
  /** Those of all such workers together. */
  totalCpus: number;
}

const REMEMBERED = 100_000;

/** What a run must have whatever is learned. */
export function declaredNeed({ rules, gpus }: Pick<Settings, "rules" | "gpus">): Resources {
  const { cpus } = rules;
  return {
    cpus: cpus.kind === "range" ? cpus.min : Math.min(1, cpus.max ?? 1),
    memoryMib: leastMemoryMib(rules),
    gpus,
  };
}

/** Null if no worker could take it. Workers that are away count only if there are no others. */
export function largestFor(state: State, run: Run): Largest | null {
  const need = declaredNeed(run.spec.settings);
  const key = `${queueIdOf(run)},${need.cpus},${need.memoryMib},${need.gpus}`;
  let largest = state.largest.get(key);
  if (largest === undefined) {
    const workers = [...state.queues.workersWith(labelsOf(run))];
    const able = workers.filter((worker) => covers(worker.room.capacity, need));
    largest = largestOf(able.filter((worker) => worker.awaySince === null)) ?? largestOf(able);
    if (state.largest.size >= REMEMBERED) state.largest.clear();
    state.largest.set(key, largest);
  }
  return largest;
}

export function largestAlone(worker: WorkerState): Largest {
  return { memory: worker, cpus: worker, totalCpus: worker.room.capacity.cpus };
}

export function largestOf(workers: WorkerState[]): Largest | null {
  const [first] = workers;
  if (first === undefined) return null;
  const largest = { ...largestAlone(first), totalCpus: 0 };
  for (const worker of workers) {
    largest.totalCpus += worker.room.capacity.cpus;
    if (ceilingMib(worker.room) > ceilingMib(largest.memory.room)) largest.memory = worker;
    if (worker.room.capacity.cpus > largest.cpus.room.capacity.cpus) largest.cpus = worker;
  }
  return largest;
}
