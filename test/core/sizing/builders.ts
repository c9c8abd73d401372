import { expect } from "vitest";
import {
  AUTO,
  describeLearned,
  EMPTY_HISTORY,
  recordKill,
  recordSuccess,
  sizeRun,
} from "../../../src/core/sizing/index.js";
import { MIB } from "../../../src/core/units.js";

export const ROOMY = { cpus: 64, memoryMib: 128 * 1024 };

export function expectWithin(value, least, most) {
  expect(value).toBeGreaterThanOrEqual(least);
  expect(value).toBeLessThanOrEqual(most);
}

export const bytes = (mib) => (mib === null ? null : Math.round(mib * MIB));
/** A run's facts, or only the size of its input. */
const factsOf = (given) =>
  given?.constructor === Object ? { inputBytes: null, ...given } : bytes(given);

/** One job under one policy, driven as the scheduler drives it. Sizes are in MiB. */
export class Job {
  history = EMPTY_HISTORY;
  lastRunId = 0;
  rules;

  constructor(policy, rules = {}) {
    this.rules = { cpus: AUTO, memory: AUTO, policy, learn: true, ...rules };
  }

  succeed(peakMib, { inputMib = null, ...fields } = {}) {
    this.history = recordSuccess(this.history, {
      runId: "runId" in fields ? fields.runId : ++this.lastRunId,
      peakMemoryBytes: bytes(peakMib),
      peakCpus: null,
      meanCpus: null,
      runtimeMs: 60_000,
      inputBytes: bytes(inputMib),
      grantedMemoryMib: null,
      grantedCpus: null,
      doubtful: false,
      ...fields,
    });
    return this;
  }

  repeat(runs, peakMib, fields = {}) {
    for (let run = 0; run < runs; run++) this.succeed(peakMib, fields);
    return this;
  }

  /** Returns the floor for the killed run's retry. */
  kill(grantedMemoryMib, { inputMib = null, ...fields } = {}) {
    const { history, floorMib } = recordKill(this.history, {
      runId: fields.runId ?? ++this.lastRunId,
      policy: this.rules.policy,
      grantedMemoryMib,
      seenBytes: null,
      inputBytes: bytes(inputMib),
      earlierKills: 0,
      capMib: ROOMY.memoryMib,
      declaredMemory: this.rules.memory,
      ...fields,
    });
    this.history = history;
    return floorMib;
  }

  size(given = null, most = ROOMY) {
    return sizeRun(this.history, this.rules, factsOf(given), most);
  }

  memoryMib(given = null) {
    return this.size(given).memoryMib?.min ?? null;
  }

  describe(given = null) {
    return describeLearned(this.history, this.rules, factsOf(given));
  }
}

export function row(peakMib, { requestedMib = 4096, inputMib = null, ...fields } = {}) {
  return {
    job: "align",
    inputBytes: bytes(inputMib),
    requestedMemoryBytes: bytes(requestedMib),
    peakMemoryBytes: bytes(peakMib),
    runtimeSeconds: 3600,
    startSeconds: null,
    endSeconds: null,
    ...fields,
  };
}
