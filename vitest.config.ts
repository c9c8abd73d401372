import { basename } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { plainExports } from "./test/support/plain-exports.js";

// A fresh clone has no record of durations. Started last, these would run on beside idle cores.
const LONGEST = [
  ..."sieve planted seeds conditions properties runner learning pausing limits".split(" "),
  ..."long browser homes cgroup1 shortage streams unprivileged elsewhere accounting".split(" "),
];

function isLong(file: TestSpecification): boolean {
  return LONGEST.some((name) => basename(file.moduleId).startsWith(`${name}.`));
}

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}

/** A file's name gives its tier. docs/testing.md says what belongs in each. */
const TIERS = [
  {
    name: "quick",
    include: ["test/**/*.test.ts"],
    exclude: ["**/*.{process,system,guest}.test.ts"],
  },
  { name: "process", include: ["test/**/*.process.test.ts"] },
  {
    name: "system",
    include: ["test/**/*.system.test.ts"],
    globalSetup: "test/support/services.ts",
    // On a busy machine, a heavy test can take several times as long as it does alone.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 120_000 } },
  },
  // These end the system tier, by themselves. A guest's timers keep real time, so one that is
  // short of CPU spends more of it on polling, and slows every test beside it.
  { name: "guest", include: ["test/**/*.guest.test.ts"], sequence: { groupOrder: 1 } },
];

export default defineConfig({
  plugins: [plainExports],
  test: {
    projects: TIERS.map((tier) => ({ extends: true, test: tier })),
    // Tests wait for states, so these only bound a failure.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Many polls start a process each time, and would take a whole core with a shorter pause.
    expect: { poll: { timeout: 30_000, interval: 100 } },
    // Many tests mostly wait on real processes, so this is more than there may be cores.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
  },
});
