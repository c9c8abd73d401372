/** What `why` says of a run that is paused, by hand or for room. */
import type { WhyView } from "../../api/views.js";
import { presentCause, runsText } from "../../core/pause-text.js";
import { countsAgainst, type Cap } from "../../core/scheduler/cap.js";
import { needMibOf } from "../../core/scheduler/needs.js";
import { usable } from "../../core/scheduler/resources.js";
import type { Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import {
  isFrozen,
  isPausedForRoom,
  pausesAt,
  type Running,
  type WorkerState,
} from "../../core/scheduler/worker.js";
import { formatDuration, formatMib } from "../../core/units.js";
import { pausesView, usedMibOf } from "../views.js";

type Pause = NonNullable<WhyView["pause"]>;

export function heldText(run: Run): string {
  return `it is held; ${remedyFor(run)} lets it start${forBatch(run)}`;
}

/** Frozen runs count against a cap, or a resume would exceed it. */
export function frozenInCap({ running }: State, run: Run, cap: Cap): string[] {
  const frozen = [...running.values()].filter(
    (one) => countsAgainst(cap, run, one.run) && isFrozen(one),
  );
  if (frozen.length === 0) return [];
  const runs = runsText(frozen.map((one) => one.run.id));
  return [`that counts ${runs}, paused by hand until \`snug resume\``];
}

/** The pause that a running run is in, and its cause in words. A freeze may have yet to begin. */
export function pauseNow(state: State, id: number): { pause: Pause | null; text: string } | null {
  const running = state.running.get(id);
  if (running?.run.stage.kind !== "running") return null;
  const pauses = pausesAt(running, Date.now());
  const pause = pauses?.isPaused ? pausesView(pauses).latest.at(-1) : undefined;
  if (isFrozen(running)) {
    const own = pause?.by_hand ? pause : null;
    return { pause: own, text: frozenText(running, own) };
  }
  return pause && isPausedForRoom(running) ? { pause, text: roomText(running, pause) } : null;
}

function frozenText({ run, worker, usedMib }: Running, pause: Pause | null): string {
  const state = pause
    ? `paused by hand for ${formatDuration(pause.duration_ms)}, keeping ${formatMib(usedMib)} on ${worker.name}`
    : `paused by hand, which ${worker.name} has yet to confirm`;
  return `${state}; ${remedyFor(run)} lets it go on${forBatch(run)}`;
}

function remedyFor({ id, spec }: Run): string {
  const resume = `\`snug resume ${id}\``;
  return spec.settings.held === "client"
    ? `its client is stopped, and \`fg\` or ${resume}`
    : resume;
}

function forBatch({ batch }: Run): string {
  return batch === null ? "" : `, and \`snug resume b${batch.id}\` its whole batch`;
}

function roomText({ worker }: Running, pause: Pause): string {
  const when = `for ${formatDuration(pause.duration_ms)} at ${formatMib(pause.used_memory_mib)}`;
  const served = worker.running.get(pause.for_run ?? 0);
  const share = served
    ? `; run ${served.run.id} holds ${formatMib(served.usedMib)} and needs ${formatMib(needMibOf(served))}`
    : "";
  return [
    `paused ${when}, ${presentCause(pause)}`,
    `${worker.name} has ${formatMib(usable(worker.room).memoryMib)}, and ${formatMib(usedMibOf(worker))} is in use${share}`,
    ...frozenShare(worker),
    "a run with --no-pause is never paused",
  ].join("; ");
}

function frozenShare(worker: WorkerState): string[] {
  const frozen = [...worker.running.values()].filter(isFrozen);
  if (frozen.length === 0) return [];
  const usedMib = frozen.reduce((sum, running) => sum + running.usedMib, 0);
  return [
    `${formatMib(usedMib)} is kept by ${runsText(frozen.map(({ run }) => run.id))}, paused by hand`,
  ];
}
