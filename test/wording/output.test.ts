import fc from "fast-check";
import { expect, test } from "vitest";
import { foldReturns, readableOutput } from "../../src/wording/output.js";

test.each([
  ["start\n\r 1%\r50%\r100%\ndone\n", "start\n100%\ndone\n"],
  ["1%\r50%\r", "50%"],
  ["one\r\ntwo\r\r\n\r\n", "one\ntwo\n\n"],
  ["a\tb\x1b[2J\u202e", "a\tb\\x1b[2J\\u202e"],
])("the output %j reads %j", (written, read) => {
  expect(readableOutput(written)).toBe(read);
});

test("output folds alike however it is cut into pieces", () => {
  const piece = fc.string({ unit: fc.constantFrom("a", "b", "\r", "\n") });
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const folded = pieces.reduce((text, more) => foldReturns(text + more), "");
      expect(folded).toBe(foldReturns(pieces.join("")));
    }),
  );
});
