/** Where a submission's runs may go, and the refusal of those that could go nowhere. */
import type { RunOptions, Submission } from "../../api/submission.js";
import { replaceLabels, requiredLabels } from "../../core/queues/labels.js";
import type { Resources } from "../../core/scheduler/attempt.js";
import { firstChoice } from "../../core/scheduler/deadlines.js";
import { amounts, describeNoWorker, describeObstacle } from "../../core/scheduler/describe.js";
import { explainNoWorker } from "../../core/scheduler/explain.js";
import { declaredNeed } from "../../core/scheduler/resources.js";
import type { Settings } from "../../core/scheduler/settings.js";
import type { State } from "../../core/scheduler/state.js";
import { kindFor } from "../../core/scheduler/worker-kind.js";
import { largestOf, type Largest, type WorkerState } from "../../core/scheduler/worker.js";
import type { Context } from "../context.js";
import { blamed, Refusal } from "../refusal.js";

/** Each fallback changes the labels of the choice before it, after a further wait. */
export function choicesOf({ on = [], fallback = [] }: RunOptions): Settings["choices"] {
  let latest = { labels: blamed("on", () => requiredLabels(on)), afterMs: 0 };
  const choices: Settings["choices"] = [latest];
  for (const step of fallback) {
    const labels = blamed("fallback", () => replaceLabels(latest.labels, step.on));
    latest = { labels, afterMs: latest.afterMs + step.after_ms };
    choices.push(latest);
  }
  return choices;
}

/** A run whose input a client relays can go only to the worker that shares the client's machine. */
export function besideItsClient(submission: Submission, local: Context["local"]): Submission {
  const { relay, options = {} } = submission;
  if (relay === undefined) return submission;
  const refusal = (cause: string): Refusal =>
    new Refusal("refused", `${relay.terminal ? "--tty" : "relayed input"} needs ${cause}`);
  if (local === null) throw refusal("the server's own worker, and this server has none");
  if (local.runner.launcher !== "keeper") throw refusal("the C keeper; see snug doctor");
  if (options.executor === "slurm") throw refusal("a local run; give --executor local");
  const own = `id=${local.name}`;
  const on = (options.on ?? []).filter((label) => label !== own);
  if (options.fallback?.length || on.some((label) => /^\s*id\s*=/i.test(label))) {
    throw refusal("a local run; leave out --on and --fallback");
  }
  return { ...submission, options: { ...options, on: [...on, own] } };
}

/** The choice that the runs begin with. It refuses if no known worker could ever take them. */
export function placeOrRefuse(state: State, settings: Settings, waitForWorker: boolean): number {
  const choice = firstChoice(state, settings);
  if (choice !== null) return kindFor(settings).startingChoice(settings, choice);
  if (waitForWorker) return 0;
  const remedy = "--wait-for-worker queues it all the same";
  throw new Refusal(
    "refused",
    `this run could never start: ${whyNever(state, settings)}; ${remedy}`,
  );
}

export function whyNever(state: State, settings: Settings): string {
  const { labels } = settings.choices[0];
  const workers = [...state.queues.workersWith(labels)];
  const largest = largestOf(workers);
  if (largest === null) return describeNoWorker(explainNoWorker(state, labels));
  const need = declaredNeed(settings);
  const tooSmall = workers.length === 1 ? largest.memory : shortOfOneThing(need, largest, workers);
  if (tooSmall === null) {
    const asked = amounts({ ...need, memoryMib: need.memoryMib > 1 ? need.memoryMib : 0 });
    return `it needs ${asked}, and none of ${workers.length} workers has all that`;
  }
  const { capacity } = tooSmall.room;
  return `it ${describeObstacle({ kind: "too_large", need, capacity }, tooSmall.name)}`;
}

/** The worker with most of a resource that none has enough of; null if only the mix is lacking. */
function shortOfOneThing(
  need: Resources,
  largest: Largest,
  workers: WorkerState[],
): WorkerState | null {
  if (need.memoryMib > largest.memory.room.capacity.memoryMib) return largest.memory;
  if (need.cpus > largest.cpus.room.capacity.cpus) return largest.cpus;
  const gpusOf = (worker: WorkerState): number => worker.room.capacity.gpus ?? 0;
  const mostGpus = workers.reduce((most, one) => (gpusOf(one) > gpusOf(most) ? one : most));
  return (need.gpus ?? 0) > gpusOf(mostGpus) ? mostGpus : null;
}
