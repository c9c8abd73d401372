import { labelTexts, valuesOf, type Labels } from "../queues/labels.js";
import { lacking } from "../queues/match.js";
import type { Awaited } from "./conditions.js";
import { considerHolding, fit, headsFor, offerOf, type Obstacle } from "./fit.js";
import { byExpectedEnd } from "./reservation.js";
import { labelsOf, type Run } from "./run.js";
import type { State } from "./state.js";
import { unpausedMs, type Running, type WorkerState } from "./worker.js";

/** No known worker has a run's labels. */
export interface NoWorker {
  kind: "no_worker";
  workers: number;
  /** Each required label that rules workers out, and how many it rules out. */
  ruledOut: { label: string; workers: number }[];
  /** The worker that the run names, else the one that lacks the fewest. */
  nearest: { worker: string; lacks: string[] } | null;
}

/** How things stand on the worker that comes closest to taking a run. */
type OnWorker = (Obstacle | { kind: "turn" }) & {
  worker: string;
  /** The worker is reserved for this run. */
  held: boolean;
  nextToEnd: NextToEnd | null;
};

export interface NextToEnd {
  run: number;
  inMs: number | null;
  /** That is when its `--timeout` ends it, and no earlier end is known. */
  isTimeout: boolean;
}

/** Why a run waits. `turn` means that it fits, and the runs ahead of it are being started first. */
export type Reason =
  /** The first few of the runs that it still waits for. */
  { kind: "dependencies"; runs: Awaited[]; total: number } | NoWorker | OnWorker;

const CLOSEST_FIRST: OnWorker["kind"][] = [
  "turn",
  "scratch_asked",
  "first_runs",
  "job_cap",
  "in_flight",
  "crowded",
  "no_inodes",
  "inodes_held",
  "no_room",
  "reserved",
  "paused",
  "frozen_use",
  "outside_use",
  "leaving",
  "unavailable",
  "ancestors",
  "too_many_inodes",
  "too_large",
];

/** Why a ready run has not started. It takes dispatch's own steps, and changes nothing. */
export function explain(state: State, run: Run, now: number): Reason {
  const rank = (reason: OnWorker): number => CLOSEST_FIRST.indexOf(reason.kind);
  const sizeOf = (reason: OnWorker): number =>
    reason.kind === "too_large" ? reason.capacity.memoryMib : 0;
  const workers = [...state.queues.workersWith(labelsOf(run))];
  const [closest] = workers
    .map((worker) => explainOn(state, worker, run, now))
    .sort((a, b) => rank(a) - rank(b) || Number(b.held) - Number(a.held) || sizeOf(b) - sizeOf(a));
  return closest ?? explainNoWorker(state, labelsOf(run));
}

export function explainNoWorker(state: State, labels: Labels): NoWorker {
  const counts = new Map(labelTexts(labels).map((label) => [label, 0]));
  let nearest: NoWorker["nearest"] = null;
  for (const worker of state.workers.values()) {
    const lacks = lacking(worker.labels, labels);
    for (const label of lacks) counts.set(label, (counts.get(label) ?? 0) + 1);
    if (nearest === null || lacks.length < nearest.lacks.length)
      nearest = { worker: worker.name, lacks };
  }
  const named = state.workers.get(valuesOf(labels, "id")[0] ?? "");
  if (named !== undefined) nearest = { worker: named.name, lacks: lacking(named.labels, labels) };
  const ruledOut = [...counts].map(([label, workers]) => ({ label, workers }));
  return {
    kind: "no_worker",
    workers: state.workers.size,
    ruledOut: ruledOut.filter(({ workers }) => workers > 0).sort((a, b) => b.workers - a.workers),
    nearest,
  };
}

function explainOn(state: State, worker: WorkerState, run: Run, now: number): OnWorker {
  const offer = offerOf(state, worker, now);
  const ownHead = state.lanes.laneOf(run)?.window[0];
  let isBeforeOwn = ownHead !== undefined;
  for (const ahead of headsFor(offer)) {
    isBeforeOwn &&= ahead !== ownHead;
    if (offer.reservation !== null) break;
    if (!isBeforeOwn && state.lanes.turns.compare(ahead, run) >= 0) break;
    const verdict = fit(ahead, offer);
    if (verdict.kind !== "now") considerHolding(ahead, verdict, offer);
  }

  const verdict = fit(run, offer);
  if (verdict.kind !== "now") considerHolding(run, verdict, offer);
  const next = byExpectedEnd(offer.occupancy)[0]?.[0];
  return {
    ...(verdict.kind === "now" ? { kind: "turn" } : verdict),
    worker: worker.name,
    held: offer.reservation?.run.id === run.id,
    nextToEnd: next ? expectedEnd(next, now) : null,
  };
}

function expectedEnd(running: Running, now: number): NextToEnd {
  const { run, expectedEndAt: endsAt } = running;
  if (endsAt === null || endsAt <= now) return { run: run.id, inMs: null, isTimeout: false };
  const isTimeout = Math.round(unpausedMs(running, endsAt)) === run.spec.settings.timeoutMs;
  return { run: run.id, inMs: Math.round(endsAt - now), isTimeout };
}
