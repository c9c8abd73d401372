import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  parseCpus,
  parseMemory,
  percentile,
  recentPeaksBytes,
  recordDeclared,
} from "../../../src/core/sizing/index.js";
import { percentileOfSorted, sorted } from "../../../src/core/sizing/statistics.js";
import { MIB } from "../../../src/core/units.js";
import { Job } from "./builders.js";

test("a percentile is the value at the nearest rank", () => {
  const values = fc.array(fc.nat(50), { minLength: 1, maxLength: 80, size: "max" });
  fc.assert(
    fc.property(values, fc.nat(100), (numbers, percent) => {
      const rank = Math.max(1, Math.ceil((percent * numbers.length) / 100));
      const expected = numbers.toSorted((a, b) => a - b)[rank - 1];
      expect(percentile(numbers, percent / 100)).toBe(expected);
      expect(percentileOfSorted(sorted(numbers), percent / 100)).toBe(expected);
    }),
    { seed: 1 },
  );
  expect(percentile([], 0.5)).toBeNull();
});

describe("the percentile policy", () => {
  test("learns from the third run, and says how many more it needs", () => {
    const job = new Job("percentile").repeat(2, 300, { peakCpus: 2.05 });
    expect(job.size()).toEqual({ cpus: null, memoryMib: null, source: "default", runs: 0 });
    expect(job.describe().source).toContain("needs 1 more successful run ");

    job.succeed(300, { peakCpus: 2.05 });
    expect(job.size()).toEqual({
      cpus: { min: 2, max: 2 },
      memoryMib: { min: 512, max: 512 },
      source: "learned",
      runs: 3,
    });
    expect(job.describe()).toMatchObject({
      text: "learned from 3 runs: 0.5 GB, 2 CPUs",
      source: "p95 of the last 3 runs' peak memory × 1.15, rounded up to a multiple of 256 MB",
      applied: true,
    });
  });

  test("looks only at the last 20 measured runs", () => {
    const job = new Job("percentile").repeat(5, 9000).repeat(20, 2800).repeat(30, null);
    expect(job.describe().text).toBe("learned from 20 runs: 3.25 GB");
    expect(recentPeaksBytes(job.history)).toEqual(Array(20).fill(2800 * MIB));
  });

  test("asks for no more than the declared maximum or the largest worker has", () => {
    const rules = { cpus: parseCpus("auto..16"), memory: parseMemory("auto..3G") };
    const job = new Job("percentile", rules).repeat(3, 5000, { peakCpus: 3 });
    expect(job.size()).toMatchObject({ cpus: { min: 3, max: 16 }, memoryMib: { min: 3072 } });
    expect(job.describe().clamped).toBe("memory cut to the declared maximum");
    expect(job.size(null, { cpus: 2, memoryMib: 1000 })).toMatchObject({
      cpus: { min: 2, max: 2 },
      memoryMib: { min: 1000, max: 1000 },
    });
  });

  test("leaves a declared request alone, but says when it is far above use", () => {
    const rules = { cpus: parseCpus("8"), memory: parseMemory("8G") };
    const job = new Job("percentile", rules).repeat(3, 300, { peakCpus: 1 });
    expect(job.size()).toMatchObject({ memoryMib: { min: 8192 }, source: "declared", runs: 0 });
    expect(job.describe()).toMatchObject({
      memoryMib: 8192,
      applied: false,
      clamped: "memory lifted to the declared minimum, CPUs lifted to the declared minimum",
      notes: [expect.stringMatching(/8 GB is far above .* 300 MB.*512 MB/), expect.any(String)],
    });
  });

  test("with learning off, still shows what it would ask for", () => {
    const job = new Job("percentile", { learn: false }).repeat(3, 300);
    expect(job.size()).toMatchObject({ memoryMib: null, source: "default" });
    expect(job.describe()).toMatchObject({ memoryMib: 512, applied: false });
  });
});

describe("a raise", () => {
  const killedJob = () => {
    const job = new Job("percentile").repeat(3, 300);
    expect(job.kill(1001)).toBe(1502);
    return job;
  };

  test("lasts until 20 later runs succeed: not its own, earlier, imported or doubtful ones", () => {
    const job = killedJob();
    job.succeed(300, { runId: 4 }).succeed(300, { runId: 2 }).succeed(300, { runId: null });
    job.succeed(300, { doubtful: true }).repeat(19, 300);
    expect(job.describe()).toMatchObject({ memoryMib: 1502, raisedMib: 1502 });
    expect(job.succeed(300).describe()).toMatchObject({ memoryMib: 512, raisedMib: null });
  });

  test("keeps the larger figure at another kill, and counts again", () => {
    const job = killedJob().repeat(19, 300);
    expect(job.kill(600)).toBe(900);
    expect(job.repeat(19, 300).memoryMib()).toBe(1502);
  });

  test("ends when the declared memory changes", () => {
    const job = killedJob();
    expect(recordDeclared(job.history, parseMemory("auto"))).toBe(job.history);
    job.history = recordDeclared(job.history, parseMemory("auto..9G"));
    expect(job.memoryMib()).toBe(512);
  });

  test("gives the retry what it was seen to need, up to the cap", () => {
    const job = new Job("percentile");
    expect(job.kill(1000, { seenBytes: 4000 * MIB })).toBe(4000);
    expect(job.kill(1000, { seenBytes: 4000 * MIB, capMib: 1200 })).toBe(1200);
    expect(job.memoryMib()).toBeNull();
  });
});
