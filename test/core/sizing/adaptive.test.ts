import { describe, expect, test } from "vitest";
import { expectedRuntimeMs, parseMemory, sizeRun } from "../../../src/core/sizing/index.js";
import { MIB } from "../../../src/core/units.js";
import { expectWithin, Job, ROOMY } from "./builders.js";

const HOUR_MS = 3_600_000;

function jobWithInputs(inputsMib, peakOf) {
  const job = new Job("adaptive");
  for (const inputMib of inputsMib) job.succeed(peakOf(inputMib), { inputMib });
  return job;
}

describe("memory", () => {
  test("is learned from the first run, and tightens as runs agree", () => {
    const job = new Job("adaptive");
    expect(job.describe().source).toContain("needs 1 successful run ");
    expectWithin(job.succeed(2000).memoryMib(), 2400, 4000);
    expectWithin(job.repeat(19, 2000).memoryMib(), 2010, 2100);
    expect(job.describe().source).toMatch(/^the largest peak of 20 runs \(1.95 GB\) plus \d+ MB/);
  });

  test("has more headroom for uneven peaks, and for a job that is cheap to over-size", () => {
    const after = (peaksMib, runtimeMs) =>
      peaksMib.reduce((job, mib) => job.succeed(mib, { runtimeMs }), new Job("adaptive"));
    const even = [7900, 7950, 7920, 7980, 8000];
    const heavyMib = after(even, HOUR_MS).memoryMib();
    expect(after([5000, 6500, 6000, 7200, 8000], HOUR_MS).memoryMib()).toBeGreaterThan(heavyMib);
    expect(after(even, 1000).memoryMib()).toBeGreaterThan(heavyMib);
  });

  test.each([0, 2])("leaves a job of %i MB room to start", (peakMib) => {
    expectWithin(new Job("adaptive").repeat(50, peakMib).memoryMib(), 32, 64);
  });

  test("covers a new, larger peak at once, and leaves it out once it proves rare", () => {
    const job = new Job("adaptive").repeat(20, 500).succeed(4000);
    expectWithin(job.memoryMib(), 4000, 8200);
    expectWithin(job.succeed(500).memoryMib(), 500, 600);
    expect(job.describe().source).toContain("leaves out 1 rare run of up to 3.91 GB");
  });

  test("covers large peaks that are common, or whose runs are most of the work", () => {
    const common = new Job("adaptive");
    for (let week = 0; week < 7; week++) common.succeed(4000).repeat(6, 500);
    expect(common.memoryMib()).toBeGreaterThan(4000);
    const long = new Job("adaptive").repeat(10, 500).succeed(4000, { runtimeMs: 10 * HOUR_MS });
    expect(long.repeat(10, 500).memoryMib()).toBeGreaterThan(4000);
  });

  test("follows a need that has fallen, after 20 runs", () => {
    const job = new Job("adaptive").repeat(20, 4000);
    expectWithin(job.repeat(19, 500).memoryMib(), 4000, 4400);
    expectWithin(job.succeed(500).memoryMib(), 500, 600);
  });

  test("has more headroom while most runs that began have not ended, if peaks differ", () => {
    const beside = (job, runs) => sizeRun(job.history, job.rules, null, ROOMY, runs).memoryMib.min;
    const uneven = new Job("adaptive").repeat(3, 4000).repeat(2, 6000);
    expect(beside(uneven, 45)).toBeGreaterThan(beside(uneven, 0) + 2000);
    for (let round = 0; round < 200; round++) uneven.repeat(3, 4000).repeat(2, 6000);
    expect(beside(uneven, 45)).toBeLessThan(beside(uneven, 0) + 20);
    const even = new Job("adaptive").repeat(5, 6000);
    expect(beside(even, 45)).toBe(beside(even, 0));
  });
});

describe("input size", () => {
  test("gives small, large and unseen inputs each a fitting grant", () => {
    const peakOf = (inputMib) => 200 + 2 * inputMib;
    const job = jobWithInputs([100, 2000, 400, 1200, 50], peakOf);
    for (const inputMib of [20, 800, 2000, 8000]) {
      expectWithin(job.memoryMib(inputMib), peakOf(inputMib), 1.3 * peakOf(inputMib) + 100);
    }
    expect(job.describe(800).source).toMatch(/^predicted for an input of 800 MB by a line/);
    expect(job.memoryMib(null)).toBeGreaterThan(peakOf(2000));
  });

  test("is followed where growth slows", () => {
    const peakOf = (inputMib) => 100 * Math.sqrt(inputMib);
    const job = jobWithInputs([4, 2500, 100, 900, 25, 400], peakOf);
    expectWithin(job.memoryMib(49), 700, 900);
    expect(job.describe(49).source).toMatch(/ by a curve fitted to /);
  });

  test("of near-equal inputs gives no runaway slope", () => {
    const job = jobWithInputs([1000, 1001, 1002, 1003], (inputMib) => 300 * (inputMib - 999));
    expectWithin(job.memoryMib(2000), 1200, 3 * job.memoryMib(null));
  });

  test("is ignored where memory does not follow it", () => {
    const job = jobWithInputs([10, 500, 90, 300, 700, 40], (inputMib) => 1000 + (inputMib % 7));
    expect(job.memoryMib(10)).toBe(job.memoryMib(700));
  });
});

