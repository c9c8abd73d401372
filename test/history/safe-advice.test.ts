import { describe, expect, test } from "vitest";
import { adviceJson } from "../../src/history/advice/json.js";
import { adviceFor, fixture, GIB, lines } from "./records.js";

const HOUR = 3600;
const TRACE = "name,status,exit,attempt,memory,time,realtime,peak_rss";
const SMALL = "A (s),COMPLETED,0,1,16 GB,4h,1h,2 GB";
const SACCT = "JobID|JobName|State|ExitCode|Elapsed|Timelimit|ReqMem|NTasks|MaxRSS";

function slurmJob(id: number, name: string, ending: string, peak: string, elapsed = "01:00:00") {
  return [
    `${id}|${name}|${ending}|${elapsed}|04:00:00|16G||`,
    `${id}.batch|batch|${ending}|${elapsed}|||1|${peak}`,
  ];
}

async function onlyJob(...rows: string[]) {
  const { jobs } = await adviceFor(lines(...rows));
  expect(jobs).toHaveLength(1);
  return jobs[0];
}

/** The warnings of the jobs that have any. */
async function warned(text: string) {
  const jobs = (await adviceFor(text)).jobs.filter(({ warnings }) => warnings.length > 0);
  return Object.fromEntries(jobs.map(({ job, warnings }) => [job, warnings.join("\n")]));
}

const saying = (words: string) => expect.stringContaining(words);

describe("failures", () => {
  test.each([104, 125, 130, 134, 139, 140, 143, 247])("exit %i holds the request", async (exit) => {
    const job = await onlyJob(TRACE, SMALL, `A (big),FAILED,${exit},1,16 GB,4h,1h,-`);
    expect(job).toMatchObject({ memoryMib: 16 * 1024, warnings: [saying("as if out of memory")] });
  });

  test.each(["0:9", "9:0", "137:0", "0:125"])("so does Slurm's %s", async (exit) => {
    const rows = [
      slurmJob(1, "a", "COMPLETED|0:0", "2G"),
      slurmJob(2, "a", `FAILED|${exit}`, "1G"),
    ];
    expect((await onlyJob(SACCT, ...rows.flat())).memoryMib).toBe(16 * 1024);
  });

  test.each([
    ["1G", 2560, 0],
    ["13G", 16 * 1024, 1],
  ])("exit 1 at %s of 16G is judged by that peak", async (peak, memoryMib, warnings) => {
    const rows = [slurmJob(1, "a", "COMPLETED|0:0", "2G"), slurmJob(2, "a", "FAILED|1:0", peak)];
    const job = await onlyJob(SACCT, ...rows.flat());
    expect([job.memoryMib, job.warnings.length]).toEqual([memoryMib, warnings]);
  });

  test("exit 1 with no peak is in doubt, until a retry succeeds with no more", async () => {
    const rows = [TRACE, SMALL, "A (x),FAILED,1,1,16 GB,4h,1h,-"];
    expect((await onlyJob(...rows)).warnings).toEqual([saying("does not say why")]);
    expect((await onlyJob(...rows, "A (x),COMPLETED,0,2,16 GB,4h,1h,2 GB")).warnings).toEqual([]);
  });

  test("a larger retry that nearly fills the failed request shows a lack of memory", async () => {
    const rows = ["A (x),FAILED,1,1,16 GB,4h,1h,-", "A (x),COMPLETED,0,2,32 GB,4h,1h,13 GB"];
    expect((await onlyJob(TRACE, ...rows)).memoryMib).toBe(24 * 1024);
  });

  test.each([137, 140, 143])("exit %i at the time limit raises time, not memory", async (exit) => {
    expect(await onlyJob(TRACE, SMALL, `A (x),FAILED,${exit},1,16 GB,4h,3h 59m,-`)).toMatchObject({
      kills: 0,
      memoryMib: 2560,
      timeSeconds: 8 * HOUR,
      warnings: [saying("timed out after 4h")],
    });
  });
});

describe("retries", () => {
  test("are compared with the first request, and their cost is counted apart", async () => {
    const rows = ["A (x),FAILED,140,1,12 GB,4h,4h,-", "A (x),COMPLETED,0,2,24 GB,8h,5h,11 GB"];
    expect(adviceJson(await adviceFor(lines(TRACE, ...rows)))).toMatchObject({
      jobs: [
        {
          requested_memory_bytes: 12 * GIB,
          memory_mb: 14 * 1024,
          requested_time_seconds: 4 * HOUR,
          max_runtime_seconds: 5 * HOUR,
          time_seconds: 10 * HOUR,
          retried_runs: 1,
          saved_gib_hours: -2 * 5,
          retry_gib_hours: 12 * 4 + 12 * 5,
          retry_saved_gib_hours: 12 * 4 + 12 * 5,
          warnings: [],
        },
      ],
    });
  });

  test("that no size would have prevented save nothing", async () => {
    const rows = ["A (x),FAILED,143,1,8 GB,4h,1h,-", "A (x),COMPLETED,0,2,8 GB,4h,1h,1 GB"];
    expect(await onlyJob(TRACE, ...rows)).toMatchObject({
      retryGibHours: 8,
      retrySavedGibHours: 0,
    });
  });
});

