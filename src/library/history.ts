/** Sizing from a job's history under either policy, and replays of recorded runs. */
import { explainedRun } from "../core/sizing/explain.js";
import * as sizing from "../core/sizing/index.js";
import { SIZING_POLICIES } from "../core/sizing/request.js";
import { fraction, optional, withDefault, yesOrNo } from "../input/fields.js";
import {
  anyNumber,
  checked,
  having,
  itself,
  listOf,
  numberThat,
  omittable,
  oneOf,
  text,
} from "./arguments.js";
import * as read from "./sizing-values.js";

const amount = optional(fraction);
const KEPT_FACTS = read.factsShape(amount);

const sample = having<sizing.Sample>({
  ...KEPT_FACTS,
  peakMemoryBytes: fraction,
  peakMappedBytes: omittable(fraction),
  peakCpus: amount,
  sustainedCpus: amount,
  runtimeMs: amount,
  grantedMemoryMib: amount,
});

/** Only the parts that the library's rules read. */
const checkHistory = having<Omit<sizing.JobHistory, "inodeLessons" | "shapes">>({
  samples: listOf(sample),
  timings: listOf(having<sizing.Timing>({ runtimeMs: fraction, inputBytes: amount })),
  doubts: listOf(having<sizing.Doubt>({ peakBytes: fraction, age: fraction })),
  raise: read.raise,
  openKills: listOf(having({ ...read.RAISE, ...KEPT_FACTS, grantedMib: fraction })),
  raisedUnder: optional(read.request),
  followedGrant: optional(having({ grantedMib: fraction, peakMib: fraction })),
  measuredRuns: omittable(fraction),
});

const history = itself(checkHistory);

/** A success is taken with the readings that it has: CPU time over a runtime of 0 is no reading. */
function reading(value: unknown): number | null {
  const isVoid = typeof value === "number" && !(value >= 0 && value < Infinity);
  return isVoid ? null : read.measurement(value);
}

const success = having<sizing.Success>({
  ...read.factsShape(reading),
  runId: optional(anyNumber),
  peakMemoryBytes: reading,
  peakMappedBytes: (value) => reading(value) ?? 0,
  peakCpus: reading,
  meanCpus: reading,
  runtimeMs: reading,
  grantedMemoryMib: reading,
  grantedCpus: reading,
  shapeMib: omittable(listOf(fraction)),
  doubtful: withDefault(yesOrNo, false),
});

const kill = having<sizing.Kill>({
  ...read.factsShape(reading),
  runId: anyNumber,
  policy: read.policy,
  grantedMemoryMib: fraction,
  seenBytes: read.measurement,
  earlierKills: fraction,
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
  inputBytes: read.measurement,
});

export const sizeRun = checked(explainedRun, {
  history,
  rules: read.rules,
  facts: read.facts,
  most: read.largestGrant,
  beside: omittable(fraction),
});

export const describeLearned = checked(sizing.describeLearned, {
  history,
  rules: read.rules,
  facts: read.facts,
  beside: omittable(fraction),
});

const seconds = optional(numberThat(Number.isFinite, "a time in seconds, or null"));

const row = having<sizing.ReplayRow>({
  job: text,
  inputBytes: read.measurement,
  requestedMemoryBytes: read.measurement,
  // Null has a meaning of its own here.
  firstRequestBytes: (value) => (value === undefined ? undefined : read.measurement(value)),
  sample: omittable(text),
  peakMemoryBytes: numberThat(
    (bytes) => bytes >= 0 && bytes < Infinity,
    "a measured peak, or leave the row out",
  ),
  runtimeSeconds: read.measurement,
  startSeconds: seconds,
  endSeconds: seconds,
});

export const replay = checked(sizing.replay, {
  rows: listOf(row),
  options: having<sizing.ReplayOptions>({
    policy: oneOf(["requested", ...SIZING_POLICIES]),
    concurrent: withDefault(yesOrNo, false),
    tuning: read.tuning,
  }),
});

const totals = having<sizing.ReplayTotals>({
  runs: fraction,
  killedRuns: fraction,
  wastedGibHours: fraction,
});

export const summarizeReplays = checked(sizing.summarizeReplays, {
  files: listOf(having({ result: totals, baseline: totals })),
});
