/** Workers whose driver has not answered yet, and which may turn out to have the GPUs for a run. */
import type { Labels } from "../queues/labels.js";
import { lacking } from "../queues/match.js";
import { declaredNeed } from "./largest.js";
import { covers } from "./resources.js";
import type { Settings } from "./settings.js";
import type { State, WorkerState } from "./state.js";

/** One that lacks nothing else that the run needs. */
export function seekerOfGpus(
  state: State,
  settings: Settings,
  labels: Labels,
): WorkerState | undefined {
  const need = { ...declaredNeed(settings), gpus: 0 };
  return [...state.workers.values()].find((worker) => {
    if (worker.room.gpuDevices?.all.length !== 0) return false;
    const lacks = lacking(worker.labels, labels);
    const wantsGpus = settings.gpus > 0 || lacks.length > 0;
    const lacksOnlyGpus = lacks.every((label) => label.startsWith("gpu="));
    return wantsGpus && lacksOnlyGpus && covers(worker.room.capacity, need);
  });
}
