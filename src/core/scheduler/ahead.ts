/** Which of the waiting runs will start before a given one. Turns make that an estimate. */
import { capOf, countsAgainst, placesUnder } from "./cap.js";
import { likelyMs } from "./demand.js";
import { firstIndex } from "./heads.js";
import { queueIdOf } from "./lane-key.js";
import { sizeOf, type Lane } from "./lanes.js";
import { compareRanks, inOneParty } from "./order.js";
import { labelsOf, type Run } from "./run.js";
import type { State } from "./state.js";

/** Some runs of one lane. */
export interface Stretch {
  /** The first of them, which stands for the rest. */
  run: Run;
  count: number;
}

export interface Ahead {
  stretches: Stretch[];
  count: number;
  /** None of them is ahead only for the sake of turns. */
  isExact: boolean;
}

export type Rival = Stretch & { lane: Lane };

/** The lanes that compete with a run for its workers or under its cap, and rank no lower. */
export function rivalsOf(state: State, run: Run): Rival[] {
  const queueIds = new Set([queueIdOf(run)]);
  for (const worker of state.queues.workersWith(labelsOf(run))) {
    for (const { id } of state.queues.queuesOf(worker)) queueIds.add(id);
  }
  const mayDelay = mayWaitFor(state, run);
  const rivals: Rival[] = [];
  for (const id of queueIds) {
    for (const lane of state.lanes.inQueue(id)) {
      const [head] = lane.window;
      if (head === undefined || compareRanks(head, run) > 0) continue;
      if (!mayDelay(head) || !mayWaitFor(state, head)(run)) continue;
      const count = goesByAge(head, run) ? olderInWindow(lane, run) : sizeOf(lane);
      if (count > 0) rivals.push({ run: head, count, lane });
    }
  }
  return rivals;
}

/** Whether some of the lane's runs that are only in the store may be ahead, and so must be added. */
export function lacksStored({ run: head, lane }: Rival, run: Run): boolean {
  return goesByAge(head, run) && lane.horizon !== null && lane.horizon < run.id;
}

export function aheadOf(state: State, run: Run, rivals: Stretch[]): Ahead {
  const sure: Stretch[] = [];
  const parties = new Map<number | undefined, Stretch[]>();
  for (const rival of rivals) {
    const party = rival.run.batch?.id;
    if (compareRanks(rival.run, run) < 0 || inOneParty(rival.run, run)) sure.push(rival);
    else if (parties.get(party)?.push(rival) === undefined) parties.set(party, [rival]);
  }
  const own = countOf(sure.filter((stretch) => goesByAge(stretch.run, run)));
  const sharesRoom = state.running.size > parties.size;
  const inTurn = [...parties.values()].flatMap((party): Stretch[] => {
    const first = party.reduce((a, b) => (a.run.id < b.run.id ? a : b)).run;
    const all = countOf(party);
    const share = Math.min(1, turnsBefore(state, run, own, first, sharesRoom) / all);
    return share > 0 ? party.map((one) => ({ run: one.run, count: one.count * share })) : [];
  });
  const stretches = [...sure, ...inTurn];
  return { stretches, count: Math.round(countOf(stretches)), isExact: inTurn.length === 0 };
}

/** What is ahead of the last ready run of a batch, which may be only in the store. */
export function aheadOfLast(state: State, next: Run): Ahead {
  const last = { ...next, id: Infinity };
  const rivals = rivalsOf(state, last);
  for (const rival of rivals) rival.count = sizeOf(rival.lane) - Number(rival.run === next);
  return aheadOf(state, last, rivals);
}

/** A run at its cap waits only for those that count against the cap. */
export function mayWaitFor(state: State, run: Run): (other: Run) => boolean {
  const cap = capOf(state, run);
  return (other) => placesUnder(cap) > 0 || countsAgainst(cap, run, other);
}

export function countOf(stretches: Stretch[]): number {
  return stretches.reduce((sum, { count }) => sum + count, 0);
}

/**
 * How many runs another party starts while `own` runs of this one's do. The party with fewer running
 * first catches up. Then, if there is room for all to run at once, each gets the same time, and
 * otherwise the same number of starts.
 */
function turnsBefore(state: State, run: Run, own: number, other: Run, sharesRoom: boolean): number {
  const { turns } = state.lanes;
  const lead = (turns.placeOf(other).running - turns.placeOf(run).running) / 2;
  const [ownMs, otherMs] = [likelyMs(run), likelyMs(other)];
  const pace = sharesRoom && ownMs && otherMs ? ownMs / otherMs : 1;
  const first = turns.compare(other, run) < 0 ? Math.max(1, Math.ceil(-lead)) : 0;
  return first + Math.round(Math.max(0, own - Math.max(0, Math.floor(lead))) * pace);
}

function goesByAge(a: Run, b: Run): boolean {
  return inOneParty(a, b) && compareRanks(a, b) === 0;
}

function olderInWindow({ window }: Lane, run: Run): number {
  return firstIndex(window, ({ id }) => id >= run.id);
}
