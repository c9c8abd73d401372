/** The one decision behind both dispatch and `snug why`: can this run start on this worker now? */
import type { Places, Resources, Room } from "./attempt.js";
import { capOf, placesUnder, type Cap } from "./cap.js";
import { demandOf, expectedMs } from "./demand.js";
import type { Sieve } from "./heads.js";
import { loadToStart, mayPause, type Load } from "./needs.js";
import {
  ancestorsOf,
  freeFor,
  freeGpuDevices,
  keeps,
  occupancyOf,
  type Occupancy,
} from "./occupancy.js";
import {
  firstRunsObstacle,
  leftToOverlapMib,
  overlapObstacle,
  type FirstRuns,
  type Overlap,
} from "./overlap.js";
import { trialInMs } from "./quarantine.js";
import { reserve, type Reservation } from "./reservation.js";
import { ceilingMib, covers, declaredNeed, least, minus, NONE, usable } from "./resources.js";
import type { Assignment, Run } from "./run.js";
import { scratchObstacle, type ScratchObstacle } from "./scratch-fit.js";
import { largestFor, type State } from "./state.js";
import { leavesAt, stayMs } from "./time-limit.js";
import { kindOf } from "./worker-kind.js";
import {
  isParent,
  largestAlone,
  takesWork,
  type OwnQueue,
  type Running,
  type WorkerState,
} from "./worker.js";

export type Obstacle =
  /** The worker is too small, however idle. */
  | { kind: "too_large"; need: Resources; capacity: Resources }
  /** It cannot fit beside the runs that wait for it. */
  | { kind: "ancestors"; needMib: number; ancestorsMib: number; ceilingMib: number }
  | {
      kind: "unavailable";
      away: boolean;
      quarantine: string | null;
      trialInMs: number | null;
      running: number;
    }
  /** The worker has no descriptors or processes for one more. */
  | ({ kind: "crowded"; running: number } & Places)
  | { kind: "in_flight"; limit: number }
  /** The worker will leave before the run would end. */
  | { kind: "leaving"; leftMs: number; needMs: number }
  | ({ kind: "job_cap" } & Cap)
  | { kind: "paused"; pause: NonNullable<Room["pause"]> }
  /** Only work outside snug can free enough. */
  | { kind: "outside_use"; need: Resources; usable: Resources; outside: Resources }
  /** Only a resume of these runs can free enough. */
  | { kind: "frozen_use"; need: Resources; usable: Resources; runs: number[] }
  | { kind: "no_room"; need: Resources; free: Resources; outside: Resources; overlap?: Overlap }
  | FirstRuns
  /** It would fit, but would delay the run that the worker is held for. */
  | { kind: "reserved"; need: Resources; forRun: number; itsNeed: Resources }
  | ScratchObstacle;

export type Fit = { kind: "now"; assignment: Assignment } | Obstacle;

/** A worker as one run of a scheduling pass finds it. */
export interface Offer {
  state: State;
  worker: WorkerState;
  occupancy: Occupancy;
  reservation: Reservation | null;
  now: number;
}

export function offerOf(state: State, worker: WorkerState, now: number): Offer {
  return { state, worker, occupancy: occupancyOf(worker), reservation: null, now };
}

/** The heads of a worker's lanes, in the order in which it is offered to them. */
export function headsFor(offer: Offer, sieve?: () => Sieve | null): Iterable<Run> {
  const { state, worker } = offer;
  const contends = (run: Run): boolean => {
    const verdict = fit(run, offer);
    return verdict.kind === "now" || (offer.reservation === null && mayHold(verdict));
  };
  return state.lanes.heads(state.queues.queuesOf(worker), sieve, contends);
}

