import { describe, expect, test } from "vitest";
import { fixture, fixturePath, GIB, lines, MIB, read, readPaths } from "./records.js";

const PARSABLE = fixture("sacct-parsable.txt");
const JSON_DUMP = fixture("sacct-22.05.json");

describe.each([
  ["-P", PARSABLE],
  ["--parsable", PARSABLE.replaceAll("\n", "|\n")],
  ["--delimiter", PARSABLE.replaceAll("|", "|#")],
  ["--json", JSON_DUMP],
  ["jq .jobs", JSON.stringify(JSON.parse(JSON_DUMP).jobs, null, 2)],
])("jobs captured from Slurm with %s", (_, text) => {
  test("take their usage from their steps", async () => {
    const { runs, skipped, notes } = await read(text);
    expect(runs).toMatchObject([
      { job: "align", peakMemoryBytes: 117328 * 1024, requestedMemoryBytes: 2 * GIB },
      { job: "align", runtimeSeconds: 5, requestedCpus: 2, meanCpus: expect.closeTo(0.089, 2) },
      {
        job: "solve",
        peakMemoryBytes: (149340 + 11036) * 1024,
        requestedMemoryBytes: 1000 * MIB,
        nodes: 2,
      },
      { job: "sort-a-long-name", outcome: "out_of_memory" },
      { job: "broken", outcome: "failed" },
      { job: "count_reads", outcome: "succeeded", warning: null },
    ]);
    expect(skipped).toEqual({ out_of_memory: 1, failed: 1 });
    expect(notes).toContain("page cache");
  });
});

test("reads the fixed-width form, and says that it cuts names", async () => {
  const { runs, notes } = await read(fixture("sacct-fixed-width.txt"));
  expect(runs[2]).toMatchObject({ job: "solve", peakMemoryBytes: (2 * 74796 + 11036) * 1024 });
  expect(runs[3]).toMatchObject({ job: "sort-a-lo+", outcome: "out_of_memory" });
  expect(notes).toContain("sacct -P prints names whole");
});

test("a job is the same run as text and as JSON", async () => {
  const paths = ["sacct-parsable.txt", "sacct-22.05.json"].map(fixturePath);
  expect((await readPaths(paths)).skipped.repeated).toBe(6);
});

test("steps need not follow their job", async () => {
  const [header, ...rows] = PARSABLE.trim().split("\n");
  const { runs } = await read(lines(header, ...rows.toReversed()));
  expect(runs.toReversed()).toEqual((await read(PARSABLE)).runs);
});

test("a long dump keeps every job with its steps", async () => {
  const jobs = Array.from({ length: 12_000 }, (_, id) => `${id}|a|\n${id}.batch|batch|1G`);
  const { tally } = await read(`JobID|JobName|MaxRSS\n${jobs.join("\n")}\n`);
  expect([tally.runs, tally.rows]).toEqual([12_000, 12_000]);
});

test.each([
  ["48G", 24 * GIB],
  ["1.50G", 0.75 * GIB],
  ["4000Mc", 16_000 * MIB],
  ["4Gn", 4 * GIB],
  ["0n", null],
])("a request of %s for 8 CPUs on 2 nodes", async (request, nodeBytes) => {
  const header = "JobID|JobName|State|ReqMem|AllocCPUS|NNodes|Elapsed|TotalCPU|MaxRSS";
  const { runs } = await read(
    lines(header, `1|a|CANCELLED by 1000|${request}|8|2|1-02:03:04|05:30.123|`),
  );
  expect(runs).toMatchObject([
    { outcome: "cancelled", requestedMemoryBytes: nodeBytes, runtimeSeconds: 93_784 },
  ]);
  expect(runs[0].meanCpus).toBeCloseTo(330.123 / 93_784 / 2, 9);
});

test("a step out of memory outranks its job's state", async () => {
  const rows = ["1|a|FAILED|", "1.0|x|OUT_OF_MEMORY|1G", "2|a|COMPLETED|", "2.0|x|OUT_OF_ME+|1G"];
  const { skipped } = await read(lines("JobID|JobName|State|MaxRSS", ...rows));
  expect(skipped).toEqual({ out_of_memory: 2 });
});

test.each([
  ["4|512M|", 2 * GIB, null],
  ["4||", 4 * GIB, null],
  ["||mem=3G", 3 * GIB, null],
  ["|512M|", GIB, expect.stringContaining("one task's peak")],
])("a node needs all its tasks' memory: %s", async (cells, peakMemoryBytes, warning) => {
  const header = "JobID|JobName|MaxRSS|NTasks|AveRSS|TRESUsageInTot";
  const { runs } = await read(lines(header, "1|a||||", `1.0|x|1G|${cells}`));
  expect(runs).toMatchObject([{ peakMemoryBytes, warning }]);
});

