import { join } from "node:path";
import { expect, test } from "vitest";
import { folderOf, lines, MIB, read, readPaths } from "./records.js";

const HEADER = "s\th:m:s\tmax_rss\tmax_vms\tmean_load\tcpu_time";
const CLASSIC = lines(HEADER, "100.5000\t0:01:40\t1500.25\t1900.00\t150.00\t201.00");

test("reads the classic form, in which NA, - and 0 are unknown", async () => {
  const unknown = ["NA", "-", "0"].map((peak, row) => `0.${row}1\t0:00:00\t${peak}\tNA\tNA\tNA`);
  const { runs, skipped } = await read(CLASSIC + lines(...unknown), { ruleFrom: "align" });
  expect(runs[0]).toMatchObject({ job: "align", peakMemoryBytes: 1500.25 * MIB, meanCpus: 2 });
  expect(skipped).toEqual({ unmeasured: 3 });
});

test("the extended form and JSON Lines give the same run", async () => {
  const table = lines(
    "s\tmax_rss\trule_name\tthreads\tresources\tinput_size_mb",
    "10.5\t200.5\tsort\t4\t{'_cores': 4, 'mem_mb': 8000}\t{'a.bam': 1.5, 'b 2.bam': 2.5}",
  );
  const record = {
    s: "10.5",
    max_rss: 200.5,
    rule_name: "sort",
    threads: 4,
    resources: { mem_mb: 8000 },
    input_size_mb: { "a.bam": 1.5, "b 2.bam": 2.5 },
  };
  const { runs } = await read(table);
  expect(runs).toMatchObject([
    { job: "sort", requestedMemoryBytes: 8000 * MIB, requestedCpus: 4, inputBytes: 4 * MIB },
  ]);
  const json = await read(`${JSON.stringify(record)}\n\n{"s": "3.`);
  expect(json.runs).toEqual(runs);
  expect(json.skipped).toEqual({ cut_off: 1 });
});

test.each([
  ["benchmarks/align/s1.tsv", undefined],
  ["results/benchmarks/align/s1/lane2.txt", undefined],
  ["benchmarks/align.s1.benchmark.txt", undefined],
  ["benchmarks/SRR1234.align.txt", undefined],
  ["align/s1.tsv", undefined],
  ["align_17.txt", undefined],
  ["benchmarks/s1.align.tsv", "{sample}.{rule}.tsv"],
])("finds the rule in %s", async (path, ruleFrom) => {
  const { runs } = await readPaths([folderOf({ [path]: CLASSIC })], { ruleFrom });
  expect(runs[0].job).toBe("align");
});

test.each([
  ["tools' folders", "align/a kit/coverage/a kit/segment/a", "align kit/coverage kit/segment"],
  ["numbered samples", "align/sample1/chr1 align/sample2/chr1", "align align"],
  ["samples that differ in a number", "align/mouse_1/x align/mouse_2/x", "align align"],
  ["a named sample among numbered ones", "align/liver/x align/s1/x", "align align"],
  ["samples that another rule has too", "align/liver/chr1 sort/liver", "align sort"],
  ["samples below tools", "kit/call/s1/x kit/filter/s1/x", "kit/call kit/filter"],
  ["rules below samples", "s1/align s1/sort s2/s2.align", "align sort align"],
  ["rules below a genome", "hg38/align/a hg38/sort/a", "align sort"],
  ["rules with digits", "bowtie2/a k2/a step1/a step2/a", "bowtie2 k2 step1 step2"],
  ["a word among numbers", "call_1 call_X call_stats_1 sort_all", "call call call_stats sort_all"],
])("tells rules from wildcards: %s", async (_, paths, rules) => {
  const files = paths.split(" ").map((path, at) => {
    return [`benchmarks/${path}.txt`, lines("s\tmax_rss", `${at + 1}\t100`)];
  });
  const { runs } = await readPaths([folderOf(Object.fromEntries(files))]);
  runs.sort((a, b) => a.runtimeSeconds! - b.runtimeSeconds!);
  expect(runs.map(({ job }) => job).join(" ")).toBe(rules);
});

test("a pattern that does not fit is refused", async () => {
  await expect(read(CLASSIC, { ruleFrom: "logs/{rule}.tsv" })).rejects.toThrow("finds no {rule}");
});

test("a pattern may fit only some files, and says where it merges folders", async () => {
  const paths = ["gatk/call/a.txt", "bcftools/call/b.txt", "sort.a.tsv"];
  const folder = folderOf(Object.fromEntries(paths.map((path) => [path, CLASSIC])));
  const { runs, notes } = await readPaths([folder], { ruleFrom: "{rule}/{sample}.txt" });
  expect(runs.map(({ job }) => job)).toEqual(["call", "call", "sort"]);
  expect(notes).toMatch(/bcftools.*gatk.* the one name "call"/);
  expect(notes).toMatch(/sort.a.tsv: .* a guess, here "sort"/);
});

test.each([
  [lines("s\tmax_rss\trule_name", "1\t100\t"), { unnamed: 1 }],
  [lines('{"s": 1, "max_rss": 100, "rule_name": ""}'), { unnamed: 1 }],
  [lines('{"s": 1, "max_rss": 100}'), {}],
])("only a classic benchmark is named by its path: %j", async (text, skipped) => {
  expect((await read(text)).skipped).toEqual(skipped);
  expect((await read(text, { ruleFrom: "a" })).runs).toMatchObject([{ job: "a" }]);
});

test("a folder's like files all count, and its other files are passed over aloud", async () => {
  const files = {
    "sort/a.tsv": CLASSIC,
    "sort/b.tsv": CLASSIC,
    README: "hello\n",
    ".x/c": CLASSIC,
  };
  const folder = folderOf(files);
  const { runs, notes } = await readPaths([folder]);
  expect(runs.map((run) => run.job)).toEqual(["sort", "sort"]);
  expect(notes).toMatch(/passed over 1 file, such as .*README/);
  expect(notes).toMatch(/comes from the path: "sort"/);
  await expect(readPaths([join(folder, "README")])).rejects.toThrow("no header that snug knows");
});
