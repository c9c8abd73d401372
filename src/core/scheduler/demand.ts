/** Turns a run's request, and what its job has learned, into what it needs of one worker. */
import { recentPeaksBytes } from "../sizing/history.js";
import { CPU_PARTS, type Range } from "../sizing/request.js";
import { expectedRuntimeMs, sizeRun, type SizedRun } from "../sizing/size-run.js";
import { MIB } from "../units.js";
import type { Resources, Room } from "./attempt.js";
import { leastLoadMib } from "./needs.js";
import { ceilingMib, declaredNeed, usable } from "./resources.js";
import { factsOf } from "./run-facts.js";
import type { RequestSource, Run } from "./run.js";
import { mayGrow } from "./worker-kind.js";
import type { Largest } from "./worker.js";

export interface Demand {
  /** It starts when this much is free, and is granted up to `most`. */
  need: Resources;
  most: Resources;
  source: RequestSource;
  learnedRuns: number;
}

/**
 * Use outside snug moves all the time. A guess that is cut from the room settles for this part of
 * itself, or a few megabytes could keep it waiting for ever.
 */
const DRIFT = 0.9;

/** A child's default guess settles for this part, since its ancestors hold some of their share. */
const CHILD_PART = 0.25;

/** What sizing adds to the peak of a small job is below this. */
const PADDING_MIB = 128;
const SHARE_MARGIN = 1.25;

/**
 * `largest` bounds what is learned. `ancestorsMib` is the memory kept on this worker by the runs
 * that wait for this one; null if there are none.
 */
export function demandOf(
  run: Run,
  room: Room,
  largest: Largest,
  ancestorsMib: number | null,
): Demand {
  const { rules, strict, gpus } = run.spec.settings;
  const { history, running } = run.job;
  const roomiest = ancestorsMib === null ? largest.memory.room : room;
  const mostMib = Math.max(1, ceilingMib(roomiest) - (ancestorsMib ?? 0));
  const size = (cpusFrom: Room): SizedRun =>
    sizeRun(
      history,
      rules,
      factsOf(run),
      { cpus: usable(cpusFrom).cpus, memoryMib: mostMib },
      running,
    );
  let sized = size(largest.cpus.room);

  const cpuCap = cpuCapOf(run, room, largest);
  const shareMib = memoryShareMib(room, strict ? 1 : Math.min(1, cpuCap));

  let memory =
    sized.memoryMib ?? defaultMemory(room, shareMib, rules.memory.max, ancestorsMib !== null);
  if (cpuCap < 1 && isWellWithin(run, memory.min, shareMib))
    memory = { min: shareMib, max: shareMib };
  if (rules.memory.kind === "auto") {
    const guess = sized.memoryMib === null ? memory.max : memory.min;
    memory = { min: memory.min, max: strict ? (rules.memory.max ?? guess) : guess };
  }
  const wanted = Math.max(memory.min, run.floorMib);
  const declaredMin = declaredNeed(run.spec.settings).memoryMib;
  const needMib = Math.max(declaredMin, Math.min(wanted, reachableMib(roomiest)));

  // The CPUs and the memory must be had on one worker.
  if (needMib > reachableMib(largest.cpus.room)) sized = size(roomiest);
  const cpus = sized.cpus ?? { min: 1, max: rules.cpus.max ?? 1 };
  return {
    need: { cpus: Math.min(cpus.min, cpuCap), memoryMib: needMib, gpus },
    most: { cpus: Math.min(cpus.max, cpuCap), memoryMib: Math.max(memory.max, run.floorMib), gpus },
    source: sized.source,
    learnedRuns: sized.runs,
  };
}

/** What a run wants as far as that is the same on every worker. `demandOf` never needs less. */
export interface Want {
  /** This holds whatever the room. */
  declared: Resources;
  /** It needs these CPUs and this memory on any worker that has that much. */
  cpus: number;
  memoryMib: number;
  /** With nothing learned it gets the memory that goes with so many CPUs, up to `mostShareMib`. */
  shareCpus: number;
  mostShareMib: number;
}

