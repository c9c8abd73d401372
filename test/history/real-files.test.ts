import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HISTORY_LIMITS } from "../../src/history/limits.js";
import { parseNumber } from "../../src/input/numbers.js";
import { fixture, folderOf, GIB, lines, read, readPaths, traceOf } from "./records.js";

const CLEAN = fixture("nextflow.txt");
const TABLE = CLEAN.trim()
  .split("\n")
  .map((line) => line.split("\t"));
const [HEADER, ...ROWS] = CLEAN.trim().split("\n");

function rewritten(separator: string, change = (cell: string) => cell) {
  return lines(...TABLE.map((cells) => cells.map(change).join(separator)));
}

const decimalComma = (cell: string) => cell.replace(".", ",");

test.each(
  Object.entries({
    commas: rewritten(","),
    "spaces after separators": rewritten("; "),
    "closing separators": rewritten(";").replaceAll("\n", ";\n"),
    "quoted cells": rewritten(",", (cell) => `"${cell}"`),
    "decimal commas": rewritten(";", decimalComma),
    "quoted decimal commas": rewritten(",", (cell) => `"${decimalComma(cell)}"`),
    "columns lined up": rewritten("", (cell) => cell.padEnd(26)),
    "columns reversed": lines(...TABLE.map((cells) => cells.toReversed().join("\t"))),
    "another case": lines(HEADER.toUpperCase().replace("PEAK_RSS", "Peak RSS"), ...ROWS),
    "a BOM": `\uFEFF${CLEAN}`,
    CRLF: CLEAN.replaceAll("\n", "\r\n"),
    CR: CLEAN.replaceAll("\n", "\r"),
    "UTF-16": Buffer.from(`\uFEFF${CLEAN}`, "utf16le"),
    "big-endian UTF-16": Buffer.from(`\uFEFF${CLEAN}`, "utf16le").swap16(),
    gzip: gzipSync(CLEAN),
    "titles and blank rows": lines("Run of 2 March", "", HEADER, "\t\t", ...ROWS, "", " "),
    "a repeated header": lines(HEADER, ...ROWS.slice(0, 2), HEADER, ...ROWS.slice(2)),
    "a Markdown fence": lines("```", HEADER, ...ROWS, "```"),
    "no last line break": CLEAN.trimEnd(),
    "wide digits": CLEAN.replace("7.5 GB", "７.５ GB"),
  }),
)("a file with %s reads as the clean one", async (_, content) => {
  const [clean, variant] = [await read(CLEAN), await read(content)];
  const figures = ({ runs }: typeof clean) => runs.map((run) => ({ ...run, identity: null }));
  expect(figures(variant)).toEqual(figures(clean));
  expect(variant.skipped).toEqual(clean.skipped);
});

test("rows far into a file read as its first ones do", async () => {
  const rows = Array.from({ length: 3000 }, (_, row) => [`é,1.5G`, `"é",1.5G`, `é,1.5G,`][row % 3]);
  const { runs } = await read(
    lines("job,peak_memory_bytes", ...rows, "é")
      .repeat(9)
      .replaceAll("\n", "\r\n"),
  );
  expect(runs).toHaveLength(27_000);
  expect(new Set(runs.map((run) => `${run.job} ${run.peakMemoryBytes / GIB}`))).toEqual(
    new Set(["é 1.5"]),
  );
});

test("a second table may have other columns", async () => {
  const { runs } = await read(lines("name,peak_rss", "A,1 GB", "peak_rss,name", "2 GB,B"));
  expect(runs).toMatchObject([{ job: "A" }, { job: "B", peakMemoryBytes: 2 * GIB }]);
});

test("rows that cannot be used are counted by cause, with the first of each", async () => {
  const rows = ["a,1G,5", "a,lots,5", "a,206.9,5", "a,-5,5", "a,1G", ",1G,5", "Total,9G,9"];
  const { skipped, tally } = await read(
    `${lines("job,peak_memory_bytes,runtime_seconds", ...rows)}a,1`,
  );
  expect(skipped).toEqual({ unreadable: 3, malformed: 1, unnamed: 1, total: 1, cut_off: 1 });
  expect(tally.skippedText()).toMatch(/records.txt:3: peak_memory_bytes is "lots"/);
});

