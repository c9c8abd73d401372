import { CPU_PARTS } from "../sizing/request.js";
import type { Resources } from "./attempt.js";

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

/** What a command is told and Slurm is asked, neither of which knows parts of a CPU. */
export function inWholeCpus(resources: Resources): Resources {
  return { ...resources, cpus: Math.ceil(resources.cpus) };
}

/** A lack of GPUs is no obstacle to a need of none. */
export function covers(have: Resources, need: Resources): boolean {
  const gpus = !need.gpus || (have.gpus ?? 0) >= need.gpus;
  return have.cpus >= need.cpus && have.memoryMib >= need.memoryMib && gpus;
}

function combine(a: Resources, b: Resources, by: (x: number, y: number) => number): Resources {
  return {
    // Sums of tenths would otherwise drift.
    cpus: Math.round(by(a.cpus, b.cpus) * CPU_PARTS) / CPU_PARTS,
    memoryMib: by(a.memoryMib, b.memoryMib),
    gpus: by(a.gpus ?? 0, b.gpus ?? 0),
  };
}
