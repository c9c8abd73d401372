/** What a run's scratch adds to its fit on a worker. */
import type { DomainRefusal } from "../inodes/scratch.js";
import type { Resources } from "./attempt.js";
import { laneKey } from "./lane-key.js";
import type { Run } from "./run.js";
import { awaitedBy, currentAsk, needOf } from "./scratch.js";
import type { Ask, State } from "./state.js";
import type { WorkerState } from "./worker.js";

export type ScratchObstacle =
  /** The worker has yet to answer. `need` is kept free for the run meanwhile. */
  | { kind: "scratch_asked"; need: Resources; footprintInodes: number }
  | { kind: "no_inodes"; footprintInodes: number; domains: DomainRefusal[] }
  | ({ kind: "inodes_held"; footprintInodes: number } & InodeHold)
  | { kind: "too_many_inodes"; message: string };

interface InodeHold {
  domain: string;
  forRun: number;
  itsFootprintInodes: number;
}

/** Null if the run wants no scratch, or the worker holds a ticket for it. */
export function scratchObstacle(
  state: State,
  run: Run,
  worker: WorkerState,
  need: Resources,
): ScratchObstacle | null {
  if (run.spec.settings.scratch === undefined) return null;
  const footprintInodes = needOf(run).wantInodes;
  const held = heldAgainst(state, run, worker);
  if (held !== null) return { kind: "inodes_held", footprintInodes, ...held };
  const answer = currentAsk(state, run, worker)?.answer ?? null;
  if (answer === null) return { kind: "scratch_asked", need, footprintInodes };
  if (answer.kind === "admitted") return null;
  if (answer.kind === "never") return { kind: "too_many_inodes", message: answer.message };
  return { kind: "no_inodes", footprintInodes, domains: answer.refusals };
}

/**
 * A run that waits for other runs' scratch to go holds those domains against the runs behind it.
 * Otherwise a stream of small ones would take each inode as it came free. Null if no run ahead of
 * this one holds a domain that it might use on this worker.
 */
function heldAgainst(state: State, run: Run, worker: WorkerState): InodeHold | null {
  // The scratch that is awaited may be that of a run which waits for this one.
  if (isWaitedFor(state, run)) return null;
  for (const [asked, ask] of asksAheadOf(state, run)) {
    const held = awaitedBy(ask).find(
      ({ name, scope }) => (asked === worker || scope === "shared") && mayUse(run, worker, name),
    );
    if (held === undefined) continue;
    return { domain: held.name, forRun: ask.run.id, itsFootprintInodes: ask.wantInodes };
  }
  return null;
}

/** Its parent may be on any worker. */
function isWaitedFor(state: State, run: Run): boolean {
  const { parent } = run.spec.settings;
  return parent !== null && (parent.tied || (state.running.get(parent.run)?.waits ?? 0) > 0);
}

function* asksAheadOf(state: State, run: Run): Generator<[WorkerState, Ask]> {
  const ownLane = laneKey(run);
  for (const [lane, asks] of state.scratch.byLane) {
    if (lane === ownLane) continue;
    for (const [worker, ask] of asks) {
      if (state.lanes.turns.compare(ask.run, run) < 0 && state.lanes.find(ask.run.id))
        yield [worker, ask];
    }
  }
}

/** A worker's own domains are not known here, so any may be among them. */
function mayUse(run: Run, worker: WorkerState, domain: string): boolean {
  const given = worker.embedded ? run.spec.settings.scratch?.domains : null;
  return given?.some(({ name }) => name === domain) ?? true;
}
