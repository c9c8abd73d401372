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
  recommendationText: [{ ...SUGGESTION, clamped: LEARNED.clamped }],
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
    expect(record(0 / 0).samples).toMatchObject([{ peakCpus: 1, sustainedCpus: null }]);
  });
});

test.each([
  [
    () => snug.recommend([PEAK, { ...PEAK, peakMemoryBytes: NaN }]),
    "peaks[1].peakMemoryBytes: is NaN; give a number, or null or -1 if it was not measured",
  ],
  [() => snug.recommend([{ peak_rss_bytes: 1 }]), "give its peaks as peakMemoryBytes and peakCpus"],
  [
    () => snug.resolveRequest({}, snug.recommendationJson(LEARNED)),
    "learned.memoryMib: is missing",
  ],
  [() => snug.resolveRequest({}, LEARNED, true, "4"), 'most: is "4"; give a number'],
  [() => snug.planPhases({ ...PLAN, inodeQuota: 1 }), "node-local disks with placePhases"],
  [
    () => snug.recommend([], null, { memory: "auto" }),
    'declared.memory: is "auto"; give a request',
  ],
  [() => snug.cpusText({ ...RANGE, min: 3 }), "request.max: is 2; give at least the minimum, 3"],
  [() => snug.percentile([1], 95), "p: is 95; give a share from 0 to 1"],
  [() => snug.resolveRequest({}, LEARNED, true, { cpus: -1 }), "most.cpus: is -1"],
  [() => snug.hashLabels({ os: "linux" }), 'labels.os: is "linux"; give a list'],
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

/** `value`, with the fields of each object in it inherited, as getters. */
function inheriting(value) {
  if (typeof value !== "object" || value === null || value === HISTORY) return value;
  if (Array.isArray(value)) return value.map(inheriting);
  const getters = Object.entries(value).map(([key, part]) => {
    // A table's keys are the caller's own, so they must be there to be listed.
    const enumerable = /^(a|default|pool|number:-n)$/.test(key);
    return [key, { get: () => inheriting(part), enumerable }];
  });
  return Object.create(Object.defineProperties({}, Object.fromEntries(getters)));
}

test.each([
  ...Object.entries(CALLS).filter(([name]) => name !== "capacityReport"),
  ["recordSuccess", [HISTORY, SUCCESS]],
  ["recommend", [[PEAK, PEAK, PEAK], null, { memory: RANGE }]],
  ["resolveRequest", [{ memory: AUTO }, SUGGESTION, true, { memoryMib: 5 }]],
  ["sizeRun", [HISTORY, { ...RULES, memory: AUTO, policy: "percentile" }, FACTS, MOST]],
])("%s reads getters and inherited fields (%#)", (name, args) => {
  expect(snug[name](...inheriting(args))).toEqual(snug[name](...args));
});

describe("odd input that has a meaning", () => {
  const rules = { ...RULES, memory: AUTO };
  const learned = (...args) => snug.recommend(...args).memoryMib;
  const sized = (history, facts = null, more = {}) =>
    snug.sizeRun(history, { ...rules, ...more }, facts, MOST).memoryMib.min;
  const replayed = (row) =>
    snug.replay([{ ...ROW, ...row }, ROW], { policy: "adaptive", concurrent: true }).runs;
  const three = [PEAK, PEAK, PEAK];

  test.each([
    [() => learned([...three, { ...PEAK, peakCpus: Infinity }]), 1280],
    [() => learned([...three, { peakMemoryBytes: -5, peakCpus: -0.01 }, {}]), 1280],
    [() => [learned(three, -1), learned(three, -Infinity)], [1280, 1280]],
    [() => [three, three.values()].map(snug.recommend).map(({ runs }) => runs), [3, 3]],
    [
      () => [null, 0, 1].map((learn) => snug.resolveRequest(rules, LEARNED, learn).source),
      ["default", "default", "learned"],
    ],
    [() => snug.resolveRequest({ cpus: RANGE }, null, false).source, "declared"],
    [() => [{ runtimeSeconds: -3 }, { endSeconds: Infinity }, { job: 7 }].map(replayed), [2, 2, 2]],
    [() => sized(HISTORY, { inputBytes: null, amounts: { "number:#1": -5 } }), sized(HISTORY)],
    [() => sized(HISTORY, null, { tuning: { ...rules.tuning, killCost: Infinity } }) >= 1024, true],
    [
      () =>
        snug.learnedRuns(snug.recordSuccess(HISTORY, { ...SUCCESS, runId: "a", shapeMib: [NaN] })),
      2,
    ],
    [() => snug.recordKill(HISTORY, { ...KILL, seenBytes: Infinity }).floorMib, 4096],
    [() => snug.memoryGbText(Infinity), "Infinity"],
    [() => snug.percentile([1, 2], 1 + Number.EPSILON), 2],
    [() => snug.requiredLabels(new Set(["pool=ci"])), LABELS],
  ])("is answered (%#)", (call, answer) => {
    expect(call()).toEqual(answer);
  });

  test("counts as unknown where no trend reaches it", () => {
    const history = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10].reduce(
      (before, n) =>
        snug.recordSuccess(before, {
          ...SUCCESS,
          inputBytes: n * 1e8,
          peakMemoryBytes: n * 3e8,
          runtimeMs: n * 1000,
        }),
      EMPTY_HISTORY,
    );
    expect(sized(history, Infinity)).toBe(sized(history));
    expect(snug.expectedRuntimeMs(history, -5)).toBe(snug.expectedRuntimeMs(history, null));
  });

  test.each([
    snug.recordKill(HISTORY, { ...KILL, declaredMemory: { ...RANGE, max: Infinity } }).history,
    ...["r5", null, Infinity].map((runId) => snug.recordKill(HISTORY, { ...KILL, runId }).history),
    ...[-1, Infinity].map((peakMappedBytes) => ({
      ...HISTORY,
      samples: [{ ...HISTORY.samples[0], peakMappedBytes }],
    })),
  ])("is read back from a stored history (%#)", (history) => {
    expect(sized(JSON.parse(JSON.stringify(history)))).toBe(sized(history));
  });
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
