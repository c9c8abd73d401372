import { describe, expect, test } from "vitest";
import { advise } from "../../src/history/advice/advise.js";
import { adviceJson } from "../../src/history/advice/json.js";
import { writeSettings } from "../../src/history/advice/settings.js";
import { adviceFor, fixture, folderOf, GIB, lines } from "./records.js";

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

describe("a failure within seconds", () => {
  const failure = (exit: number, attempt = 1) =>
    `A (x),FAILED,${exit},${attempt},${16 * attempt} GB,4h,15s,-`;

  test.each([
    [9, 16 * 1024, ["as if out of memory"]],
    [-9, 16 * 1024, ["as if out of memory"]],
    [265, 16 * 1024, ["as if out of memory"]],
    [2147483647, 2560, ["does not say why"]],
    [1, 2560, []],
    [-1, 2560, []],
  ])("is judged by its exit code, %i", async (exit, memoryMib, words) => {
    const job = await onlyJob(TRACE, SMALL, failure(exit));
    expect(job).toMatchObject({ memoryMib, warnings: words.map(saying) });
  });

  test("warns if it comes again under a larger request", async () => {
    const job = await onlyJob(TRACE, SMALL, failure(1), failure(1, 2));
    expect(job.warnings).toEqual([saying("does not say why")]);
  });
});

test.each([
  [2, 3840, "it is not what --requested says"],
  [8, 12 * 1024, "ran out of memory at 8 GB"],
])("--requested %iG never clears a kill", async (gib, memoryMib, words) => {
  const text = lines("name,exit,realtime,peak_rss", "A (x),137,1h,-", "A (y),0,1h,3 GB");
  const { jobs } = await adviceFor(text, { requestedBytes: gib * GIB });
  expect(jobs).toMatchObject([{ memoryMib, requestedBytes: gib * GIB, warnings: [saying(words)] }]);
});

test.each([
  ["DEADLINE|0:0", "1G", "timed out after 2h00m"],
  ["OUT_OF_MEMORY|0:125", "17G", "at 16 GB (it reached 17 GB)"],
  ["REQUEUED|0:0", "12G", "was requeued"],
])("a warning says what happened: %s", async (ending, peak, words) => {
  const rows = [
    slurmJob(1, "a", "COMPLETED|0:0", "2G"),
    slurmJob(2, "a", ending, peak, "02:00:00"),
  ];
  expect((await onlyJob(SACCT, ...rows.flat())).warnings).toEqual([saying(words)]);
});

test("-X is not blamed where other jobs have steps", async () => {
  const [bare] = slurmJob(2, "a", "COMPLETED|0:0", "");
  const { tally } = await adviceFor(lines(SACCT, ...slurmJob(1, "a", "COMPLETED|0:0", "2G"), bare));
  expect(tally.notes.join()).not.toContain("-X");
});

test.each([
  [["A,2s,3 MB", "A,25s,0"], 1],
  [["A,2s,4 KB"], 1],
  [["A,2s,3 MB", "A,2s,0"], 0],
])("short runs need a sound peak from one as long: %j", async (rows, warnings) => {
  expect((await onlyJob("name,realtime,peak_rss", ...rows)).warnings).toHaveLength(warnings);
});

test.each([
  ["a longer run's load is unknown", "COMPLETED,5h,-", null],
  ["a longer run's load is 0", "COMPLETED,5h,0%", null],
  ["a run of unknown load might pass the limit", "COMPLETED,50m,-", null],
  ["a longer run was cancelled", "ABORTED,7h,760%", null],
  ["a runtime is unknown", "COMPLETED,-,90%", null],
  ["a run of unknown load cannot pass the limit", "COMPLETED,5m,-", 1],
])("CPUs, where %s", async (_, cells, cpus) => {
  const header = "name,cpus,peak_rss,status,realtime,%cpu";
  const job = await onlyJob(header, "A,8,1 GB,COMPLETED,1h,90%", `A,8,1 GB,${cells}`);
  expect(job.cpus).toBe(cpus);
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

  /** Two steps of an hour, which use 1 GB each, in a job of 4 CPUs and 16 GB. */
  const farm = (grant: string, secondStart: string) =>
    lines(
      "JobID|JobName|Start|Elapsed|TotalCPU|AllocTRES|NTasks|MaxRSS",
      "1|a|2026-03-04T10:00:00|02:00:00|00:10:00|cpu=4,mem=16G||",
      `1.0|task|2026-03-04T10:00:00|01:00:00||${grant}|1|1G`,
      `1.1|task|2026-03-04T${secondStart}:00|01:00:00||${grant}|1|1G`,
    );

  test.each([
    ["cpu=1,mem=4G", "10:00", null, ["reserved 8 GB"]],
    ["cpu=1,mem=1G", "10:00", null, []],
    ["cpu=4,mem=16G", "10:00", null, []],
    ["cpu=4,mem=4G", "11:00", 1, ["reserved 4 GB"]],
    ["cpu=2,mem=16G", "11:00", null, []],
    ["cpu=4,mem=16G", "11:00", 1, []],
  ])("with %s, the second at %s, still fit their job", async (grant, start, cpus, words) => {
    const { jobs } = await adviceFor(farm(grant, start));
    expect(jobs).toMatchObject([{ cpus, warnings: words.map(saying) }]);
  });

  test("with shares are told what --mem does to --mem-per-cpu", async () => {
    const { text } = writeSettings("sbatch", await adviceFor(farm("cpu=1,mem=1G", "10:00")));
    expect(text).toMatch(/Remove any --mem-per-cpu.*Warning: under --mem, a step/s);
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

describe("a file that gives no runs", () => {
  const BENCHMARK = lines("s\tmax_rss", "100\t900");
  const NO_TASKS = '<html><script>window.data = { "trace":null }</script>';
  const NO_PEAKS = lines("name,status,exit", "A (y),FAILED,137");

  async function warnedIn(files: Record<string, string>) {
    const { jobs } = await advise([folderOf(files)]);
    return jobs.filter(({ warnings }) => warnings.join().includes("1 file")).map(({ job }) => job);
  }

  test.each([
    ["align/big.txt", "", ["align"]],
    ["align/big.txt", "100\t30000\n", ["align"]],
    ["align/big.txt", "s\tmax_rss\n", ["align"]],
    ["align/README.md", "Hello\n", []],
  ])("warns on the rule that it lies with: %s of %j", async (path, text, jobs) => {
    const files = { "align/a.txt": BENCHMARK, "sort/a.txt": BENCHMARK, [path]: text };
    expect(await warnedIn(files)).toEqual(jobs);
  });

  test.each([
    ["report_2.html", NO_TASKS, ["A"]],
    ["trace_2.txt", NO_PEAKS, ["A"]],
    ["report_1.html", NO_TASKS, []],
    ["trace_2.txt", lines(TRACE), []],
    ["samples.csv", lines("name,status", "s1,0"), []],
  ])("warns on all if it hides another launch: %s of %j", async (path, text, jobs) => {
    expect(await warnedIn({ "trace_1.txt": lines(TRACE, SMALL), [path]: text })).toEqual(jobs);
  });
});

test("a peak below the last reading cannot be true", async () => {
  const text = lines("name,rss,peak_rss", "A,5 GB,1 GB", "B,1 GB,1 GB");
  expect(await warned(text)).toEqual({ A: saying("below its rss") });
});
