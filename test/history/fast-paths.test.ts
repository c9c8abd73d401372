import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { LazyCells } from "../../src/history/table/cells.js";
import { Row } from "../../src/history/table/row.js";
import type { Source } from "../../src/history/record.js";
import * as values from "../../src/history/table/values.js";
import { splittersFor, splitterUnder, type Splitter } from "../../src/input/cells.js";
import { forEachLine, lineOf, splitLines, type Line } from "../../src/input/lines.js";
import { lines, read } from "./records.js";

const [COMMAS] = splittersFor("a,b") as [Splitter];

function textOf(parts: string[], maxLength: number) {
  return fc.string({ unit: fc.constantFrom(...parts), maxLength });
}

function* textsOf(alphabet: string, most: number): Generator<string> {
  yield "";
  if (most === 0) return;
  for (const rest of textsOf(alphabet, most - 1)) for (const first of alphabet) yield first + rest;
}

/** The line stands between others, which must have no part in its cells. */
function loaded(text: string, columns: number, splitter = COMMAS, width = columns) {
  const cells = new LazyCells(splitter, columns, width);
  return cells.load({ text, piece: `"9,\n${text}\n9",:`, at: 4 }) ? cells : null;
}

function lazily(...args: Parameters<typeof loaded>) {
  const cells = loaded(...args);
  return cells && Array.from({ length: cells.length }, (_, at) => cells.trimmed(at));
}

test("a line that is cut lazily has the cells that the full reader finds", () => {
  const differing = [...textsOf('a," ', 7)].filter((text) =>
    [2, 3].some((width) => {
      const cells = lazily(text, width);
      if (cells === null) return false;
      const expected = COMMAS.split(text)?.map((cell) => cell.trim());
      return cells.join("|") !== expected?.join("|");
    }),
  );
  expect(differing).toEqual([]);
});

test.each([
  ["a,,c", ["a", "", "c"]],
  ['"a","","c"', ["a", "", "c"]],
  ['"cpu=4,mem=8G",b,', ["cpu=4,mem=8G", "b", ""]],
  ['"a ""b""",c,d', null],
  ['a,b,"c', null],
  ['"a,b",c', null],
  ["a,b,c,", null],
])("%s is cut lazily into %j", (text, cells) => {
  expect(lazily(text, 3)).toEqual(cells);
});

test.each([
  ["01:02:03", 3723],
  ["1:02:03", 3723],
  ["02:03.456", 123.456],
  ["2:03.456", 123.456],
  ["01:0x:03", NaN],
  ["-1:02:03", NaN],
  ["02:03.4 6", NaN],
])("the clock time %s is %d seconds", (text, seconds) => {
  expect(values.durationInSeconds(text, null)).toBe(seconds);
});

