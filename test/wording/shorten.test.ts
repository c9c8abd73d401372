import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { shortenAll } from "../../src/wording/shorten.js";

test("a text that fits is left alone, and a longer one keeps both ends", () => {
  expect(shortenAll(["true", "python train.py --epochs 10 --data a.csv"], 24)).toEqual([
    "true",
    "python t…10 --data a.csv",
  ]);
});

test("a value in the middle is kept in place of the end", () => {
  const command = (file) => `ffmpeg -nostdin -loglevel error -i ${file} -c:v libx264 -preset slow`;
  expect(shortenAll(["a10.mov", "a11.mov"].map(command), 24)).toEqual([
    "ffmpeg -…ror -i a10.mov…",
    "ffmpeg -…ror -i a11.mov…",
  ]);
});

test("a value near the beginning needs one cut", () => {
  const command = (file) => `convert -strip ${file} -resize 50% -quality 80 -interlace Plane`;
  expect(shortenAll(["a.png", "b.png"].map(command), 24)[1]).toBe("convert -strip b.png -r…");
});

test("two texts that differ in one place still differ, and fit a terminal's columns", () => {
  const part = fc.string({
    unit: fc.constantFrom("a", "b", " ", "日", "😀"),
    maxLength: 80,
    size: "max",
  });
  fc.assert(
    fc.property(part, part, fc.integer({ min: 12, max: 60 }), (before, after, width) => {
      const short = shortenAll([`${before}😺${after}`, `${before}😸${after}`], width, stringWidth);
      expect(short[0]).not.toBe(short[1]);
      expect(stringWidth(short[0])).toBeLessThanOrEqual(width);
      expect(short[0].isWellFormed()).toBe(true);
    }),
  );
});
