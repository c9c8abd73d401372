import { expect, test } from "vitest";
import { scratchNeed, withScratchUse } from "../../../src/core/inodes/scratch.js";

function use(peakInodes: number, rest = {}) {
  return {
    domain: "d",
    reservedInodes: 5000,
    peakInodes,
    isPartial: false,
    filledDomain: false,
    ...rest,
  };
}

test("only a whole count of a success lowers a footprint", () => {
  const after = (given, succeeded) =>
    scratchNeed(null, withScratchUse([], given, succeeded)).wantInodes;
  expect(after(use(1000), true)).toBe(1250);
  expect(after(use(1000, { isPartial: true }), true)).toBe(60_000);
  expect(after(use(1000), false)).toBe(60_000);
  expect(after(use(10, { filledDomain: true }), false)).toBe(5000);
  expect(after(use(4000, { filledDomain: true }), false)).toBe(8002);
});
