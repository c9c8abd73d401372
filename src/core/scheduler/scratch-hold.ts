/**
 * A run that waits for other runs' scratch to go holds those domains against the runs behind it.
 * Otherwise a stream of small ones would take each inode as it came free.
 */
import type { AwaitedDomain } from "../inodes/scratch.js";
import { laneKey } from "./lane-key.js";
import { compareRuns } from "./heads.js";
import type { Run } from "./run.js";
import type { Ask } from "./scratch.js";
import type { State, WorkerState } from "./state.js";

export interface InodeHold {
  domain: string;
  forRun: number;
  itsFootprintInodes: number;
}

/** Null if no run ahead of this one holds a domain that it might use on this worker. */
export function heldAgainst(state: State, run: Run, worker: WorkerState): InodeHold | null {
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

/** An ask is about to change or go, so the runs that it held back are offered again. */
export function reviewHold(state: State, ask: Ask): void {
  if (awaitedBy(ask).length > 0) state.wakeups.needsChanged();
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
      if (compareRuns(ask.run, run) < 0 && state.lanes.find(ask.run.id)) yield [worker, ask];
    }
  }
}

function awaitedBy({ answer }: Ask): AwaitedDomain[] {
  return (answer?.kind === "refused" && answer.awaited) || [];
}

/** A worker's own domains are not known here, so any may be among them. */
function mayUse(run: Run, worker: WorkerState, domain: string): boolean {
  const given = worker.embedded ? run.spec.settings.scratch?.domains : null;
  return given?.some(({ name }) => name === domain) ?? true;
}
