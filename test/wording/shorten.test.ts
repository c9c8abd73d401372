import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { shortenAll, shortenAmong } from "../../src/wording/shorten.js";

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
    { seed: 2026 },
  );
});

test("every value of a grid is kept", () => {
  const command = (rate, seed) =>
    `train --learning-rate ${rate} --config configs/baseline/resnet50-imagenet.yaml --seed ${seed}`;
  const grid = ["0.1", "0.01"].flatMap((rate) => [1, 2].map((seed) => command(rate, seed)));
  expect(shortenAll(grid, 40)).toEqual([
    "train --learning-rate 0.1…yaml --seed 1",
    "train --learning-rate 0.1…yaml --seed 2",
    "train --learn…ng-rate 0.01…aml --seed 1",
    "train --learn…ng-rate 0.01…aml --seed 2",
  ]);
});

test("a path keeps both the folder and the file that differ", () => {
  const path = (project, read) =>
    `gzip /data/projects/${project}/sequencing-run-2026-12/demultiplexed/reads_R${read}.fastq`;
  const paths = ["alpha", "beta"].flatMap((project) => [1, 2].map((read) => path(project, read)));
  expect(shortenAll(paths, 40)).toEqual([
    "gzip /data/projects/alpha…eads_R1.fastq",
    "gzip /data/projects/alpha…eads_R2.fastq",
    "gzip /data/projects/beta…reads_R1.fastq",
    "gzip /data/projects/beta…reads_R2.fastq",
  ]);
});

test("the commands of any grid of three sources still differ, and fit", () => {
  const filler = fc.string({ unit: fc.constantFrom("x", " ", "/"), maxLength: 60, size: "max" });
  const source = fc.uniqueArray(fc.nat(999), { minLength: 1, maxLength: 4 });
  const parts = fc.array(fc.tuple(filler, source), { minLength: 3, maxLength: 3 });
  fc.assert(
    fc.property(parts, filler, fc.integer({ min: 40, max: 80 }), (sources, last, width) => {
      const commands = sources.reduce(
        (begun, [text, values]) => begun.flatMap((one) => values.map((v) => `${one}${text}${v} `)),
        [""],
      );
      const short = shortenAll(
        commands.map((command) => command + last),
        width,
      );
      expect(new Set(short).size).toBe(commands.length);
      const others = () => commands.map((command) => command + last);
      expect(others().map((text) => shortenAmong(text, others, width))).toEqual(short);
      expect(Math.max(...short.map((text) => text.length))).toBeLessThanOrEqual(width);
    }),
    { seed: 2026 },
  );
});
