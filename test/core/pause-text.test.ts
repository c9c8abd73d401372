import { expect, it } from "vitest";
import { briefPausesText, PausedRuns, pausesText } from "../../src/core/pause-text.js";

it.each([
  [[null], false, "for 3.1s, as the worker's memory was full", "3.1s for memory"],
  [[10, 9], false, "2 times for 3.1s, so that runs 9 and 10 had room to finish", "3.1s for 2 runs"],
  [[7, 7], false, "2 times for 3.1s, so that run 7 had room to finish", "3.1s for run 7"],
  [[10, 9], true, "2 times for 3.1s so far, now so that run 9 has room to finish", "now for run 9"],
  [
    [1, 2, 3, 4],
    false,
    "4 times for 3.1s, so that 4 other runs had room to finish",
    "3.1s for 4 runs",
  ],
])("words the pauses for %j", (served, isPaused, whole, brief) => {
  const latest = served.map((id) => ({ for_run: id }));
  const pauses = { count: latest.length, total_ms: 3100, is_paused: isPaused, latest };
  expect(pausesText(pauses)).toBe(`paused ${whole}`);
  expect(briefPausesText({ attempts: [{ pauses: null }, { pauses }] })).toBe(`paused ${brief}`);
});

it.each([
  [[true], "for 3.1s, by hand", "3.1s by hand", "by hand"],
  [
    [false, true],
    "2 times for 3.1s, by hand, and as the worker's memory was full",
    "3.1s by hand and for memory",
    "by hand and while memory was short",
  ],
])("tells pauses by hand from those for room: %j", (byHand, whole, brief, inAll) => {
  const latest = byHand.map((by_hand) => ({ for_run: null, by_hand }));
  const pauses = { count: latest.length, total_ms: 3100, is_paused: false, latest };
  const runs = new PausedRuns();
  runs.add({ attempts: [{ pauses }] });
  expect(pausesText(pauses)).toBe(`paused ${whole}`);
  expect(briefPausesText({ attempts: [{ pauses }] })).toBe(`paused ${brief}`);
  expect(runs.clause()).toBe(`; 1 run was paused for 3.1s, ${inAll}`);
});
