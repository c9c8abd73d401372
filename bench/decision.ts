// One sizing decision for a young job and for an old one.
import {
  EMPTY_HISTORY,
  recordSuccess,
  sizeRun,
  AUTO,
  type JobHistory,
} from "../src/core/sizing/index.js";
import type { Result } from "./result.js";
import { race, times } from "./support.js";

const DECISIONS = 5000;
const RULES = { cpus: AUTO, memory: AUTO, policy: "adaptive", learn: true } as const;
const LARGEST = { cpus: 64, memoryMib: 1_000_000 };

function afterRuns(from: JobHistory, runs: number): JobHistory {
  let history = from;
  for (let run = 1; run <= runs; run += 1) {
    const inputBytes = 1e8 + ((run * 7919) % 1000) * 1e6;
    const { memoryMib } = sizeRun(history, RULES, inputBytes, LARGEST);
    history = recordSuccess(history, {
      runId: run,
      peakMemoryBytes: 3 * inputBytes + ((run * 104_729) % 100) * 1e6,
      peakCpus: 2,
      meanCpus: 1.8,
      runtimeMs: inputBytes / 1e4,
      inputBytes,
      grantedMemoryMib: memoryMib?.min ?? null,
      grantedCpus: 2,
      doubtful: false,
    });
  }
  return history;
}

export function measure(): Result[] {
  const [young, old] = [100, 200_000].map((runs) => afterRuns(EMPTY_HISTORY, runs));
  const ms = race(7, {
    young: () => afterRuns(young, DECISIONS),
    old: () => afterRuns(old, DECISIONS),
  });
  const each = (total: number): string => `${((total / DECISIONS) * 1000).toFixed(0)} µs`;
  return [
    {
      work: "sizing a run and learning from it, after 200,000 runs",
      snug: each(ms.old),
      peer: `after 100 runs ${each(ms.young)}`,
      ratio: times(ms.old / ms.young),
      target: "no slower",
      met: ms.old / ms.young < 1.25,
    },
  ];
}
