import fc from "fast-check";
import { expect, test } from "vitest";
import { headline } from "../../src/history/advice/figures.js";
import { readImportedRuns } from "../../src/history/held-runs.js";
import { Tally } from "../../src/history/tally.js";
import { adviceFor, fileOf, fixture, GIB, lines, MIB, traceOf } from "./records.js";

const HEADER = "name,status,exit,memory,realtime,peak_rss";

test("orders jobs by waste, and sums what the advice saves", async () => {
  const advice = await adviceFor(fixture("nextflow.txt"));
  expect(advice.jobs.map(({ job }) => job)).toEqual(["RNA:ALIGN", "RNA:REPORT", "RNA:SORT"]);
  expect(advice.jobs[0]).toMatchObject({
    runs: 2,
    maxPeakBytes: 7.5 * GIB,
    memoryMib: 10 * 1024,
    cpus: 4,
    requestedGibHours: 96,
    usedGibHours: 19.5,
    wastedGibHours: 76.5,
    savedGibHours: 66,
  });
  expect(headline(advice)).toContain(
    "The advice saves 65.4 GiB-h (67%). Retries cost another 1.2 GiB-h, of which it prevents 1.2.",
  );
});

test("the advice covers every peak, however old, without doubling the largest", async () => {
  const peaks = fc.array(fc.integer({ min: 64, max: 2 ** 20 }), { minLength: 1, maxLength: 80 });
  const covers = async (peaksMib: number[]) => {
    const { jobs } = await adviceFor(
      lines("name,peak_rss", ...peaksMib.map((mib) => `A,${mib} MB`)),
    );
    const ratio = jobs[0].memoryMib / Math.max(...peaksMib);
    return ratio >= 1.15 && ratio < 1.5;
  };
  await fc.assert(fc.asyncProperty(peaks, covers), { seed: 1, numRuns: 40 });
});

test("a kill is a lower bound, and no peak", async () => {
  const { jobs } = await adviceFor(
    lines(HEADER, "A,COMPLETED,0,4 GB,1h,1 GB", "A,FAILED,137,4 GB,1m,-"),
  );
  expect(jobs).toMatchObject([{ runs: 1, kills: 1, maxPeakBytes: GIB, memoryMib: 6 * 1024 }]);
  expect(jobs[0].warnings).toEqual([expect.stringContaining("ran out of memory at 4 GB")]);
  expect(jobs[0].savedGibHours).toBe(-2);
});

test("another failure raises nothing, but a high one is mentioned", async () => {
  const { jobs } = await adviceFor(
    lines(HEADER, "A,COMPLETED,0,8 GB,1h,1 GB", "A,FAILED,1,8 GB,1m,5 GB"),
  );
  expect(jobs).toMatchObject([
    { memoryMib: 1280, warnings: [expect.stringContaining("used 5 GB")] },
  ]);
});

test("a request that always left the margin is not raised", async () => {
  const { jobs } = await adviceFor(lines(HEADER, "A,COMPLETED,0,30 GB,1h,25 GB"));
  expect(jobs[0].memoryMib).toBe(30 * 1024);
});

test("sparse samples widen the margin, or earn a warning", async () => {
  const snakemake = await adviceFor(lines("rule_name,s,max_rss", "A,60,1024"));
  expect(snakemake.jobs[0].memoryMib).toBe(1536);
  const slurm = await adviceFor(lines("JobID|JobName|ElapsedRaw|NTasks|MaxRSS", "1|A|25|1|1M"));
  expect(slurm.jobs[0].warnings).toEqual([expect.stringContaining("may be far too low")]);
});

test("what is unknown is null, until the user gives it", async () => {
  const trace = lines("name,realtime,peak_rss", "A,1h,1 GB");
  const unknown = { requestedBytes: null, cpus: null, wastedGibHours: null, savedGibHours: null };
  expect((await adviceFor(trace)).jobs).toMatchObject([unknown]);
  const given = await adviceFor(trace, { requestedBytes: 8 * GIB });
  expect(given.total).toMatchObject({ wastedGibHours: 7, savedGibHours: 6.75 });
});

test("one name in two Unicode forms is one job, and look-alikes are pointed out", async () => {
  const { jobs, tally } = await adviceFor(traceOf(["caf\u00e9", "cafe\u0301", "sort", "Sort"]));
  expect(jobs.map(({ runs }) => runs)).toEqual([2, 1, 1]);
  expect(tally.notes).toEqual([expect.stringContaining('"sort" and "Sort" look alike')]);
});

const imported = (...texts: string[]) => readImportedRuns(texts.map(fileOf), {}, new Tally());

test("runs to import come oldest first", async () => {
  const runs = await imported(fixture("nextflow.txt"));
  expect(runs.map((run) => run.peak_memory_bytes / MIB)).toEqual([200.5, 7680, 6144, 2560]);
  expect(runs[1]).toMatchObject({ job: "RNA:ALIGN", runtime_ms: 3_600_000, mean_cpus: 3.8 });
});

test("twins have fingerprints of their own, which a longer or resaved file keeps", async () => {
  const fingerprints = async (...texts: string[]) =>
    (await imported(...texts)).map((run) => run.fingerprint);
  const [short, long] = [traceOf(["a", "a"]), traceOf(["a", "a", "b", "a"])];
  const all = await fingerprints(long);
  expect(new Set(all).size).toBe(4);
  expect(await fingerprints(short.replaceAll(",", ";"))).toEqual(all.slice(0, 2));
  expect(await fingerprints(short, long, short)).toEqual(all);
});

test("thousands of runs are told apart, and known again in a second file", async () => {
  const trace = traceOf(Array.from({ length: 5000 }, (_, job) => `job${job}`));
  expect(await imported(trace, trace)).toHaveLength(5000);
});
