import { existsSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Home } from "../support/home.js";
import { fixture, fixturePath, GIB, lines, traceOf } from "./records.js";

const TRACE = fixturePath("nextflow.txt");
/** Three runs of 1 GiB teach the percentile policy 1280 MiB, which the fourth outgrows. */
const GROWING = lines(
  "job,requested_memory_bytes,peak_memory_bytes,runtime_seconds",
  ...[1, 1, 1, 1.5].map((gib) => `a,${4 * GIB},${gib * GIB},3600`),
);

test("advise prints a table and the saving, with no server and nothing stored", async () => {
  const home = new Home();
  const { stdout, stderr } = await home.snug(["advise", TRACE]);
  expect(stdout).toMatch(/^RNA:ALIGN +2 +32 GB +7.5 GB +10 GB +8 → 4 +5h +76.5 +69% +-$/m);
  expect(stdout).not.toContain("!");
  expect(stdout).toContain("The advice saves 65.4 GiB-h (67%).");
  expect(stderr).toBe("snug: left out 2 rows: 1 failed, 1 ran out of memory\n");
  expect(existsSync(home.env.SNUG_HOME!)).toBe(false);
});

test("the table marks a job that has a warning", async () => {
  const { stdout, stderr } = await new Home().snug(["advise", fixturePath("other-exit-code.txt")]);
  expect(stdout).toMatch(/^ASM +5 +16 GB +3 GB +! 32 GB .*\n\n! marks a job with a warning/m);
  expect(stderr).toContain("ASM: a run failed at 32 GB as if out of memory");
});

test("advise --json reads gzip from stdin", async () => {
  const input = gzipSync(fixture("nextflow.txt"));
  const advice = JSON.parse(await new Home().ok(["advise", "--json", "-"], { input }));
  expect(advice.jobs[0]).toMatchObject({
    job: "RNA:ALIGN",
    runs: 2,
    max_peak_memory_bytes: 7.5 * GIB,
    memory_mb: 10_240,
    cpus: 4,
  });
  expect(advice.skipped).toMatchObject([
    { cause: "failed", count: 1 },
    { cause: "out_of_memory", count: 1 },
  ]);
});

test("a name cannot act on the terminal", async () => {
  const stdout = await new Home().ok(["advise", "-"], { input: traceOf(["a\x1b[2Jb"]) });
  expect(stdout).toContain("a\\x1b[2Jb");
});

test("advise --html writes a report, but never over a trace", async () => {
  const home = new Home();
  const trace = home.write("trace.txt", GROWING);
  await home.ok(["advise", trace, "--html", "report.html"]);
  expect(readFileSync(home.path("report.html"), "utf8")).toMatch(/^<!doctype html>.*<svg/s);
  expect((await home.snug(["advise", "--html", trace, TRACE])).status).toBe(2);
  expect(readFileSync(trace, "utf8")).toBe(GROWING);
});

test("advise --html overwrites its own report, and no other page", async () => {
  const home = new Home();
  const page = "<!DOCTYPE html><title>Nextflow Workflow Report</title>";
  const other = home.write("report.html", page);
  const { status, stderr } = await home.snug(["advise", TRACE, "--html", other]);
  expect([status, readFileSync(other, "utf8")]).toEqual([2, page]);
  expect(stderr).toContain("not snug's report");
  const own = home.write("own.html", "<!doctype html>\n<title>Memory advice from snug</title>");
  for (const file of [own, own, home.write("empty.html", "")]) {
    await home.ok(["advise", TRACE, "--html", file]);
    expect(readFileSync(file, "utf8")).toContain("<svg");
  }
});

test("snug reads the TOML that advise writes", async () => {
  const home = new Home();
  home.write("snug.toml", await home.ok(["advise", TRACE, "--emit", "toml"]));
  expect(await home.ok(["config", "show", "RNA:ALIGN"])).toMatch(/memory +10G/);
});

test.each([
  [["advise", "missing.txt"], "missing.txt: no such file"],
  [["advise", TRACE, "--requested", "4"], "--requested 4: give a unit"],
  [["advise", TRACE, "--emit", "snakemake"], "cannot name RNA:ALIGN"],
  [["replay", TRACE, "--policy", "best"], "requested, percentile, adaptive"],
  [["import", "-"], "stdin: empty"],
])("%j is refused in one line", async (args, message) => {
  const { status, stdout, stderr } = await new Home().snug(args);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(message)]);
});

test("replay compares the policies, or shows one's allocations", async () => {
  const home = new Home();
  home.write("runs.csv", GROWING);
  const table = await home.ok(["replay", "runs.csv"]);
  expect(table).toMatch(/^runs.csv +requested +4 +4.5 +11.5 +0$/m);
  expect(table).toMatch(/^runs.csv +percentile +4 +4.5 +10.6 +1$/m);
  expect(table).toMatch(/^adaptive +\d\.\d{3} +[\d.]+%$/m);
  expect(await home.json("replay", "runs.csv", "--policy", "requested")).toMatchObject({
    files: [{ file: "runs.csv", used_gib_hours: 4.5, wasted_gib_hours: 11.5, killed_runs: 0 }],
    waste_ratio: expect.closeTo(11.5 / 10.625, 6),
    killed_share: 0,
  });
  const allocations = await home.ok([
    "replay",
    "runs.csv",
    "--policy",
    "percentile",
    "--allocations",
  ]);
  expect(allocations.trimEnd().split("\n").slice(2)).toEqual([
    '{"row": 3, "allocations_mib": [4096]}',
    '{"row": 4, "allocations_mib": [1280, 1920]}',
  ]);
});

test("import teaches a job once, however often its file grows or comes again", async () => {
  const home = await Home.withServer();
  const trace = (runs: number) => lines("job,peak_memory_bytes", ...Array(runs).fill("fit,400M"));
  home.write("runs.csv", trace(3));
  expect(await home.json("import", "runs.csv")).toMatchObject({ added: 3, repeated: 0, jobs: 1 });
  home.write("runs.csv", trace(4));
  expect(await home.json("import", "runs.csv")).toMatchObject({ added: 1, repeated: 3 });
  expect(await home.json("jobs")).toMatchObject([{ job: "fit", learned: { runs: 4 } }]);
  const run = ["run", "--job", "fit", "--sizing", "percentile", "-c", "echo $SNUG_MEMORY_MIB"];
  expect(await home.ok(run)).toBe("512\n");
});

test("import sends more runs than one call takes", async () => {
  const home = await Home.withServer();
  home.write("runs.csv", `job,peak_memory_bytes\n${"fit,400M\n".repeat(10_001)}`);
  expect(await home.json("import", "runs.csv")).toMatchObject({ added: 10_001, repeated: 0 });
});
