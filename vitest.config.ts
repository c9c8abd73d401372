import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// A fresh clone has no record of durations. Started last, these would run on beside idle cores.
const LONGEST = [
  "test/worker/cgroup2.test.ts",
  "test/logout/logout.test.ts",
  "test/simulation/seeds.test.ts",
  "test/web/browser.test.ts",
  "test/worker/worker.test.ts",
  "test/server/learning.test.ts",
  "test/shell/tutorial.test.ts",
  "test/shell/streams.test.ts",
  "test/shell/memory.test.ts",
  "test/shell/reruns.test.ts",
  "test/compatibility/homes.test.ts",
];

function isLong(file: TestSpecification): boolean {
  return LONGEST.some((path) => file.moduleId.endsWith(path));
}

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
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
