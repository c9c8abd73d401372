import fc from "fast-check";
import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import {
  AUTO,
  clampToDeclared,
  cpusFor,
  EMPTY_HISTORY,
  parseCpus,
  parseMemory,
  recommend,
  recommendationJson,
  recordSuccess,
  resolveRequest,
  sizeRun,
  suggestByPercentile,
} from "../../src/index.js";

const BOTH = { cpus: AUTO, memory: AUTO };
const peaks = (runs, peakCpus = 1.9) => Array(runs).fill({ peakMemoryBytes: 2800 * MIB, peakCpus });

test("a peak of -1 is one that was not measured", () => {
  expect(recommend(Array(3).fill({ peakMemoryBytes: -1, peakCpus: -1 }))).toMatchObject({
    runs: 0,
    memoryMib: null,
  });
  expect(cpusFor([-1, -1])).toBeNull();
  const runs = fc.array(
    fc.tuple(fc.option(fc.nat(), { freq: 2 }), fc.option(fc.nat(64), { freq: 2 })),
    { maxLength: 50, size: "max" },
  );
  fc.assert(
    fc.property(runs, (pairs) => {
      const written = (none) =>
        pairs.map(([bytes, cpus]) => ({ peakMemoryBytes: bytes ?? none, peakCpus: cpus ?? none }));
      expect(recommend(written(-1), 0, BOTH)).toEqual(recommend(written(null), null, BOTH));
    }),
    { seed: 2026 },
  );
});

test.each([
  [0, 2],
  [{ cpus: 0, memoryMib: 0 }, 2],
  [1, 1],
  [{ cpus: 1 }, 1],
])("a most of %o leaves %i of 2 learned CPUs", (most, cpus) => {
  expect(resolveRequest(BOTH, recommend(peaks(3)), true, most)).toMatchObject({
    cpus: { min: cpus, max: cpus },
    memoryMib: { min: 3328, max: 3328 },
  });
});

test("a recommendation says what it rests on, and whether runs get it", () => {
  expect(recommendationJson(recommend(peaks(20), 0, { memory: parseMemory("auto..3G") }))).toEqual({
    ...{ runs: 20, cpu_runs: 20, memory_mb: 3072, cpus: 2, applied: true },
    text: "learned from 20 runs: 3 GB, 2 CPUs (memory cut to the declared maximum)",
    source: "p95 of the last 20 runs' peak memory × 1.15, rounded up to a multiple of 256 MB",
    clamped: "memory cut to the declared maximum",
  });
  expect(recommend(peaks(3), 8192, BOTH, false)).toMatchObject({
    source: "taken from a run that ran out of memory",
    requestText: "8 GB, 2 CPUs",
    applied: false,
  });
  expect(recommend(peaks(3), null, { cpus: parseCpus("2") }).applied).toBe(false);
  expect(recommend(peaks(2), null, BOTH)).toMatchObject({
    source: "nothing learned yet: needs 1 more successful run with a measured peak",
    requestText: "",
    applied: false,
  });
});

test.each([
  ["learning is off", BOTH, peaks(3), false],
  ["nothing learned yet: needs 2 more successful runs with a measured peak", BOTH, peaks(1), true],
  [
    "nothing learned yet: needs 3 successful runs with measured CPU use",
    { cpus: AUTO },
    peaks(3, -1),
    true,
  ],
])("a default says why: %s", (why, declared, runs, learn) => {
  expect(resolveRequest(declared, recommend(runs), learn)).toMatchObject({
    source: "default",
    why,
    text: `default: ${why}`,
  });
});

test("any other request has no why", () => {
  const learned = recommend(peaks(3));
  expect(resolveRequest({ cpus: parseCpus("auto..8"), memory: AUTO }, learned)).toMatchObject({
    ...{ why: "", text: "learned from 3 runs", cpusText: "2..8", memoryGbText: "3.25" },
  });
  expect(resolveRequest({ cpus: parseCpus("4") }, learned, false)).toMatchObject({
    ...{ source: "declared", why: "", text: "", cpusText: "4", memoryGbText: "" },
  });
});

test("sizing from a history takes a most of 0, and adds no words", () => {
  const rules = { ...BOTH, policy: "adaptive", learn: true };
  const history = recordSuccess(EMPTY_HISTORY, { ...peaks(1)[0], runId: 1, meanCpus: -1 });
  expect(sizeRun(history, rules, null, { cpus: 0, memoryMib: 0 })).toEqual({
    ...{ cpus: { min: 2, max: 2 }, memoryMib: expect.any(Object), source: "learned", runs: 1 },
  });
});

test("a clamped suggestion is the recommendation", () => {
  expect(clampToDeclared(suggestByPercentile(peaks(3), null), BOTH)).toEqual(
    recommend(peaks(3), null, BOTH),
  );
});
