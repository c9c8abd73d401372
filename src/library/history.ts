/** Sizing from a job's history under either policy, and replays of recorded runs. */
import * as sizing from "../core/sizing/index.js";
import { SIZING_POLICIES } from "../core/sizing/request.js";
import { field, fraction, optional, refuse } from "../input/fields.js";
import { anyNumber, checked, having, id, itself, listOf, oneOf, remembered } from "./arguments.js";
import * as read from "./sizing-values.js";
import { flag, reading } from "./sizing-values.js";

/** A history holds what its callers gave, with null for what JSON cannot store. Only NaN is wrong. */
function stored(value: unknown): unknown {
  if (typeof value !== "object") return Number.isNaN(value) ? refuse(value, "a number") : value;
  for (const key in value) field(key, stored, Reflect.get(value, key));
  return value;
}

const sample = having({ peakMemoryBytes: fraction });

/** Only the parts that the library's rules read. */
const checkHistory = having({
  samples: listOf((value) => sample(stored(value))),
  timings: listOf(stored),
  doubts: listOf(stored),
  openKills: listOf(stored),
  raise: stored,
  raisedUnder: stored,
  followedGrant: stored,
  measuredRuns: stored,
});

const history = remembered(itself(checkHistory));

const success = having<sizing.Success>({
  ...read.factsShape(reading),
  runId: read.runId,
  peakMemoryBytes: reading,
  peakMappedBytes: (value) => reading(value) ?? 0,
  peakCpus: reading,
  meanCpus: reading,
  runtimeMs: reading,
  grantedMemoryMib: reading,
  grantedCpus: reading,
  shapeMib: itself(optional(listOf(reading))),
  doubtful: flag(false),
});

const kill = having<sizing.Kill>({
  ...read.factsShape(reading),
  runId: read.runId,
  policy: read.policy,
  grantedMemoryMib: read.notNegative,
  seenBytes: read.measurement,
  earlierKills: anyNumber,
  capMib: read.limit,
  declaredMemory: read.request,
});

export const recordSuccess = checked(sizing.recordSuccess, { history, run: success });
export const recordKill = checked(sizing.recordKill, { before: history, kill });
export const recordDeclared = checked(sizing.recordDeclared, { history, memory: read.request });
export const recentPeaksBytes = checked(sizing.recentPeaksBytes, { history });
export const learnedRuns = checked(sizing.learnedRuns, { history });
export const measuredRuns = checked(sizing.measuredRuns, { history });
export const leastMemoryMib = checked(sizing.leastMemoryMib, { rules: read.rules });

export const expectedRuntimeMs = checked(sizing.expectedRuntimeMs, {
  history,
  // A size of -1 or less has no logarithm, so it counts as unknown.
  inputBytes: (value) => (Number(read.measurement(value)) <= -1 ? null : read.measurement(value)),
});

export const sizeRun = checked(sizing.sizeRun, {
  history,
  rules: read.rules,
  facts: read.facts,
  most: read.largestGrant,
  beside: read.beside,
});

export const describeLearned = checked(sizing.describeLearned, {
  history,
  rules: read.rules,
  facts: read.facts,
  beside: read.beside,
});

const row = having<sizing.ReplayRow>({
  job: id,
  inputBytes: read.measurement,
  requestedMemoryBytes: read.measurement,
  // Null has a meaning of its own here.
  firstRequestBytes: (value) => (value === undefined ? undefined : read.measurement(value)),
  sample: optional(id<string>),
  peakMemoryBytes: anyNumber,
  runtimeSeconds: read.measurement,
  startSeconds: optional(anyNumber),
  endSeconds: optional(anyNumber),
});

export const replay = checked(sizing.replay, {
  rows: listOf(row),
  options: having<sizing.ReplayOptions>({
    policy: oneOf(["requested", ...SIZING_POLICIES]),
    concurrent: flag(false),
    tuning: read.tuning,
  }),
});

const totals = having<sizing.ReplayTotals>({
  runs: anyNumber,
  killedRuns: anyNumber,
  wastedGibHours: anyNumber,
});

export const summarizeReplays = checked(sizing.summarizeReplays, {
  files: listOf(having({ result: totals, baseline: totals })),
});
