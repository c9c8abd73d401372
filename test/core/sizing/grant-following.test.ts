import { expect, test } from "vitest";
import { Job } from "./builders.js";

const FOLLOWS = expect.stringContaining("of whatever memory it is granted");

/** Runs a job at the grants it learns. Returns them, and in how many runs snug said it follows. */
function drive(job, runs, firstGrantMib, peakOf, inputOf = () => null) {
  const grantsMib = [];
  let flagged = 0;
  for (let run = 0; run < runs; run++) {
    const inputMib = inputOf(run);
    const grantedMemoryMib = job.memoryMib(inputMib) ?? firstGrantMib;
    grantsMib.push(grantedMemoryMib);
    job.succeed(peakOf(grantedMemoryMib, run), { grantedMemoryMib, inputMib });
    if (job.describe().notes.some((note) => FOLLOWS.asymmetricMatch(note))) flagged += 1;
  }
  return { grantsMib, flagged };
}

const followers = [1, 0.7].flatMap((share) =>
  [256, 4096].flatMap((firstMib) => [0, 45].map((overheadMib) => [share, firstMib, overheadMib])),
);

test.each(followers)(
  "a job that touches %d of its grant, first %i MB, plus %i MB, neither climbs nor dwindles",
  (share, firstMib, overheadMib) => {
    const job = new Job("adaptive");
    const peakOf = (grantMib, run) => share * grantMib + overheadMib + (run % 2);
    const { grantsMib } = drive(job, 150, firstMib, peakOf);
    expect(Math.max(...grantsMib)).toBeLessThan(2.3 * firstMib);
    expect(new Set(grantsMib.slice(5))).toEqual(new Set([firstMib]));
    expect(job.describe().notes).toEqual([FOLLOWS]);
  },
);

test("a job that starts to follow its grant later is held too", () => {
  const job = new Job("adaptive");
  drive(job, 30, 4096, () => 1000);
  const { grantsMib } = drive(job, 100, 4096, (grantMib) => grantMib);
  expect(grantsMib.at(-1)).toBeLessThan(2000);
  expect(job.describe().notes).toEqual([FOLLOWS]);
});

test("a job that stops following its grant is learned from again", () => {
  const job = new Job("adaptive");
  drive(job, 10, 4096, (grantMib) => grantMib);
  expect(drive(job, 25, 4096, () => 500).flagged).toBe(0);
  expect(job.memoryMib()).toBeLessThan(600);
});

test("the percentile policy keeps to its rule, but warns", () => {
  const job = new Job("percentile");
  const { grantsMib } = drive(job, 8, 2048, (grantMib) => grantMib);
  expect(grantsMib.slice(0, 5)).toEqual([2048, 2048, 2048, 2560, 3072]);
  expect(job.describe().notes).toEqual([FOLLOWS]);
});

test("steady, tiny and input-bound jobs are not mistaken for followers", () => {
  const inputOf = (run) => 100 + ((run * 397) % 3000);
  expect(drive(new Job("adaptive"), 80, 4096, (_, run) => 1000 + (run % 9)).flagged).toBe(0);
  expect(drive(new Job("adaptive"), 80, 4096, () => 2).flagged).toBe(0);
  expect(drive(new Job("adaptive"), 80, 4096, (_, run) => inputOf(run), inputOf).flagged).toBe(0);
});
