import { expect, test } from "vitest";
import { parseProcStat } from "../../src/system/proc-stat.js";

test("a name with brackets, spaces and a line break shifts no field", () => {
  const fields = "S 7 41 7 34816 41 4194304 95 0 0 0 3 5 0 0 20 0 1 0 31337 2990080 221 18446744";
  const { name, state, field } = parseProcStat(`41 (a) R 9\n(b) ${fields}\n`);
  expect([name, state]).toEqual(["a) R 9\n(b", "S"]);
  expect([4, 7, 22, 24].map(field)).toEqual([7, 34816, 31337, 221]);
});

test("a process that has gone has no name, state or fields", () => {
  const { name, state, field } = parseProcStat("");
  expect([name, state, field(4)]).toEqual(["", "", NaN]);
});