export function fit(run: Run, offer: Offer): Fit {
  const { state, worker } = offer;
  const { room } = worker;
  const { ownQueue } = kindOf(room);
  if (ownQueue !== null) return fitInQueue(run, offer, ownQueue);
  const ancestors = ancestorsOf(run, worker);
  const ancestorsMib = keptMib(ancestors);
  const largest = largestFor(state, run) ?? largestAlone(worker);
  const { need, most, source, learnedRuns } = demandOf(run, room, largest, ancestorsMib);

  const bar =
    neverFits(need, room, ancestorsMib) ??
    absence(run, offer) ??
    leaving(run, offer) ??
    jobCap(state, run, ancestors) ??
    pause(room);
  if (bar !== null) return bar;
  const load = loadToStart(run, room, need.memoryMib);
  const free = freeNow(run, { ...need, memoryMib: load.needMib }, load, ancestors, offer);
  if ("kind" in free) return free;
  const unadmitted =
    firstRunsObstacle(run, worker, offer.now) ??
    crowding(worker, ancestors) ??
    scratchObstacle(state, run, worker, need);
  if (unadmitted !== null) return unadmitted;

  const grant = { ...least(free, most), gpus: need.gpus };
  // A run that counts for less than its grant still gets all of it.
  grant.memoryMib = Math.max(grant.memoryMib, need.memoryMib);
  // What other runs leave of a CPU is no use to a range.
  if (grant.cpus < most.cpus) grant.cpus = Math.max(need.cpus, Math.floor(grant.cpus));
  const gpuDevices = need.gpus ? freeGpuDevices(worker).slice(0, need.gpus) : [];
  const threads = spareThreads(run, Math.min(load.usualMib, grant.memoryMib), free, offer);
  const overlaps = ancestors.length === 0 && offer.occupancy.free.memoryMib < load.needMib;
  return {
    kind: "now",
    assignment: { worker: worker.name, grant, gpuDevices, source, learnedRuns, threads, overlaps },
  };
}

/**
 * The first run that lacks room which snug's own attempts will free reserves one worker. So does
 * one whose scratch has just been asked for, or others would take its turn during the answer.
 */
export function considerHolding(run: Run, obstacle: Obstacle, offer: Offer): void {
  if (!mayHold(obstacle) || offer.reservation !== null) return;
  if ((offer.state.holds.get(run.id) ?? offer.worker) !== offer.worker) return;
  offer.reservation = reserve(run, obstacle.need, offer.worker, offer.occupancy);
}

function mayHold(obstacle: Obstacle): obstacle is Obstacle & { kind: "no_room" | "scratch_asked" } {
  return obstacle.kind === "no_room" || obstacle.kind === "scratch_asked";
}

/** A batch of 2 runs with no CPUs declared, on 8 free CPUs, may use 4 threads each. */
function spareThreads(
  run: Run,
  eachMib: number,
  free: Resources,
  offer: Offer,
): number | undefined {
  if (run.batch === null || run.spec.settings.rules.cpus.max !== null) return undefined;
  const begun = [...offer.worker.running.values()].filter((one) => one.run.batch === run.batch);
  const cpus = begun.reduce((sum, { attempt }) => sum + attempt.grant.cpus, free.cpus);
  const beginning = Math.min(
    offer.state.lanes.countOfBatch(run),
    placesUnder(capOf(offer.state, run)),
    Math.floor(Math.max(free.memoryMib, leftToOverlapMib(offer.worker, offer.now)) / eachMib),
  );
  return Math.floor(cpus / (begun.length + Math.max(1, beginning)));
}

/** The worker's own scheduler finds the room, so the run need only be of a size that it can have. */
function fitInQueue(run: Run, offer: Offer, queue: OwnQueue): Fit {
  const { worker } = offer;
  const { settings } = run.spec;
  const request = queue.requestOf(run, worker.room);
  if (request === null) {
    return { kind: "too_large", need: declaredNeed(settings), capacity: worker.room.capacity };
  }
  const bar = absence(run, offer) ?? jobCap(offer.state, run, []);
  if (bar !== null) return bar;
  const limit = queue.mostAttempts(settings);
  if (worker.running.size >= limit) return { kind: "in_flight", limit };
  return { kind: "now", assignment: { ...request, worker: worker.name, gpuDevices: [] } };
}

/** The memory that the runs which wait for it do not lend; null if none waits. */
function keptMib(ancestors: Running[]): number | null {
  if (ancestors.length === 0) return null;
  return ancestors.reduce((sum, ancestor) => sum + keeps(ancestor).memoryMib, 0);
}

