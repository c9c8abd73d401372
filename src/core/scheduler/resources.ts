import { CPU_PARTS } from "../sizing/request.js";
import { leastMemoryMib } from "../sizing/size-run.js";
import type { Resources, Room } from "./attempt.js";
import type { Settings } from "./settings.js";

export const NONE: Resources = { cpus: 0, memoryMib: 0, gpus: 0 };

export function plus(a: Resources, b: Resources): Resources {
  return combine(a, b, (x, y) => x + y);
}

/** May be negative. */
export function minus(a: Resources, b: Resources): Resources {
  return combine(a, b, (x, y) => x - y);
}

export function least(a: Resources, b: Resources): Resources {
  return combine(a, b, Math.min);
}

export function most(a: Resources, b: Resources): Resources {
  return combine(a, b, Math.max);
}

/** What a command is told, since it knows no parts of a CPU. */
export function inWholeCpus(resources: Resources): Resources {
  return { ...resources, cpus: Math.ceil(resources.cpus) };
}

/** A lack of GPUs is no obstacle to a need of none. */
export function covers(have: Resources, need: Resources): boolean {
  const gpus = !need.gpus || (have.gpus ?? 0) >= need.gpus;
  return have.cpus >= need.cpus && have.memoryMib >= need.memoryMib && gpus;
}

/** What a run must have whatever is learned. */
export function declaredNeed({ rules, gpus }: Pick<Settings, "rules" | "gpus">): Resources {
  const { cpus } = rules;
  return {
    cpus: cpus.kind === "range" ? cpus.min : Math.min(1, cpus.max ?? 1),
    memoryMib: leastMemoryMib(rules),
    gpus,
  };
}

/** What snug may use of a worker now. */
export function usable(room: Room): Resources {
  const left = most(NONE, minus(room.capacity, room.outside));
  return { ...left, cpus: Math.max(1, Math.floor(left.cpus)) };
}

/** The most memory that waiting can get a run on this worker. */
export function ceilingMib(room: Room): number {
  return Math.max(1, room.capacity.memoryMib - room.usualOutsideMemoryMib);
}

function combine(a: Resources, b: Resources, by: (x: number, y: number) => number): Resources {
  return {
    // Sums of tenths would otherwise drift.
    cpus: Math.round(by(a.cpus, b.cpus) * CPU_PARTS) / CPU_PARTS,
    memoryMib: by(a.memoryMib, b.memoryMib),
    gpus: by(a.gpus ?? 0, b.gpus ?? 0),
  };
}
