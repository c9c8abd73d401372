import { describe, expect, test } from "vitest";
import * as snug from "../../src/index.js";
import { REQUEST, SNAPSHOT, TIME } from "./values.js";

const { AUTO, EMPTY_HISTORY, InputError } = snug;
const RANGE = { kind: "range", min: 1, max: 2 };
const PEAK = { peakMemoryBytes: 2 ** 30, peakCpus: 1 };
const LEARNED = snug.recommend([PEAK, PEAK, PEAK]);
const SUGGESTION = snug.suggestByPercentile([PEAK, PEAK, PEAK], null);
const RAISE = { mib: 512, runId: 1, laterSuccesses: 0 };
const RULES = {
  cpus: AUTO,
  memory: RANGE,
  policy: "adaptive",
  learn: true,
  tuning: snug.ADAPTIVE_TUNING,
};
const FACTS = { inputBytes: 10, amounts: { "number:-n": 3 } };
const MOST = { cpus: 4, memoryMib: 4096 };
const SUCCESS = { ...PEAK, ...FACTS, runId: 1, meanCpus: 1, runtimeMs: 5, doubtful: false };
const KILL = {
  ...{ runId: 2, policy: "adaptive", grantedMemoryMib: 256, seenBytes: 1, inputBytes: null },
  ...{ earlierKills: 0, capMib: 4096, declaredMemory: AUTO },
};
const HISTORY = snug.recordKill(snug.recordSuccess(EMPTY_HISTORY, SUCCESS), KILL).history;
const ROW = {
  job: "a",
  inputBytes: 1,
  requestedMemoryBytes: 1,
  peakMemoryBytes: 1,
  runtimeSeconds: 1,
  startSeconds: 1,
  endSeconds: 2,
};
const TOTALS = { runs: 1, killedRuns: 0, wastedGibHours: 1 };
const LABELS = [["pool", ["ci"]]];
const BUDGET = { availableInodes: 9, reservedInodes: 1, marginInodes: 1 };
const SEEN = { kind: "known", availableInodes: 9, source: "quota" };
const HOLDING = { footprintInodes: 2, writtenInodes: 1 };
const DEMAND = { ...HOLDING, marginInodes: 1, others: [HOLDING], writers: 1, inodesPerWriter: 1 };
const VERDICT = snug.decideAdmission(SEEN, DEMAND);
const PLAN = {
  ...{ graph: { steps: { a: { needs: ["b"] } } }, wanted: ["a"], installed: ["b"], shards: 1 },
  ...{ weights: { a: 1 }, footprints: { default: 1, footprints: { a: { inodes: 2 } } } },
  ...{ inodeQuota: 10_000, inodeMargin: 1 },
};

/** Sound arguments for every exported function. */
const CALLS = {
  capacityReport: [SNAPSHOT, REQUEST, { generatedAt: Date.parse(TIME), maxAgeSeconds: 1 }],
  clampToDeclared: [SUGGESTION, { memory: RANGE }],
  cpusFor: [[1]],
  cpusText: [RANGE],
  decideAdmission: [SEEN, DEMAND],
  describeLearned: [HISTORY, RULES, FACTS, 1],
  expectedRuntimeMs: [HISTORY, 1],
  expireRaised: [RAISE, [2]],
  hashLabels: [{ pool: ["ci"] }],
  isWorthWaiting: [VERDICT],
  labelTexts: [LABELS],
  lacking: [LABELS, LABELS],
  learnedRuns: [HISTORY],
  leastMemoryMib: [RULES],
  measuredRuns: [HISTORY],
  memoryGbText: [1],
  memoryText: [RANGE],
  parseCpus: ["1"],
  parseCpuShares: ["1"],
  parseMemory: ["1G"],
  parseMemoryGb: ["1"],
  parseSizeBytes: ["1G"],
  percentile: [[1], 0.5],
  placePhases: [
    [{ name: "a", kind: "shards", footprintInodes: 1 }],
    BUDGET,
    { shards: { usable_for_placement: true, queue_fitting_nodes: 1 } },
  ],
  planPhases: [PLAN],
  raiseAfterKill: [RAISE, 2, 256, 4096],
  recentPeaksBytes: [HISTORY],
  recommend: [[PEAK], 256, { cpus: RANGE }, true],
  recommendationJson: [{ ...LEARNED, requestText: undefined }],
  recommendationText: [snug.clampToDeclared(SUGGESTION, {})],
  recordDeclared: [HISTORY, RANGE],
  recordKill: [HISTORY, { ...KILL, inputBytes: undefined }],
  recordSuccess: [HISTORY, { runId: 3, doubtful: false }],
  replay: [[ROW], { policy: "adaptive", concurrent: true }],
  requiredLabels: [["os=linux"]],
  resolveRequest: [{ cpus: AUTO }, SUGGESTION, true, MOST],
  rootOf: [LABELS],
  sameRequest: [RANGE, AUTO],
  sizeRun: [HISTORY, RULES, FACTS, MOST, 1],
  suggestByPercentile: [[PEAK], 256],
  summarizeReplays: [[{ result: TOTALS, baseline: TOTALS }]],
  verdictText: [VERDICT],
  workerLabels: ["ci-1", ["os=linux"]],
};

