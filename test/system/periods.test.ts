import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { periodsWithin } from "../../src/cli/commands/fill.js";
import { Periods } from "../../src/system/periods.js";
import { TimeZone } from "../../src/system/time-zone.js";

const NEW_YORK = "America/New_York";

function between(pattern: string, zone: string, from: string, to: string) {
  const periods = new Periods(pattern, new TimeZone(zone));
  return periodsWithin(periods, from, to).map((ms) => periods.zone.text(ms));
}

/** Unlike a fill, it may look at the future. */
function onDay(pattern: string, day: string, zone = NEW_YORK) {
  const periods = new Periods(pattern, new TimeZone(zone));
  const noon = Date.parse(`${day}T12:00:00Z`);
  return periods
    .first(1000, noon - 2 * 86_400_000, noon + 2 * 86_400_000)
    .map((ms) => periods.zone.text(ms))
    .filter((text) => text.startsWith(day))
    .map((text) => text.slice(11));
}

/**
 * Debian's cron 3.0pl1-162 was given these patterns, most drawn from a seed, and its clock was set
 * to each of the times. An `x` is a time at which it ran the line.
 */
const RECORDED = JSON.parse(
  readFileSync(new URL("../fixtures/cron.json", import.meta.url), "utf8"),
);

test.each<(typeof RECORDED)[number]>(RECORDED)(
  "patterns fire as in the real cron: $name",
  ({ zone, firstSecond, minutesAfter, fired }) => {
    const times = minutesAfter.split(" ").map((minutes) => (firstSecond + 60 * minutes) * 1000);
    const ours = Object.keys(fired).map((pattern) => {
      const periods = new Periods(pattern, new TimeZone(zone));
      let nextMs = 0;
      const marks = times.map((ms) => {
        if (nextMs < ms) nextMs = periods.after(ms - 1) ?? Infinity;
        return nextMs === ms ? "x" : ".";
      });
      return [pattern, marks.join("")];
    });
    expect(Object.fromEntries(ours)).toEqual(fired);
  },
);

test("a day field that starts with * narrows the other, with seconds too", () => {
  expect(between("0 0 3 1-7 * */7", "UTC", "2024-01-01", "2024-02-29")).toEqual([
    "2024-01-07T03:00:00+00:00",
    "2024-02-04T03:00:00+00:00",
  ]);
});

describe("when the clocks change", () => {
  test.each([
    ["30 2 * * *", "2026-03-08", ["03:00:00-04:00"]],
    ["30 1 * * *", "2026-11-01", ["01:30:00-04:00"]],
    ["30 2,14 * * *", "2026-03-08", ["03:00:00-04:00", "14:30:00-04:00"]],
    ["0,30 2 * * *", "2026-03-08", ["03:00:00-04:00"]],
    ["30 1,2 * * *", "2026-11-01", ["01:30:00-04:00", "02:30:00-05:00"]],
  ])("%s on %s fires at %j", (pattern, day, times) => {
    expect(onDay(pattern, day)).toEqual(times);
  });

  test("an hourly pattern follows real time", () => {
    expect(onDay("30 * * * *", "2026-03-08")).toHaveLength(23);
    expect(onDay("@hourly", "2026-11-01")).toHaveLength(25);
  });

  test("a pattern for one day a year finds the hour that is repeated on it", () => {
    const times = ["01:00:00-04:00", "01:30:00-04:00", "01:00:00-05:00", "01:30:00-05:00"];
    expect(onDay("*/30 1 1 11 *", "2026-11-01")).toEqual(times);
  });

  test("by half an hour, or at midnight, a daily pattern still fires once", () => {
    expect(onDay("15 2 * * *", "2026-10-04", "Australia/Lord_Howe")).toEqual(["02:30:00+11:00"]);
    expect(onDay("@daily", "2026-03-08", "America/Havana")).toEqual(["01:00:00-04:00"]);
  });

  test("the periods are the same from whatever instant they are sought", () => {
    const patterns = fc.constantFrom("30 2 * * *", "30 1 * * *", "*/20 1-3 * * *", "*/30 * * * *");
    const days = fc.constantFrom("2026-03-08T04:00:00Z", "2026-11-01T04:00:00Z");
    const offsets = fc.integer({ min: 0, max: 5 * 3600 * 1000 });
    fc.assert(
      fc.property(patterns, days, offsets, fc.nat(5), (pattern, day, offsetMs, more) => {
        const periods = new Periods(pattern, new TimeZone(NEW_YORK));
        const [startMs, nowMs] = [Date.parse(day), Date.parse(day) + offsetMs];
        const all = periods.first(14, startMs, Infinity);
        expect(periods.after(nowMs)).toBe(all.find((ms) => ms > nowMs));
        const past = all.filter((ms) => ms <= nowMs);
        expect(periods.last(more + 1, startMs, nowMs)).toEqual(past.slice(-more - 1));
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

test("the last periods of decades are found without listing the rest", () => {
  const periods = new Periods("* * * * * *", new TimeZone(NEW_YORK));
  const nowMs = Date.parse("2026-06-01T00:00:00.400Z");
  expect(periods.last(3, 0, nowMs)).toEqual([nowMs - 2400, nowMs - 1400, nowMs - 400]);
});

describe("a fill's span", () => {
  test("counts both ends, and takes a date for its whole day by the schedule's clock", () => {
    expect(between("0 0,23 * * *", "Asia/Kolkata", "2024-02-29", "2024-02-29")).toEqual([
      "2024-02-29T00:00:00+05:30",
      "2024-02-29T23:00:00+05:30",
    ]);
    expect(between("@hourly", "UTC", "2024-01-01 10:00", "2024-01-01T12:00:00+01:00")).toEqual([
      "2024-01-01T10:00:00+00:00",
      "2024-01-01T11:00:00+00:00",
    ]);
  });

  test("stops at the present", () => {
    vi.setSystemTime("2025-07-01");
    onTestFinished(() => void vi.useRealTimers());
    expect(between("@yearly", "UTC", "2020-01-01", "2999-01-01")).toHaveLength(6);
  });

  test.each([
    ["2023-02-29", "2024-01-01", "--from 2023-02-29: give a date"],
    ["2024-01-01", "yesterday", "--to yesterday: give a date"],
    ["2024-01-02", "2024-01-01", "is before --from"],
    ["2020-01-01", "2024-01-01", "at most 10000 periods; begin with --to 2021-02-20T15:00:00"],
  ])("from %s to %s is refused", (from, to, words) => {
    expect(() => between("@hourly", "UTC", from, to)).toThrow(words);
  });
});
