import fc from "fast-check";
import { expect, test } from "vitest";
import {
  attemptsOf,
  cleanTask,
  FORMATS,
  needMib,
  SACCT_WITHOUT_START,
  troubledTask,
  type Attempt,
  type Format,
  type Task,
} from "./generated-history.js";
import { adviceFor } from "./records.js";

const RUNS = { seed: 2026, numRuns: 100 };
const cleanTasks = fc.array(cleanTask, { minLength: 1, maxLength: 8 });

/** What an attempt shows that its task needs. A kill shows a need above what it had. */
function recordedNeed({ task, ending, requestMib, limitSeconds, seconds }: Attempt) {
  const mib = { succeeded: needMib(task), memory: requestMib + 1, time: 0 }[ending];
  return { mib, seconds: ending === "time" ? limitSeconds + 1 : seconds };
}

async function advised(format: Format, tasks: Task[]) {
  const attempts = tasks
    .flatMap(attemptsOf)
    .filter(({ ending }) => format.hasFailures || ending === "succeeded");
  const { jobs } = await adviceFor(format.write(attempts));
  return { attempts, jobs };
}

function expectCovered({ attempts, jobs }: Awaited<ReturnType<typeof advised>>) {
  for (const attempt of attempts) {
    const advice = jobs.find(({ job }) => job === attempt.task.job);
    if (advice === undefined || advice.warnings.length > 0) continue;
    const need = recordedNeed(attempt);
    expect(advice.memoryMib).toBeGreaterThanOrEqual(need.mib);
    expect(advice.timeSeconds ?? Infinity).toBeGreaterThanOrEqual(need.seconds);
  }
}

test.each(Object.entries({ ...FORMATS, "sacct with no Start": SACCT_WITHOUT_START }))(
  "from %s, advice covers every recorded need or warns on that job",
  async (_, format) => {
    const troubled = fc.array(troubledTask, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(cleanTasks, troubled, async (clean, others) => {
      expectCovered(await advised(format, [...clean, ...others]));
    });
    await fc.assert(property, RUNS);
  },
);

test.each(Object.entries(FORMATS))(
  "from %s, a clean history gives every job advice that covers it, and no warning",
  async (_, format) => {
    const property = fc.asyncProperty(cleanTasks, async (tasks) => {
      const result = await advised(format, tasks);
      expect(result.jobs).toHaveLength(new Set(tasks.map(({ job }) => job)).size);
      for (const job of result.jobs) {
        expect(job).toMatchObject({ warnings: [], timeSeconds: expect.any(Number) });
      }
      expectCovered(result);
    });
    await fc.assert(property, { ...RUNS, numRuns: 40 });
  },
);
