import fc from "fast-check";
import { expect, test } from "vitest";
import { AmbientQueues, hashLabels, lacking, requiredLabels } from "../../src/index.js";

const key = fc.constantFrom("pool", "id", "os", "__proto__");
const word = fc.constantFrom("a", "b", "é");
const terms = fc.array(fc.tuple(key, fc.array(word, { minLength: 1, maxLength: 2 })), {
  minLength: 1,
  maxLength: 4,
});
const labelsOf = (pairs) => pairs.map(([name, words]) => [name, [words.join("|")]]);

test("labels in any order, and with repeats, make one queue and one hash", () => {
  fc.assert(
    fc.property(terms, (pairs) => {
      const first = labelsOf(pairs);
      const mirrored = labelsOf(
        pairs.toReversed().map(([name, words]) => [name, words.toReversed()]),
      );
      const second = [
        ...mirrored,
        ...first.map(([name, values]) => [name, [...values, ...values]]),
      ];
      const queues = new AmbientQueues();
      const { queue } = queues.assertRun(first, 0);
      expect(queues.assertRun(second, 0)).toEqual({ queue, changed: false });
      expect(queues.add(second, 0)).toBe(queue);
      expect([...queues.all()]).toHaveLength(1);
      expect(hashLabels(second)).toBe(hashLabels(first));
    }),
    { seed: 2026 },
  );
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
