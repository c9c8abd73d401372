import { expect, test } from "vitest";
import { LazyCells } from "../../src/history/table/cells.js";
import { splittersFor } from "../../src/input/cells.js";
import { durationInSeconds } from "../../src/history/table/values.js";

function* textsOf(alphabet: string, most: number): Generator<string> {
  yield "";
  if (most === 0) return;
  for (const rest of textsOf(alphabet, most - 1)) for (const first of alphabet) yield first + rest;
}

function lazily(text: string, width: number) {
  const cells = new LazyCells(width, ",");
  return cells.load(text) ? Array.from({ length: width }, (_, at) => cells.at(at).trim()) : null;
}

test("a line that is cut lazily has the cells that the full reader finds", () => {
  const [splitter] = splittersFor("a,b");
  const differing = [...textsOf('a," ', 7)].filter((text) =>
    [2, 3].some((width) => {
      const cells = lazily(text, width);
      if (cells === null) return false;
      const expected = splitter!.split(text)?.map((cell) => cell.trim());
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
  expect(durationInSeconds(text, null)).toBe(seconds);
});