function neverFits(need: Resources, room: Room, ancestorsMib: number | null): Obstacle | null {
  if (!covers(room.capacity, need)) return { kind: "too_large", need, capacity: room.capacity };
  if (ancestorsMib === null || need.memoryMib + ancestorsMib <= ceilingMib(room)) return null;
  return { kind: "ancestors", needMib: need.memoryMib, ancestorsMib, ceilingMib: ceilingMib(room) };
}

/** What the run may take, if that covers its need. */
function freeNow(
  run: Run,
  need: Resources,
  load: Load,
  ancestors: Running[],
  offer: Offer,
): Resources | Obstacle {
  const { worker, occupancy, reservation, now } = offer;
  const { room } = worker;
  const { outside } = room;
  let free = freeFor(ancestors, occupancy);
  if (!covers(free, need)) {
    if (!covers(usable(room), need))
      return { kind: "outside_use", need, usable: usable(room), outside };
    const frozen = frozenUse(need, ancestors, offer);
    if (frozen !== null) return frozen;
    const overlapping = { ...free, memoryMib: need.memoryMib };
    const lack = { kind: "no_room", need, free, outside } as const;
    if (!covers(overlapping, need) || !holdsPausable(worker)) return lack;
    const overlap = overlapObstacle(run, load, offer, ancestors);
    if (overlap !== null) return { ...lack, overlap };
    free = overlapping;
  }
  if (reservation === null || ancestors.length > 0 || endsBefore(run, reservation, now))
    return free;
  const spare = least(free, reservation.spare);
  if (covers(spare, need)) return spare;
  return { kind: "reserved", need, forRun: reservation.run.id, itsNeed: reservation.need };
}

/** Such a run reserves nothing, or the worker would stand idle for as long as the pause lasts. */
function frozenUse(need: Resources, ancestors: Running[], offer: Offer): Obstacle | null {
  const { frozen, counted } = offer.occupancy;
  let left = usable(offer.worker.room);
  const runs: number[] = [];
  for (const [running, { id }] of frozen) {
    if (ancestors.includes(running)) continue;
    left = minus(left, least(left, counted.get(running) ?? NONE));
    runs.unshift(id);
  }
  return covers(left, need) ? null : { kind: "frozen_use", need, usable: left, runs };
}

/** Among attempts that count at their whole grant, nothing overlaps. */
function holdsPausable({ running, room }: WorkerState): boolean {
  return [...running.values()].some(({ run }) => mayPause(run, room));
}

function pause(room: Room): Obstacle | null {
  return room.pause && { kind: "paused", pause: room.pause };
}

function absence(run: Run, { worker, now }: Offer): Obstacle | null {
  if (takesWork(worker) && !worker.trial?.failedJobs.has(run.job.id)) return null;
  const { awaySince, draining, quarantine, running } = worker;
  return {
    kind: "unavailable",
    away: awaySince !== null,
    quarantine: draining ? null : quarantine,
    trialInMs: trialInMs(worker, now),
    running: running.size,
  };
}

function crowding(
  { room: { places }, running }: WorkerState,
  ancestors: Running[],
): Obstacle | null {
  if (places === undefined || running.size < places.most) return null;
  // Where every attempt waits for a child, no place will come free, so one child is let in.
  if (ancestors.length > 0 && [...running.values()].every(isParent)) return null;
  return { kind: "crowded", running: running.size, ...places };
}

function leaving(run: Run, { worker, now }: Offer): Obstacle | null {
  const leavingAt = leavesAt(worker.labels);
  if (leavingAt === null) return null;
  const leftMs = Math.max(0, leavingAt - now);
  const needMs = stayMs(run);
  return needMs < leftMs ? null : { kind: "leaving", leftMs, needMs };
}

function jobCap(state: State, run: Run, ancestors: Running[]): Obstacle | null {
  const cap = capOf(state, run, ancestors);
  return placesUnder(cap) > 0 ? null : { kind: "job_cap", ...cap };
}

function endsBefore(run: Run, { startsAt }: Reservation, now: number): boolean {
  const durationMs = expectedMs(run);
  return startsAt !== null && durationMs !== null && now + durationMs < startsAt;
}
