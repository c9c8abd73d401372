/** Labels and ambient queues. A program may build labels by hand, so a queue's are put in normal form. */
import * as queues from "../core/queues/index.js";
import type { Labels, Queue } from "../core/queues/index.js";
import { normalLabels } from "../core/queues/labels.js";
import { field, refuse } from "../input/fields.js";
import { isObject } from "../input/json-values.js";
import { anyNumber, checked, id, listOf, remembered, table, text } from "./arguments.js";

const texts = listOf(text);

function pair(value: unknown): Labels[number] {
  if (!Array.isArray(value) || value.length !== 2 || typeof value[0] !== "string") {
    return refuse(value, 'a key with its values, such as ["os", ["linux"]]');
  }
  return [value[0], field(value[0], texts, value[1])];
}

const pairs = listOf(pair);

/** A set that is normal already goes on as the same object. */
function normal(value: unknown): Labels {
  const labels = normalLabels(pairs(value));
  return JSON.stringify(labels) === JSON.stringify(value) ? (value as Labels) : labels;
}

/** A run's labels are never changed, as their id is kept under the object. A worker's may be. */
const required = remembered(normal);

function time(value: unknown): number {
  return anyNumber(value instanceof Date ? value.getTime() : value);
}

function predicate(value: unknown): unknown {
  return typeof value === "function" ? value : refuse(value, "a function");
}

export const requiredLabels = checked(queues.requiredLabels, { texts });
export const workerLabels = checked(queues.workerLabels, { name: id, texts });
export const labelTexts = checked(queues.labelTexts, { labels: pairs });
export const lacking = checked(queues.lacking, { worker: normal, required: pairs });
export const rootOf = checked(queues.rootOf, { required: pairs });

export const hashLabels = checked(queues.hashLabels, {
  labels: (value) => (isObject(value) ? [...table(texts)(value)] : pairs(value)),
});

/** The live queues, and which workers serve which. A worker is any value that names one. */
export class AmbientQueues<Worker> extends queues.AmbientQueues<Worker> {
  override assertRun(
    labels: Labels,
    neededUntil: number,
  ): { queue: Queue<Worker>; changed: boolean } {
    return super.assertRun(labels, field("neededUntil", time, neededUntil));
  }

  /** Adds a label set and links it to its workers. A known set keeps its queue, and takes the time. */
  override add(labels: Labels, validUntil: number): Queue<Worker> {
    const set = field("labels", required, labels);
    const until = field("validUntil", time, validUntil);
    const queue = super.find(set) ?? super.add(set, until);
    queue.validUntil = until;
    return queue;
  }

  override assertWorker(worker: Worker, labels: Labels): void {
    super.assertWorker(worker, field("labels", normal, labels));
  }

  override tidyStale(now: number, inUse: (queue: Queue<Worker>) => boolean): Queue<Worker>[] {
    field("inUse", predicate, inUse);
    return super.tidyStale(field("now", time, now), inUse);
  }

  override find(labels: Labels): Queue<Worker> | undefined {
    return super.find(field("labels", required, labels));
  }

  override workersWith(labels: Labels): ReadonlySet<Worker> {
    return super.workersWith(field("labels", required, labels));
  }
}