test.each([
  ["is twice the longest run", "4,380%,24h,2h", 4],
  ["allows for fewer CPUs", "16,380%,24h,2h", 5],
  ["keeps a limit that left a margin", "4,380%,3h,2h", 3],
  ["is not cut below an hour", "4,380%,24h,1m", 1],
  ["is unknown if a runtime is", "4,380%,24h,-", null],
])("the time %s", async (_, cells, hours) => {
  const job = await onlyJob("name,cpus,%cpu,time,realtime,peak_rss", `A,${cells},1 GB`);
  expect(job.timeSeconds).toBe(hours && hours * HOUR);
});

test("Snakemake's runtime is in minutes", async () => {
  const job = await onlyJob("rule_name\ts\tmax_rss\tresources", "a\t60\t100\t{'runtime': 90}");
  expect(job.requestedSeconds).toBe(90 * 60);
});

describe("steps", () => {
  const OVERLAPPING = fixture("overlapping-steps.txt");

  test("that overlap are added up", async () => {
    const { jobs } = await adviceFor(OVERLAPPING);
    expect(jobs).toMatchObject([{ memoryMib: 20 * 1024, warnings: [] }]);
  });

  test("with a start but no length may overlap", async () => {
    const steps = [0, 1].map((id) => `1.${id}|task|2026-03-04T10:00:00|1|4G`);
    const text = lines("JobID|JobName|Start|NTasks|MaxRSS", "1|a|||", ...steps);
    expect(await warned(text)).toEqual({ a: saying("add Start and End") });
  });

  const step = (id: number, cells: string) => `1.${id}|task|${cells}`;
  test.each([
    ["add Start", [0, 1].map((id) => step(id, "COMPLETED|0:0|00:20:00|||1|4G"))],
    ["has no peak", [step(0, "COMPLETED|0:0|00:50:00|||1|")]],
    ["steps was killed", [step(0, "CANCELLED|0:9|00:50:00|||1|1G")]],
  ])("that may hide a need warn: %s", async (words, steps) => {
    const text = lines(SACCT, ...slurmJob(1, "a", "COMPLETED|0:0", "10M"), ...steps);
    expect(await warned(text)).toEqual({ a: saying(words) });
  });
});

describe("a row that is left out", () => {
  const TWO_JOBS = lines(TRACE, SMALL, SMALL.replace("A", "B"));

  test.each([
    ["A (x),COMPLETED,0,1,16 GB,4h,1h,-5 GB\n", "could not be read"],
    ["A (x),COMPLETED,0,1\n", "could not be read"],
    ["A (x),COMPL", "ended early"],
    ["A (x),COMPLETED,0,1,16 GB,4h,1h,-\n", "no peak recorded"],
    ["A (x),COMPLETED,0,1,16 GB,4h,1h,12345678", "no line break"],
    ["A (x),COMPLETED,0,1,16 GB,4h,1h,4 KB\n", "less than any process"],
    ["A (x),COMPLETED,0,1,16 GB,4h,1h,900 GB\n", "over twice its request"],
    ["A (x),COMPLETED,0,1,-,4h,1h,30 TB\n", "more than a node"],
    ["A (x),RUNNING,-,1,16 GB,4h,3h,-\n", "had not ended"],
  ])("or cannot be true warns on its job alone: %j", async (row, words) => {
    expect(await warned(TWO_JOBS + row)).toEqual({ A: saying(words) });
  });

  test.each(["A", ",COMPLETED,0,1,16 GB,4h,1h,9 GB\n"])("warns on all: %j", async (row) => {
    const warning = saying("may be of this job");
    expect(await warned(TWO_JOBS + row)).toEqual({ A: warning, B: warning });
  });

  test.each([
    "Done.\n",
    ",COMPLETED,0,1,16 GB,4h,1h,1 GB\n",
    "A (x),COMPLETED,0,1,16 GB,4h,2s,-\n",
    "A (x),COMPLETED,0,1,1 GB,4h,1h,-\n",
    "A (x),RUNNING,-,1,16 GB,4h,1h,-\n",
  ])("and could change no figure is harmless: %j", async (row) => {
    expect(await warned(TWO_JOBS + row)).toEqual({});
  });

  test.each([
    ["MaxRSS", slurmJob(3, "a", "COMPLETED|0:0", "123456789+")],
    ["JobID", slurmJob(3, "a", "COMPLETED|0:0", "9G").map((row) => row.replace(/^[^|]*/, "3_12+"))],
  ])("because sacct cut its %s names -P", async (_, rows) => {
    const others = ["a", "b"].flatMap((name, id) => slurmJob(id, name, "COMPLETED|0:0", "2G"));
    expect(await warned(lines(SACCT, ...others, ...rows))).toEqual({ a: saying("sacct with -P") });
  });

  test("as an orphan step warns on the jobs that used less", async () => {
    const jobs = [slurmJob(1, "a", "COMPLETED|0:0", "2G"), slurmJob(2, "b", "COMPLETED|0:0", "9G")];
    const [, orphan] = slurmJob(3, "a", "COMPLETED|0:0", "5G");
    expect(await warned(lines(SACCT, ...jobs.flat(), orphan))).toEqual({ a: saying("no job") });
  });
});

test("a peak below the last reading cannot be true", async () => {
  const text = lines("name,rss,peak_rss", "A,5 GB,1 GB", "B,1 GB,1 GB");
  expect(await warned(text)).toEqual({ A: saying("below its rss") });
});