test.each([
  ["0f8fad5b-d9cb-469f-a165-70867728950e", "rule_map_reads", "map_reads"],
  ["0f8fad5b-d9cb-469f-a165-70867728950e", "map_reads", "map_reads"],
  ["snakejob.map_reads.12.sh", "", "map_reads"],
  ["nf-ALIGN_(liver)", "", "nf-ALIGN"],
  ["snug-12.2-9864360e-python3_train.py", "", "python3_train.py"],
  ["snug-pilot-de716426", "", "snug-pilot"],
  ["train", "rule_of_thumb", "train"],
  ["lab_0f8fad5b-d9cb-469f-a165-70867728950e", "rule_map_wildcards_liver_1", "map"],
  ["0f8fad5b-d9cb-469f-a165-70867728950e", "", "0f8fad5b-d9cb-469f-a165-70867728950e"],
  ["parsl.sim.block-12.1767093652.4830472", "", "parsl.sim"],
  ["cromwell_1a2b3c4d_align", "", "cromwell_align"],
  ["toil_job_17_CWLJob", "", "CWLJob"],
  ["job0cc175b9c0f1b6a831c399e269772661", "", "job"],
  ["fit_2026-03-04T10:00:59", "", "fit"],
  ["20260304_fit_1767093652", "", "fit"],
  ["ipengine-1798633632-g43b", "", "ipengine"],
  ["Sim__1__False_dcf77c56c1_0To1", "", "Sim__1__False"],
  ["stage2", "", "stage2"],
  ["SRR12345678", "", "SRR12345678"],
  ["GCC-13.2.0-defaced", "", "GCC-13.2.0-defaced"],
])("the job named %s with the comment %s", async (name, comment, job) => {
  const { runs } = await read(lines("JobID|JobName|Comment|MaxRSS", `1|${name}|${comment}|1G`));
  expect(runs[0].job).toBe(job);
});

test.each([
  ["side by side", ["00-30", "00-30", "10-20", "15-30"], 1, 17],
  ["one after another", ["00-10", "10-20", "20-20", "20-30"], 1, 5],
  ["two at a time", ["00-10", "00-15", "10-30", "15-30"], 1, 9],
  ["each on one of two nodes", ["00-30", "00-30", "00-30", "00-30"], 2, 9],
])("steps of 4 GB run %s, beside a script of 1 GB", async (_, spans, nodes, gib) => {
  const times = (span: string) => span.split("-").map((second) => `2026-03-04T10:00:${second}`);
  const rows = [
    ["6", "farm", ...times("00-30"), nodes, "", ""],
    ["6.batch", "batch", ...times("00-30"), 1, 1, "1G"],
    ...spans.map((span, step) => [`6.${step}`, "task", ...times(span), 1, 1, "4G"]),
  ];
  const header = "JobID|JobName|Start|End|NNodes|NTasks|MaxRSS";
  const { runs } = await read(lines(header, ...rows.map((row) => row.join("|"))));
  expect(runs[0].peakMemoryBytes).toBe(gib * GIB);
});

test("without their starts, steps that outlast their job in sum ran side by side", async () => {
  const steps = [0, 1, 2, 3].map((step) => `6.${step}|task|30:00|1|4G`);
  const { runs } = await read(
    lines("JobID|JobName|Elapsed|NTasks|MaxRSS", "6|farm|1:00:00||", ...steps),
  );
  expect(runs[0].peakMemoryBytes).toBe(8 * GIB);
});

test("a script that outlives a step which Slurm cancelled over the limit ran out of memory", async () => {
  const rows = ["2|a|COMPLETED|50M|", "2.batch|batch|COMPLETED||9M", "2.0|x|CANCELLED by 0||107M"];
  const { skipped } = await read(lines("JobID|JobName|State|ReqMem|MaxRSS", ...rows));
  expect(skipped).toEqual({ out_of_memory: 1 });
});

test("a name may hold the separator", async () => {
  const { runs } = await read(lines("JobID|JobName|MaxRSS", "1|a|b|", "1.batch|batch|1G"));
  expect(runs).toMatchObject([{ job: "a|b", peakMemoryBytes: GIB }]);
});

test("a job with an unreadable step is left out whole, rather than understated", async () => {
  const rows = ["1|a|", "1.batch|batch|1M", "1.0|x|10121984+", "2|b|", "2.0|x|1G", "3.0|x|1G"];
  const { runs, skipped } = await read(lines("JobID|JobName|MaxRSS", ...rows));
  expect(runs.map((run) => run.job)).toEqual(["b"]);
  expect(skipped).toEqual({ unreadable: 1, orphan_step: 1 });
});

test("reads the lists and wrapped numbers of newer JSON", async () => {
  const mem = (count: number) => [{ type: "mem", count }];
  const job = {
    job_id: 9,
    name: "fit",
    state: { current: ["COMPLETED"] },
    time: { elapsed: 60, end: { set: true, infinite: false, number: 1_700_000_000 } },
    tres: { requested: mem(4096) },
    steps: [{ state: ["COMPLETED"], tasks: { count: 1 }, tres: { requested: { max: mem(GIB) } } }],
  };
  expect((await read(JSON.stringify({ jobs: [job] }))).runs).toMatchObject([
    { job: "fit", peakMemoryBytes: GIB, requestedMemoryBytes: 4 * GIB, endSeconds: 1_700_000_000 },
  ]);
});

test("JSON that is cut off gives its whole jobs", async () => {
  const { runs, skipped } = await read(JSON_DUMP.slice(0, -50));
  expect(runs).toHaveLength(5);
  expect(skipped.cut_off).toBe(1);
});

test("says how to dump what is missing", async () => {
  await expect(read(lines("JobID|JobName|State", "1|a|COMPLETED"))).rejects.toThrow(
    /has no MaxRSS.* run: sacct -P/,
  );
  await expect(read(PARSABLE.replace(/.*\n/, ""))).rejects.toThrow("--noheader");
  await expect(read('{"jobs": [{"job_id": 1}]}')).rejects.toThrow("neither sacct --json");
  const { notes } = await read(lines("JobID|JobName|MaxRSS", "1|a|"));
  expect(notes).toContain("-X leaves out");
});

test("JSON may be in a Markdown fence", async () => {
  const json = JSON.stringify({ jobs: [{ name: "a", state: { current: "FAILED" }, steps: [] }] });
  expect((await read(lines("```json", json, "```"))).skipped).toEqual({ failed: 1 });
});
