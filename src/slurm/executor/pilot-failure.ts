/** Tells a pilot that was of no use from one that was not needed. The next would fare no better. */
import { amounts, describeObstacle } from "../../core/scheduler/describe.js";
import { fit, offerOf } from "../../core/scheduler/fit.js";
import { declaredNeed } from "../../core/scheduler/resources.js";
import type { Run } from "../../core/scheduler/run.js";
import type { State, WorkQueue } from "../../core/scheduler/state.js";
import { stayMs } from "../../core/scheduler/time-limit.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import { pilotHolds } from "./pilot-plan.js";
import type { Pilot } from "./pilot.js";

/** For a pilot that is leaving: what went wrong, to follow "a pilot". Null if nothing did. */
export function pilotFailure(
  state: State,
  pilot: Pilot,
  waiting: WorkQueue | undefined,
): string | null {
  const { record, job, gone } = pilot;
  // One that Slurm may never have had says nothing of the next.
  if (!pilot.hasJoined) return gone && job.stage !== "unsure" ? `never joined: ${gone}` : null;
  if (pilot.hasWorked || waiting === undefined) return null;

  const meantFor = [...state.lanes.heads([waiting])].find(
    (run) =>
      pilotHolds(record.job.size, declaredNeed(run.spec.settings)) && stayMs(run) < record.stayMs,
  );
  if (meantFor === undefined) return null;
  const worker = state.workers.get(record.name);
  const cause = gone ?? (worker ? obstacleOn(state, worker, meantFor) : "it left");
  return cause && `(Slurm job ${job.id}) joined but took no run: ${cause}`;
}

function obstacleOn(state: State, worker: WorkerState, run: Run): string | null {
  const { gpus } = run.spec.settings;
  if (gpus > (worker.room.capacity.gpus ?? 0)) {
    const need = amounts({ cpus: 0, memoryMib: 0, gpus });
    const seen = worker.room.capacity.gpus || "none";
    return `a run needs ${need}, and it found ${seen} with nvidia-smi`;
  }
  const obstacle = fit(run, offerOf(state, worker, Date.now()));
  return obstacle.kind === "now" ? null : describeObstacle(obstacle, worker.name);
}