describe("a kill", () => {
  test("before any success teaches later runs, until the killed run shows its need", () => {
    const job = new Job("adaptive");
    const floorMib = job.kill(1024, { seenBytes: 4000 * MIB });
    expect(floorMib).toBe(5000);
    expect(job.size()).toMatchObject({ memoryMib: { min: 5000 }, source: "learned" });
    expect(job.describe().text).toBe("learned from an out-of-memory kill: 4.88 GB");
    expect(job.repeat(5, 100).memoryMib()).toBe(5000);
    expect(job.succeed(4100, { runId: 1 }).describe().raisedMib).toBeNull();
  });

  test("that its run's peak does not explain lasts for 20 later runs", () => {
    const job = new Job("adaptive").repeat(10, 900);
    job.kill(1000);
    expect(job.succeed(900, { runId: 11 }).repeat(19, 900).memoryMib()).toBe(1250);
    expect(job.succeed(900).memoryMib()).toBeLessThan(1000);
  });

  test("of a large input does not raise small ones", () => {
    const job = jobWithInputs([100, 2000, 400, 1200], (inputMib) => inputMib);
    const smallMib = job.memoryMib(100);
    const floorMib = job.kill(6000, { inputMib: 3000 });
    expect([job.memoryMib(100), job.memoryMib(3000)]).toEqual([smallMib, floorMib]);
  });

  test("repeated, grows nearly a hundredfold in five retries", () => {
    const job = new Job("adaptive");
    const grantsMib = [100];
    for (let earlierKills = 0; earlierKills < 5; earlierKills++) {
      grantsMib.push(job.kill(grantsMib.at(-1), { runId: 1, earlierKills }));
    }
    expect(grantsMib).toEqual([100, 150, 300, 600, 2400, 9600]);
  });
});

describe("CPUs", () => {
  test("follow sustained use, not a burst", () => {
    const burst = { peakCpus: 64, meanCpus: 1.2, grantedCpus: 1 };
    expect(new Job("adaptive").succeed(100, burst).size().cpus).toEqual({ min: 1, max: 1 });
    const busy = { peakCpus: 4, meanCpus: 3.8, grantedCpus: 1 };
    expect(new Job("adaptive").succeed(100, busy).size().cpus).toEqual({ min: 4, max: 4 });
  });

  test("do not dwindle for a job with as many threads as its grant", () => {
    const job = new Job("adaptive");
    for (let run = 0; run < 60; run++) {
      const cpus = job.size().cpus?.min ?? 8;
      job.succeed(100, { grantedCpus: cpus, peakCpus: cpus, meanCpus: 0.7 * cpus });
    }
    expect(job.size().cpus.min).toBe(8);
  });
});

describe.each(["adaptive", "percentile"])("a doubtful peak, under the %s policy,", (policy) => {
  test("teaches nothing by itself, and is no sign of waste", () => {
    const job = new Job(policy).repeat(5, 8, { doubtful: true });
    expect(job.memoryMib()).toBeNull();
    job.rules.memory = parseMemory("8G");
    expect(job.describe().notes).toEqual([expect.stringContaining("too low")]);
  });

  test("never lowers a request, but can raise one for 20 runs", () => {
    const job = new Job(policy).repeat(5, 2000);
    const learnedMib = job.memoryMib();
    expect(job.repeat(60, 8, { doubtful: true }).memoryMib()).toBe(learnedMib);
    expect(job.succeed(4000, { doubtful: true }).repeat(19, 2000).memoryMib()).toBe(4600);
    expect(job.succeed(2000).memoryMib()).toBeLessThanOrEqual(learnedMib);
  });
});

describe("the expected runtime", () => {
  test("is the median, even of runs with no trusted peak", () => {
    const job = new Job("adaptive");
    expect(expectedRuntimeMs(job.history, null)).toBeNull();
    job.succeed(null, { runtimeMs: 1000 }).succeed(5, { runtimeMs: 90_000 });
    job.succeed(5, { runtimeMs: 1200, doubtful: true });
    expect(expectedRuntimeMs(job.history, 5 * MIB)).toBe(1200);
  });

  test("scales with an input that runtimes follow", () => {
    const job = new Job("adaptive");
    for (const inputMib of [10, 400, 50]) job.succeed(5, { inputMib, runtimeMs: 100 * inputMib });
    expectWithin(expectedRuntimeMs(job.history, 1000 * MIB), 90_000, 110_000);
    expect(expectedRuntimeMs(job.history, null)).toBe(5000);
  });
});
