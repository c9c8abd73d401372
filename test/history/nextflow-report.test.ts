import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readNextflowReport } from "../../src/history/formats/nextflow-report.js";
import { readImportedRuns } from "../../src/history/held-runs.js";
import { HISTORY_LIMITS } from "../../src/history/limits.js";
import type { RecordedRun, Source } from "../../src/history/record.js";
import { reportHtml } from "../../src/history/report/report.js";
import { Tally } from "../../src/history/tally.js";
import { adviceFor, fileOf, folderOf, GIB, lines, read, readPaths, traceOf } from "./records.js";

const HEAD = "<!DOCTYPE html>\n<html><title>[tiny_turing] Nextflow Workflow Report</title>\n";
const TIMELINE = `<!doctype html><h3>Processes execution timeline</h3>
<script>window.data = { "elapsed": "1m", "processes": [] };</script>`;

/** As Nextflow writes a task: every value a string, escaped for JavaScript. */
function task(hash: string, peakBytes: number | string, process = "RNA:ALIGN") {
  const fields = {
    hash,
    process,
    name: `${process} (it's)`,
    status: "COMPLETED",
    exit: "0",
    realtime: "600000",
    "%cpu": "196.5",
    peak_rss: String(peakBytes),
    script: `awk '{ print "]}" }' \\\n  a\\'b </script> \\`,
    cpus: "4",
    memory: String(8 * GIB),
  };
  return JSON.stringify(fields).replace(/['/]/g, "\\$&");
}

function page(trace: string, scripts = "if (window.data.trace == null) {}") {
  const data = `window.data = { "trace":${trace}, "summary":[{"cpu":NaN}] };`;
  return `${HEAD}<script>${scripts}\n  ${data}\n</script></html>\n`;
}

const listOf = (...tasks: string[]) => `[\n${tasks.join()}]`;
/** The second peak lies halfway between two tenths of a GB. */
const PEAKS = [7_708_672, 1.25 * GIB];
const REPORT = page(listOf(task("aa/1", PEAKS[0]), task("aa/2", PEAKS[1])));
const traceWith = (...peaks: (string | number)[]) =>
  lines(
    "hash\tname\tstatus\tpeak_rss",
    ...peaks.map((peak, at) => `aa/${at + 1}\tRNA:ALIGN (it's)\tCOMPLETED\t${peak}`),
  );
const HUMAN_TRACE = traceWith("7.4 MB", "1.2 GB");

test("a report gives each task's request and exact peak", async () => {
  const { runs, skipped } = await read(page(listOf(task("aa/1", GIB), task("aa/2", "-"))));
  expect(runs[0]).toMatchObject({
    job: "RNA:ALIGN",
    peakMemoryBytes: GIB,
    requestedMemoryBytes: 8 * GIB,
    runtimeSeconds: 600,
    requestedCpus: 4,
    meanCpus: 1.965,
  });
  expect(skipped).toEqual({ unmeasured: 1 });
});

test.each([
  ["after a line of megabytes", REPORT.replace("<script>", `<script>${"f();".repeat(1e6)}`)],
  ["saved by a browser", `<!-- saved from url=(0014)about:internet -->\n${REPORT}`],
  ["with CRLF", REPORT.replaceAll("\n", "\r\n")],
  ["gzipped", gzipSync(REPORT)],
])("a report reads the same %s", async (_, content) => {
  expect((await read(content)).runs).toEqual((await read(REPORT)).runs);
});

async function runsIn(pieces: Iterable<string>) {
  const runs: RecordedRun[] = [];
  const source: Source = {
    path: "report.html",
    options: { times: true },
    guessRule: () => "",
    run: (run) => runs.push(run),
    skip: (cause) => expect.fail(cause),
    note: () => {},
  };
  const stream = async function* () {
    yield* pieces;
  };
  await readNextflowReport(stream(), source);
  return runs;
}

test("a report may arrive cut at any character", async () => {
  const runs = await runsIn(page(listOf(task("aa/1", GIB, "A'\\'B"), task("aa/2", GIB))));
  expect(runs.map(({ job }) => job)).toEqual(["A'\\'B", "RNA:ALIGN"]);
});

test.each([
  ["human", HUMAN_TRACE],
  ["raw", traceWith(...PEAKS)],
])("beside a trace in %s units, each task counts once, from the report", async (_, trace) => {
  const folder = folderOf({ "a-trace.txt": trace, "report.html": REPORT, "time.html": TIMELINE });
  for (const paths of [[folder], [join(folder, "a-trace.txt"), join(folder, "report.html")]]) {
    const { runs, skipped, notes } = await readPaths(paths);
    expect(notes).not.toContain("does not say what memory");
    expect(runs).toMatchObject(
      PEAKS.map((peakMemoryBytes) => ({ peakMemoryBytes, requestedMemoryBytes: 8 * GIB })),
    );
    expect(skipped).toEqual({ repeated: 2 });
  }
});

test("a trace whose tasks cannot be told from the report's is pointed out", async () => {
  const trace = lines("name,peak_rss", "RNA:ALIGN (a),1.2 GB");
  const { notes } = await readPaths([folderOf({ "report.html": REPORT, "trace.txt": trace })]);
  expect(notes).toContain("trace.txt has no hash column");
});

test("a report imports nothing new after its default trace", async () => {
  const fingerprints = async (text: string) =>
    (await readImportedRuns([fileOf(text)], {}, new Tally())).map((run) => run.fingerprint);
  expect(await fingerprints(REPORT)).toEqual(await fingerprints(HUMAN_TRACE));
});

test("a report without its tasks gives way to the trace beside it", async () => {
  const folder = folderOf({ "report.html": page("null"), "trace.txt": HUMAN_TRACE });
  const { runs, notes } = await readPaths([folder]);
  expect(runs).toHaveLength(2);
  expect(notes).toContain("report.maxTasks");
});

test("a report that ends among its tasks gives the whole ones, and says so", async () => {
  const { runs, skipped } = await read(REPORT.slice(0, REPORT.lastIndexOf("peak_rss")));
  expect([runs.length, skipped]).toEqual([1, { cut_off: 1 }]);
});

test.each([
  ["too many tasks", page("null"), "raise report.maxTasks"],
  ["no tasks", page("[\n]"), "no rows"],
  ["no scripts", `${HEAD}</html>`, "saved without its scripts"],
  ["a timeline", TIMELINE, "Nextflow's timeline"],
  ["something else", "<html><p>Hello", "a page with no tasks"],
  ["other fields", page('[{"name":"A"}]'), "no peak_rss"],
  ["code among its tasks", page(listOf(task("aa/1", GIB), "exit()")), "damaged after 1 task"],
  ["endless nesting", page("[".repeat(1000)), "damaged after 0 tasks"],
])("a page with %s is refused", async (_, content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test("snug's own report is refused", async () => {
  const own = await reportHtml(await adviceFor(traceOf(["a"])), ["runs.csv"]);
  await expect(read(own)).rejects.toThrow("snug's own report");
});

test("a page that never ends is refused at the limit", async () => {
  function* endless() {
    for (;;) yield "x".repeat(HISTORY_LIMITS.pageLength / 64);
  }
  await expect(runsIn(endless())).rejects.toThrow("no tasks in the page's first 67,108,864");
});