test("a name that no job can have is left out", async () => {
  const { runs, skipped } = await read(traceOf(["a", "b\0", "c".repeat(513)]));
  expect([runs.length, skipped]).toEqual([1, { unreadable: 2 }]);
});

test("a job may be named total", async () => {
  const { runs } = await read(lines("job,peak_memory_bytes", "total,1G", "a,1G", "total,2G"));
  expect(runs.map((run) => run.job)).toEqual(["total", "a", "total"]);
});

test("a quote that never closes costs no other row", async () => {
  const { runs } = await read(lines("job,peak_memory_bytes", '"a,1G', "b,2G", "c,3G"));
  expect(runs.map((run) => run.job)).toEqual(['"a', "b", "c"]);
});

test.each([
  ["a last value that may be cut", "job,peak_memory_bytes\na,1G\na,10737", "may be cut off"],
  ["peaks that are not bytes", "job,peak_memory_bytes\na,512\n", "no peak above 512 bytes"],
  ["an unreadable runtime", "job,peak_memory_bytes,runtime_seconds\na,1G,long\n", 'is "long"'],
])("speaks up about %s", async (_, content, note) => {
  expect((await read(content)).notes).toContain(note);
});

test("a comma that could mean either needs the file or the user to say", async () => {
  const text = lines("job;peak_memory_bytes;runtime_seconds", "a;1G;1,234");
  const runtime = async (...args: Parameters<typeof read>) =>
    (await read(...args)).runs[0].runtimeSeconds;
  await expect(read(text)).rejects.toThrow(/:2: runtime_seconds is "1,234".*--decimal comma/);
  expect(await runtime(text, { decimal: "point" })).toBe(1234);
  expect(await runtime(`${text}a;1G;2,5\n`)).toBe(1.234);
  expect(await runtime(`${text}a;1G;2.5\n`)).toBe(1234);
});

test("a count with one group of digits is no fraction", async () => {
  const { runs } = await read(lines("name\trealtime\tpeak_rss", "A\t7.726\t1.073.741.824"));
  expect(runs).toMatchObject([{ runtimeSeconds: 7.726, peakMemoryBytes: GIB }]);
});

test("plain numbers read exactly as JavaScript reads them", () => {
  const numbers = fc.stringMatching(/^\d{1,18}(\.\d{1,18})?$/);
  fc.assert(
    fc.property(numbers, (text) => parseNumber(text, null) === Number(text)),
    { seed: 1, numRuns: 2000 },
  );
});

const manyJobs = Array.from({ length: HISTORY_LIMITS.jobs + 1 }, (_, job) => `${job},1G\n`);

test.each([
  ["an empty file", "", "empty"],
  ["a header alone", lines(HEADER), "no rows"],
  ["no readable row", lines("job,peak_memory_bytes", "a,b1"), "no row can be read"],
  ["two like columns", lines("job,peak_memory_bytes,Job", "a,1G,b"), "two columns are named job"],
  ["a spreadsheet", "PK\x03\x04", "save it as CSV"],
  ["binary data", "\x7fELF\x02\x01\x01\0\0\0", "not text"],
  ["UTF-16 with no BOM", Buffer.from(CLEAN, "utf16le"), "byte-order mark; save it as UTF-8"],
  ["cut-off gzip", gzipSync(CLEAN).subarray(0, 100), "through zcat"],
  ["prose", "words\n".repeat(1000), "first 100 lines"],
  ["an endless line", gzipSync("x".repeat(20e6)), "more than 1,048,576 characters"],
  ["endless nesting", "[".repeat(1e6), "neither sacct"],
  ["too many jobs", `job,peak_memory_bytes\n${manyJobs.join("")}`, "more than 100,000 job names"],
])("refuses %s", async (_, content, message) => {
  const refusal = { name: "InputError", message: expect.stringContaining(message) };
  await expect(read(content)).rejects.toMatchObject(refusal);
});

test("names a path that is missing, and a folder that is empty", async () => {
  const folder = folderOf({});
  await expect(readPaths([`${folder}/none`])).rejects.toThrow("none: no such file or directory");
  await expect(readPaths([folder])).rejects.toThrow("no rows");
});