export function wantOf(run: Run): Want {
  const { rules, strict, atOnce } = run.spec.settings;
  const unbounded = { cpus: Infinity, memoryMib: Infinity };
  const sized = sizeRun(run.job.history, rules, factsOf(run), unbounded);
  // Under `-j` the cap depends on the worker, and may be next to nothing.
  const cpuCap = rules.cpus.max ?? (atOnce === undefined ? Infinity : 0);
  const sizedMib = (sized.memoryMib?.min ?? 0) - (cpuCap < 1 ? PADDING_MIB : 0);
  const declared = declaredNeed(run.spec.settings);
  const cpus = Math.min(sized.cpus?.min ?? 1, cpuCap);
  return {
    declared: { ...declared, cpus: Math.min(declared.cpus, cpus) },
    cpus,
    memoryMib: leastLoadMib(run, Math.max(sizedMib, run.floorMib)),
    shareCpus: sized.memoryMib !== null ? 0 : strict ? 1 : Math.min(1, cpuCap),
    mostShareMib: rules.memory.max ?? Infinity,
  };
}

/** For one room: the least memory that a run with no ancestors there needs. */
export function leastMibIn(room: Room): (want: Want) => number {
  const reachMib = ceilingMib(room) * DRIFT;
  const { memoryMib } = usable(room);
  const part = drift(room);
  return (want) => {
    const shareMib = Math.floor((memoryMib * want.shareCpus) / room.capacity.cpus) * part;
    const wanted = Math.max(want.memoryMib, Math.min(shareMib, want.mostShareMib));
    return Math.max(want.declared.memoryMib, Math.min(wanted, reachMib));
  };
}

/** A grant of this much counts as the worker's ceiling. */
export function reachableMib(room: Room): number {
  return Math.ceil(ceilingMib(room) * drift(room));
}

/** How long a run should take: as its job's history says, and no longer than its timeout. */
export function likelyMs({ job, inputBytes, spec }: Run): number | null {
  const learned = expectedRuntimeMs(job.history, inputBytes);
  return learned === null ? null : Math.min(learned, spec.settings.timeoutMs ?? Infinity);
}

/** What dispatch counts on. With no history that is the timeout, which is no estimate to show. */
export function expectedMs(run: Run): number | null {
  return likelyMs(run) ?? run.spec.settings.timeoutMs;
}

/** The most CPUs for one run: what is declared, or else its part of them under `-j`. */
function cpuCapOf(run: Run, room: Room, { totalCpus }: Largest): number {
  const { rules, atOnce } = run.spec.settings;
  if (rules.cpus.max !== null || atOnce === undefined) return rules.cpus.max ?? Infinity;
  const slots = Math.ceil((atOnce * room.capacity.cpus) / totalCpus);
  const share = usable(room).cpus / slots;
  return share >= 1 ? Math.floor(share) : Math.max(1, Math.floor(share * CPU_PARTS)) / CPU_PARTS;
}

/** The part of the memory that goes with so many CPUs. */
function memoryShareMib(room: Room, cpus: number): number {
  return Math.max(1, Math.floor((usable(room).memoryMib * cpus) / room.capacity.cpus));
}

function defaultMemory(
  room: Room,
  shareMib: number,
  declaredMax: number | null,
  child: boolean,
): Range {
  const max = Math.min(shareMib, declaredMax ?? Infinity);
  const part = child ? CHILD_PART : drift(room);
  return { min: Math.min(max, Math.ceil(shareMib * part)), max };
}

/** Whether only padding puts a learned figure above the share. That must not keep out small runs. */
function isWellWithin(run: Run, learnedMib: number, shareMib: number): boolean {
  if (!mayGrow(run) || learnedMib <= shareMib || learnedMib > shareMib + PADDING_MIB) return false;
  const { history } = run.job;
  const peakMib = Math.max(...recentPeaksBytes(history)) / MIB;
  return history.raise === null && peakMib > 0 && peakMib * SHARE_MARGIN <= shareMib;
}

function drift(room: Room): number {
  return room.outside.memoryMib > 0 ? DRIFT : 1;
}