/** Each copy of `value` in which one part, at any depth, is NaN. */
function* spoilt(value, path = "") {
  if (typeof value !== "object" || value === null) return;
  for (const [key, part] of Object.entries(value)) {
    if (part === undefined) continue;
    for (const [place, other] of [[`${path}.${key}`, NaN], ...spoilt(part, `${path}.${key}`)]) {
      yield [
        place,
        Array.isArray(value) ? value.with(Number(key), other) : { ...value, [key]: other },
      ];
    }
  }
}

describe("NaN anywhere in the arguments", () => {
  const functions = Object.keys(snug).filter((name) => /^[a-z]/.test(name));

  test.each(functions)("is refused by %s", (name) => {
    snug[name](...CALLS[name]);
    for (const [place, args] of spoilt(CALLS[name])) {
      expect(() => snug[name](...args), place).toThrow(InputError);
    }
  });

  test.each([
    ["add", [LABELS, 1]],
    ["assertRun", [LABELS, 1]],
    ["find", [LABELS]],
    ["get", ["id"]],
    ["tidyStale", [1, () => false]],
    ["workersWith", [LABELS]],
  ])("is refused by the queues' %s", (name, sound) => {
    const queues = new snug.AmbientQueues();
    for (const [place, args] of spoilt(sound)) {
      expect(() => queues[name](...args), place).toThrow(InputError);
    }
    expect([...queues.all()]).toEqual([]);
  });

  test("but a success is recorded without such a reading", () => {
    const record = (meanCpus) => snug.recordSuccess(EMPTY_HISTORY, { ...SUCCESS, meanCpus });
    expect(record(0 / 0)).toEqual(record(null));
  });
});

test.each([
  [
    () => snug.recommend([PEAK, { ...PEAK, peakMemoryBytes: NaN }]),
    "peaks[1].peakMemoryBytes: is NaN; give a number of 0 or more, or null or -1 if it was not measured",
  ],
  [() => snug.recommend([{ ...PEAK, peakCpus: -2 }]), "peaks[0].peakCpus: is -2"],
  [
    () => snug.recommend([], null, { memory: "auto" }),
    'declared.memory: is "auto"; give a request',
  ],
  [() => snug.cpusText({ ...RANGE, min: 3 }), "request.max: is 2; give at least the minimum, 3"],
  [() => snug.percentile([1], 95), "p: is 95; give a share from 0 to 1"],
  [() => snug.resolveRequest({}, LEARNED, true, { cpus: -1 }), "most.cpus: is -1"],
  [() => snug.hashLabels({ os: "linux" }), 'labels.os: is "linux"; give a list'],
  [() => new snug.AmbientQueues().assertRun([], 0), "give at least one label"],
  [
    () => snug.planPhases({ ...PLAN, weights: new Map() }),
    "input.weights: is an object; give a plain",
  ],
  [() => snug.planPhases({ ...PLAN, quota: 1 }), 'input: unknown key "quota"'],
  [
    () => snug.decideAdmission(SEEN, { ...DEMAND, inodesPerWriter: undefined }),
    "demand.inodesPerWriter: is missing",
  ],
])("a refusal names the value and the remedy (%#)", (call, message) => {
  expect(call).toThrow(message);
});

test("the checks leave alone what they need not read", () => {
  expect(["1", "2"].map(snug.parseCpus)).toHaveLength(2);
  expect(snug.percentile(new Float64Array([-1, 3, Infinity]), 0)).toBe(-1);
  expect(snug.expireRaised({ ...RAISE, note: "mine" }, [])).toEqual({ ...RAISE, note: "mine" });
  expect(snug.recordDeclared(HISTORY, AUTO)).toBe(HISTORY);
  const stored = JSON.parse(JSON.stringify(HISTORY));
  expect(snug.sizeRun(stored, RULES, FACTS, MOST)).toEqual(
    snug.sizeRun(HISTORY, RULES, FACTS, MOST),
  );
});
