/** Labels and ambient queues. A program may build labels by hand, so each set is put in normal form. */
import * as queues from "../core/queues/index.js";
import type { Labels, Queue } from "../core/queues/index.js";
import { normalLabels } from "../core/queues/labels.js";
import { field, refuse } from "../input/fields.js";
import { isObject } from "../input/json-values.js";
import { anyNumber, checked, listOf, table, text } from "./arguments.js";

const texts = listOf(text);

function pair(value: unknown): Labels[number] {
  if (!Array.isArray(value) || value.length !== 2 || typeof value[0] !== "string") {
    return refuse(value, 'a key with its values, such as ["os", ["linux"]]');
  }
  return [value[0], field(value[0], texts, value[1])];
}

const pairs = listOf(pair);

/** A set that is normal already goes on as the same object, under which its id is kept. */
function normal(value: unknown): Labels {
  const labels = normalLabels(pairs(value));
  return JSON.stringify(labels) === JSON.stringify(value) ? (value as Labels) : labels;
}

/** A run that required nothing would be matched to no worker. */
function required(value: unknown): Labels {
  const labels = normal(value);
  if (labels.some(([, values]) => values.length > 0)) return labels;
  return refuse(value, "at least one label, as requiredLabels([]) does");
}

function predicate(value: unknown): unknown {
  return typeof value === "function" ? value : refuse(value, "a function");
}

export const requiredLabels = checked(queues.requiredLabels, { texts });
export const workerLabels = checked(queues.workerLabels, { name: text, texts });
export const labelTexts = checked(queues.labelTexts, { labels: pairs });
export const lacking = checked(queues.lacking, { worker: normal, required: pairs });
export const rootOf = checked(queues.rootOf, { required: normal });

export const hashLabels = checked(queues.hashLabels, {
  labels: (value) => normal(isObject(value) ? [...table(texts)(value)] : value),
});

/** The live queues, and which workers serve which. A worker is any value that names one. */
export class AmbientQueues<Worker> extends queues.AmbientQueues<Worker> {
  /**
   * Makes sure that a run's queue exists and is valid at `neededUntil`. `changed` says whether the
   * queue must be stored again.
   */
  override assertRun(
    labels: Labels,
    neededUntil: number,
  ): { queue: Queue<Worker>; changed: boolean } {
    return super.assertRun(labels, field("neededUntil", anyNumber, neededUntil));
  }

  /** Adds a label set and links it to its workers. A known set keeps its queue, and the later time. */
  override add(labels: Labels, validUntil: number): Queue<Worker> {
    const set = field("labels", required, labels);
    const until = field("validUntil", anyNumber, validUntil);
    const queue = super.find(set) ?? super.add(set, until);
    queue.validUntil = Math.max(queue.validUntil, until);
    return queue;
  }

  /** Works out a worker's queues. Call it when the worker joins or its labels change. */
  override assertWorker(worker: Worker, labels: Labels): void {
    super.assertWorker(worker, field("labels", normal, labels));
  }

  /** Deletes the expired queues that are not in use, with their links, and returns them. */
  override tidyStale(now: number, inUse: (queue: Queue<Worker>) => boolean): Queue<Worker>[] {
    field("inUse", predicate, inUse);
    return super.tidyStale(field("now", anyNumber, now), inUse);
  }

  override find(labels: Labels): Queue<Worker> | undefined {
    return super.find(field("labels", normal, labels));
  }

  override get(id: string): Queue<Worker> | undefined {
    return super.get(field("id", text, id));
  }

  /** The workers that have these labels. It creates no queue. */
  override workersWith(labels: Labels): ReadonlySet<Worker> {
    return super.workersWith(field("labels", required, labels));
  }
}
