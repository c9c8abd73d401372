/** What is done to the machines. What befalls single messages and commits is the world's. */
import type { Machine } from "./machine.js";
import { LEASE_MS } from "./programs.js";
import type { World } from "./world.js";

const HOUR_MS = 3600 * 1000;
/** Longer than the lease of a pause. */
const LONG_OUTAGE_MS = 12_000;

export const FAULTS: Record<string, (world: World, machine: Machine) => void> = {
  "kill -9": (world, machine) => world.crash(machine),

  "power loss": (world, machine) => world.crash(machine, { powerLoss: true }),

  "server stop"(world) {
    const { server, clock } = world;
    if (server === null) return;
    clock.after(0, server.process, async () => {
      await server.term.end({ cancel: false });
      world.crash(world.head);
    });
  },

  pause(world, machine) {
    const forMs = world.random.between(1, 2 * LEASE_MS);
    if (machine.process !== null) machine.process.pausedUntil = world.clock.now + forMs;
    if (machine !== world.head) world.trouble([machine], forMs);
  },

  partition(world, machine) {
    const forMs = world.random.between(1, 2 * LEASE_MS);
    machine.cutOffUntil = world.clock.now + forMs;
    world.trouble([machine], forMs);
  },

  "clock jump"({ random }, machine) {
    machine.skewMs += random.pick([-1, 1]) * random.pick([500, 60_000, 24 * HOUR_MS]);
  },

  "full disk"(world) {
    const forMs = world.random.between(1, 2500);
    world.database.fullUntil = world.clock.now + forMs;
    world.trouble(world.remotes, forMs);
  },

  "dead keeper"({ random }, machine) {
    const claim = random.pick(machine.running);
    if (claim) machine.end(claim, { kind: "lost", message: "its keeper died" });
  },

  "memory shortage"({ random }, machine) {
    const claim = random.pick(machine.running);
    if (claim) machine.end(claim, { kind: "out_of_memory", cause: "shortage" });
  },

  "failing launches"({ random }, machine) {
    machine.faultyLaunches = random.pick([1, 2, 3, 4, Infinity]);
  },

  "outside use"({ random }, machine) {
    machine.outside = { cpus: random.between(0, 1), memoryMib: random.pick([0, 300, 800]) };
    machine.worker?.roomChanged();
  },
};

/** Plans some faults of some kinds, each at a time up to `untilMs` or just after a start. */
export function planFaults(world: World, untilMs: number) {
  const { clock, random } = world;
  for (const machine of world.machines.filter(() => random.chance(0.2))) {
    machine.places = { most: 2, by: "nofile", limit: 48 };
  }
  const kinds = ["kill -9", ...Object.keys(FAULTS).filter(() => random.chance(0.5))];
  for (let left = random.between(2, world.isBoundByMemory ? 4 : 12); left > 0; left--) {
    const kind = random.pick(kinds);
    const machine = random.pick(world.machines);
    const inflict = () => {
      if (world.calm) return;
      world.note(`${kind} (${machine.name})`);
      FAULTS[kind]!(world, machine);
    };
    // Short runs come in bursts, which a fault at a random time would mostly miss.
    if (random.chance(0.5)) clock.after(random.between(0, untilMs), null, inflict);
    else world.afterStarts.push({ starts: random.between(1, 40), inflict });
  }
}

/** Pauses are short and rare, so these faults wait for one. They may come after the storm. */
export function planFaultsInPauses(world: World) {
  for (let left = world.random.between(0, 2); left > 0; left--) {
    const leastDownMs = world.random.pick([0, 0, LONG_OUTAGE_MS]);
    world.afterPauses.push((machine) => {
      world.note(`kill -9 in a pause (${machine.name})`);
      world.crash(machine, { leastDownMs });
    });
  }
}

export function endFaults(world: World) {
  world.note("calm");
  world.calm = true;
  for (const machine of world.machines) {
    machine.faultyLaunches = 0;
    machine.outside = { cpus: 0, memoryMib: 0 };
    machine.worker?.roomChanged();
  }
}
