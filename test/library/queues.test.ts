import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { AmbientQueues, hashLabels, lacking, requiredLabels } from "../../src/index.js";
import { publicData } from "../support/needs.js";

const key = fc.constantFrom("pool", "id", "os", "__proto__");
const word = fc.constantFrom("a", "b", "é");
const terms = fc.array(fc.tuple(key, fc.array(word, { minLength: 1, maxLength: 2 })), {
  minLength: 1,
  maxLength: 4,
});
const labelsOf = (pairs) => pairs.map(([name, words]) => [name, [words.join("|")]]);

test("labels in any order, and with repeats, make one queue", () => {
  fc.assert(
    fc.property(terms, (pairs) => {
      const first = labelsOf(pairs);
      const mirrored = labelsOf(
        pairs.toReversed().map(([name, words]) => [name, words.toReversed()]),
      );
      const second = [
        ...mirrored,
        ["none", []],
        ...first.map(([name, values]) => [name, [...values, ...values]]),
      ];
      const queues = new AmbientQueues();
      const { queue } = queues.assertRun(first, 0);
      expect(queues.assertRun(second, 0)).toEqual({ queue, changed: false });
      expect(queues.add(second, 0)).toBe(queue);
      expect([...queues.all()]).toHaveLength(1);
    }),
    { seed: 2026 },
  );
});

const vectors = publicData("vectors/label-hashes.json");

test.skipIf(vectors === null)("the hash is Swarming's for every public vector", () => {
  const { hashes } = JSON.parse(readFileSync(vectors, "utf8"));
  expect(hashes.map(({ labels }) => hashLabels(labels))).toEqual(hashes.map(({ hash }) => hash));
});

test("the hash ignores the order of keys and values, and nothing else", () => {
  expect(hashLabels({ a: ["1", "2"], b: ["3"] })).toBe(hashLabels({ b: ["3"], a: ["2", "1"] }));
  expect(hashLabels({ os: ["Linux", "Linux"], pool: ["default"] })).toBe(2118771151);
  expect(hashLabels({ gpu: ["t4|a100"] })).toBe(1223857927);
});

test("no labels make a queue that no worker serves, and adding sets a queue's time", () => {
  const queues = new AmbientQueues();
  queues.assertWorker("a", [["os", ["linux"]]]);
  expect(queues.workersWith([]).size).toBe(0);
  const { queue } = queues.assertRun([], 100);
  expect(queues.add([], 5)).toBe(queue);
  expect(queue.validUntil).toBe(5);
  expect(queues.tidyStale(new Date(6), () => false)).toEqual([queue]);
});

test("a run's labels are read once, and a worker's each time", () => {
  const queues = new AmbientQueues();
  const values = ["linux"];
  let reads = 0;
  const labels = Object.defineProperty([], 0, { get: () => (reads++, ["os", values]) });
  const { queue } = queues.assertRun(labels, 0);
  reads = 0;
  expect([queues.assertRun(labels, 0).queue, reads]).toEqual([queue, 0]);
  const has = [["os", ["mac"]]];
  queues.assertWorker("a", has);
  has[0][1].push("linux");
  queues.assertWorker("a", has);
  expect([...queue.workers]).toEqual(["a"]);
});

test("a worker serves the queues whose labels it has, whichever came first", () => {
  const has = fc.array(fc.tuple(key, fc.array(word, { maxLength: 3 })), { maxLength: 8 });
  fc.assert(
    fc.property(terms, has, (pairs, worker) => {
      const queues = new AmbientQueues();
      queues.assertWorker("early", worker);
      const { queue } = queues.assertRun(labelsOf(pairs), 0);
      queues.assertWorker("late", worker);
      const serves = lacking(worker, labelsOf(pairs)).length === 0;
      expect([...queue.workers]).toEqual(serves ? ["early", "late"] : []);
    }),
    { seed: 2026, numRuns: 300 },
  );
});

test("labels built by hand find the queue of the same labels as text", () => {
  const queues = new AmbientQueues();
  const { queue } = queues.assertRun(requiredLabels(["os=b", "os=a"]), 0);
  expect(queues.find(Object.entries({ pool: ["default"], os: ["b", "a"] }))).toBe(queue);
});