test.each([",", "\t", "::", "§"])(
  "cells that are cut lazily at %j are csv-parse's",
  (delimiter) => {
    const [splitter] = splittersFor(`a${delimiter}b`);
    const inner = ["a", "1", " ", "é", "\u00A0", "\u012C", "😀"];
    const cell = fc.oneof(
      textOf(inner, 4),
      textOf([...inner, delimiter], 4).map((text) => `"${text}"`),
    );
    const property = fc.property(fc.array(cell, { minLength: 2, maxLength: 5 }), (cells) => {
      const text = cells.join(delimiter);
      const expected = parse(text, { delimiter })[0]!.map((found) => found.trim());
      expect(lazily(text, cells.length, splitter)).toEqual(expected);
      expect(lazily(text, cells.length - 1, splitter)).toBeNull();
      expect(lazily(text, cells.length + 1, splitter)).toBeNull();
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  },
);

test("a closing separator is cut lazily where the header has one, if nothing follows it", () => {
  expect(lazily("a,b,", 2, COMMAS, 3)).toEqual(["a", "b", ""]);
  expect(lazily("a,b,c", 2, COMMAS, 3)).toBeNull();
});

test("fixed widths are cut lazily as the full reader cuts them, unless bytes shift them", () => {
  const splitter = splitterUnder("-- --- -")!;
  const property = fc.property(textOf([...'ab1  "\t', "é"], 10), (text) => {
    const expected = text.includes("é") ? null : splitter.split(text)!.map((cell) => cell.trim());
    expect(lazily(text, 3, splitter)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a text in pieces has the lines of the whole, and each line knows its place", async () => {
  const pieces = fc.array(textOf(["a", "b", "\n", "\r", "\r\n"], 6), { maxLength: 4 });
  const property = fc.asyncProperty(pieces, async (all) => {
    // An empty piece never comes, and several CRs are one break only within a piece.
    const some = all.filter((piece, at) => piece !== "" && (at === 0 || piece[0] !== "\r"));
    const found: Line[] = [];
    await forEachLine(Readable.from(some), "file", 100, (line) => found.push(line));
    const texts = splitLines(some.join(""));
    const expected = texts.map((text, at) => lineOf(text, at + 1, at === texts.length - 1));
    expect(found.map(({ text, number, open }) => lineOf(text, number, open))).toEqual(
      expected.filter(({ text, open }) => text !== "" || !open),
    );
    expect(found.filter(({ piece, at, text }) => !piece.startsWith(text, at))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

const USUAL: [keyof typeof values, string, number][] = [
  ["memoryInBytes", "112488K", 112_488 * 1024],
  ["memoryInBytes", "1.5 GB", 1.5 * 2 ** 30],
  ["totalInBytes", "8589934592", 2 ** 33],
  ["memoryInMib", "12.5", 12.5 * 2 ** 20],
  ["durationInMs", "1h 2m 3.5s", 3723.5],
  ["durationInMs", "250ms", 0.25],
  ["durationInMs", "1500", 1.5],
  ["durationInSeconds", "1.234", 1.234],
  ["durationInWholeSeconds", "1-02:03:04", 93_784],
  ["cpuSeconds", "02:03.456", 123.456],
  ["cpuSeconds", "01:02:03", 3723],
  ["timeInSeconds", "2024-02-29T23:59:59", 1_709_251_199],
  ["timeInMs", "2023-11-30 22:13:20.500", 1_701_382_400.5],
  ["cpuCount", "4", 4],
  ["percentAsCpus", "250.0%", 2.5],
];

test.each(USUAL)("%s reads %s without making a string of it", (name, text, value) => {
  const { codes } = loaded(text, 1)!;
  expect((values[name] as values.ValueParser).plain(codes, 4, 4 + text.length, true)).toBe(value);
});

test("a value or an entry is the same whether its cell is cut lazily or is a string", () => {
  const parsers = Object.values(values).filter(
    (value) => typeof value === "function" && "plain" in value,
  );
  const splitter = splittersFor("a|b")[0];
  const edit = fc.tuple(fc.nat(22), fc.nat(2), textOf([..."0123456789..,: -TKkbms%+é\t"], 2));
  const texts = fc
    .tuple(fc.constantFrom(...USUAL.map(([, text]) => text)), fc.array(edit, { maxLength: 2 }))
    .map(([usual, edits]) =>
      edits.reduce(
        (text, [at, cut, put]) => [...text].toSpliced(at % text.length, cut, put).join(""),
        usual,
      ),
    );
  const row = new Row(["x"], { path: "file" } as Source);
  const column = row.column("x");
  const bothWays = (text: string, get: () => (number | null)[]) =>
    [loaded(text, 1, splitter)!, [text]].map((cells) => {
      row.cells = cells;
      return get();
    });
  const property = fc.property(texts, fc.constantFrom("point", "comma"), (text, mark) => {
    row.mark = mark;
    const [lazy, whole] = bothWays(text, () => parsers.map((parser) => row.strict(column, parser)));
    expect(lazy).toEqual(whole);
    const [lazyEntry, entry] = bothWays(`vmem=1,mem=${text}`, () => [
      row.entry(column, "mem=", values.totalInMib),
    ]);
    expect(lazyEntry).toEqual(entry);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("a Slurm job is the same run whether its rows are together or far apart", async () => {
  const header =
    "JobID|JobName|Comment|State|ExitCode|Start|End|Timelimit|TotalCPU|AllocTRES|NTasks|MaxRSS|TRESUsageInTot";
  const times = (from: number, to: number) => `2026-01-01T0${from}:00:00|2026-01-01T0${to}:00:00`;
  const rows = [
    `7|align|note|FAILED|3:0|${times(1, 5)}|1-00:00:00|09:00:00|cpu=8,mem=16G,node=2|||`,
    `7.batch|batch||FAILED|3:0|${times(1, 5)}||00:01.500|cpu=4,mem=8G,node=1|1|10M|`,
    `7.0|bwa||CANCELLED|0:9|${times(1, 3)}||05:00:00|cpu=6,mem=6G,node=2|3|1G|mem=3G`,
    `7.1|sort||COMPLETED|0:0|${times(2, 4)}||02:00:00|cpu=2,mem=4G,node=1|1|2G|`,
  ];
  const others = (from: number) =>
    Array.from({ length: 2600 }, (_, at) => `${from + at}|other||PENDING|||||||||`);
  const together = await read(lines(header, ...rows));
  const apart = await read(
    lines(header, ...others(10_000), ...rows.slice(0, 3), ...others(20_000), rows[3]!, rows[2]!),
  );
  expect(together.runs).toMatchObject([{ job: "align", nodes: 2, exitCode: 137 }]);
  expect(apart.runs).toEqual(together.runs);
  expect(apart.skipped).toEqual({ failed: 1, repeated: 1, unfinished: 5200 });
});
