import { describe, expect, test } from "vitest";
import { readTraces } from "../../../bench/sizing/traces.js";
import { replay, REPLAY_CAP_MIB, summarizeReplays } from "../../../src/core/sizing/index.js";
import { publicData } from "../../support/needs.js";
import { Job, row } from "./builders.js";

const run = (rows, policy, concurrent = false) => replay(rows, { policy, concurrent });

test("a killed attempt wastes all of its allocation, and a successful one the rest", () => {
  expect(run([row(1024), row(5120), row(4096)], "requested")).toEqual({
    runs: 3,
    killedRuns: 1,
    failedRuns: 0,
    usedGibHours: expect.closeTo(10),
    wastedGibHours: expect.closeTo(3 + 4 + 1 + 0),
    allocationsMib: [[4096], [4096, 6144], [4096]],
  });
});

test("the request is used until the policy has learned, job by job", () => {
  const rows = [row(300), row(300), row(300), row(300, { job: "sort" }), row(600), row(300)];
  expect(run(rows, "percentile").allocationsMib.slice(2)).toEqual([
    [4096],
    [4096],
    [512, 768],
    [768],
  ]);
});

test("concurrent rows go by start, and see only runs that had ended", () => {
  const timed = (startSeconds, endSeconds) => row(300, { startSeconds, endSeconds });
  const rows = [timed(10, 20), timed(0, 10), timed(9, 30)];
  const learnedMib = new Job("adaptive").succeed(300, { runtimeMs: 3_600_000 }).memoryMib();
  expect(run(rows, "adaptive", true).allocationsMib).toEqual([[learnedMib], [4096], [4096]]);
});

test("without times, concurrent rows keep their order", () => {
  const rows = [row(300, { startSeconds: 5, endSeconds: 9 }), row(900), row(400)];
  expect(run(rows, "adaptive", true)).toEqual(run(rows, "adaptive"));
});

test("a row with no request starts at 1 GiB, and one with no runtime adds no hours", () => {
  expect(run([row(1500, { requestedMib: null, runtimeSeconds: null })], "adaptive")).toMatchObject({
    allocationsMib: [[1024, 1536]],
    killedRuns: 1,
    wastedGibHours: 0,
  });
});

test.each(["requested", "percentile", "adaptive"])("%s gives up at the cap", (policy) => {
  const result = run([row(REPLAY_CAP_MIB + 1, { requestedMib: 0 })], policy);
  expect(result).toMatchObject({ killedRuns: 1, failedRuns: 1, usedGibHours: 0 });
  expect(result.allocationsMib[0].at(-1)).toBe(REPLAY_CAP_MIB);
});

test("files count alike: waste by geometric mean, kills by plain mean", () => {
  const totals = (runs, killedRuns, wastedGibHours) => ({ runs, killedRuns, wastedGibHours });
  const summary = summarizeReplays([
    { result: totals(10, 1, 1), baseline: totals(10, 0, 4) },
    { result: totals(1000, 0, 900), baseline: totals(1000, 0, 900) },
    { result: totals(0, 0, 0), baseline: totals(0, 0, 0) },
  ]);
  expect(summary).toEqual({ wasteRatio: expect.closeTo(0.5), killedShare: 0.05 });
  expect(summarizeReplays([])).toEqual({ wasteRatio: null, killedShare: null });
});

const folder = publicData("traces");
const traces = folder === null ? [] : await readTraces(folder);

describe.skipIf(folder === null)("on public workflow traces", () => {
  test.each([
    ["sizey-eager", "5097.1", "1105.8", 7],
    ["sizey-methylseq", "19253.4", "4096.6", 9],
    ["sizey-rnaseq", "860.7", "321.3", 0],
    ["qsark-sarek-b", "4213.7", "1562.0", 18],
    ["ksegments-eager", "5186.6", "1036.6", 1],
    ["lotaru-atacseq", "64.1", "49.5", 10],
  ])("the percentile policy gives the known figures for %s", (name, ...figures) => {
    const { rows } = traces.find((trace) => trace.name === name)!;
    const { usedGibHours, wastedGibHours, killedRuns } = run(rows, "percentile");
    expect([usedGibHours.toFixed(1), wastedGibHours.toFixed(1), killedRuns]).toEqual(figures);
  });

  test.each([
    [0.42, false, 0.01],
    [0.52, true, 0.013],
  ])(
    "the adaptive policy wastes under %d of that (concurrent: %s)",
    (mostWaste, concurrent, mostKilled) => {
      const { wasteRatio, killedShare } = summarizeReplays(
        traces.map(({ rows }) => ({
          result: run(rows, "adaptive", concurrent),
          baseline: run(rows, "percentile", concurrent),
        })),
      );
      expect(wasteRatio).toBeLessThanOrEqual(mostWaste);
      expect(killedShare).toBeLessThanOrEqual(mostKilled);
    },
  );
});
