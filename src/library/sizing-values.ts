/** Readers of the values that the sizing rules take. */
import type { AdaptiveTuning } from "../core/sizing/adaptive/tuning.js";
import type { GivenFacts, RunFacts } from "../core/sizing/facts.js";
import type { MemoryGuess } from "../core/sizing/guess.js";
import type {
  DeclaredRequest,
  Recommendation,
  RunPeaks,
  Suggestion,
} from "../core/sizing/percentile.js";
import type { Raise } from "../core/sizing/raise.js";
import { SIZING_POLICIES, type ResourceRequest } from "../core/sizing/request.js";
import type { LargestGrant } from "../core/sizing/resolve.js";
import type { SizingRules } from "../core/sizing/size-run.js";
import {
  field,
  fraction,
  optional,
  refuse,
  withDefault,
  yesOrNo,
  type Reader,
  type Shape,
} from "../input/fields.js";
import { isObject } from "../input/json-values.js";
import {
  anyNumber,
  having,
  itself,
  listOf,
  numberThat,
  omittable,
  oneOf,
  table,
  text,
} from "./arguments.js";

const UNMEASURED = -1;

const reading = optional(
  numberThat(
    (value) => value >= 0 && value < Infinity,
    `a number of 0 or more, or null or ${UNMEASURED} if it was not measured`,
  ),
);

export function measurement(value: unknown): number | null {
  return value === UNMEASURED ? null : reading(value);
}

/** Infinity passes. */
const maximum = numberThat((value) => value > 0, "a number above 0");

/** A figure for which 0 means that there is none. */
export function figure(value: unknown): number | null {
  return optional(fraction)(value) || null;
}

const requestKind = oneOf(["range", "auto"]);

export function request(value: unknown): ResourceRequest {
  if (!isObject(value)) return refuse(value, "a request, as parseCpus or parseMemory makes it");
  const kind = field("kind", requestKind, value.kind);
  if (kind === "auto") return { kind, max: field("max", optional(maximum), value.max) };
  const min = field("min", fraction, value.min);
  const atLeastMin = numberThat((max) => max >= min, `at least the minimum, ${min}`);
  return { kind, min, max: field("max", atLeastMin, value.max) };
}

export const declared = having<DeclaredRequest>({
  cpus: omittable(request),
  memory: omittable(request),
});

export const peaks = listOf(
  having<RunPeaks>({ peakMemoryBytes: measurement, peakCpus: measurement }),
);

const SUGGESTION: Shape<Suggestion> = {
  runs: fraction,
  cpuRuns: withDefault(fraction, 0),
  memoryMib: figure,
  cpus: figure,
  raised: withDefault(yesOrNo, false),
};

export const suggestion = having(SUGGESTION);

const clampedEnd = optional(oneOf(["min", "max"]));

export const RECOMMENDATION: Shape<Recommendation> = {
  ...SUGGESTION,
  clamped: having<Recommendation["clamped"]>({ memory: clampedEnd, cpus: clampedEnd }),
};

const limitGiven = withDefault(
  numberThat((value) => value >= 0, "a number above 0, or 0 for no limit"),
  0,
);

export function limit(value: unknown): number {
  return limitGiven(value) || Infinity;
}

export const largestGrant = withDefault(having<LargestGrant>({ cpus: limit, memoryMib: limit }), {
  cpus: Infinity,
  memoryMib: Infinity,
});

export const RAISE: Shape<Raise> = { mib: fraction, runId: anyNumber, laterSuccesses: fraction };

export const raise = optional(having(RAISE));

export const tuning = omittable(
  itself(
    having<AdaptiveTuning>({
      killCost: fraction,
      priorRuns: fraction,
      tailWidth: fraction,
      inputAdvantage: numberThat((value) => value >= 0, "a number of 0 or more"),
    }),
  ),
);

export const policy = oneOf(SIZING_POLICIES);

export const rules = having<SizingRules>({
  cpus: request,
  memory: request,
  guess: omittable(having<MemoryGuess>({ mib: fraction, floor: withDefault(yesOrNo, false) })),
  policy,
  learn: withDefault(yesOrNo, true),
  coversMapped: omittable(yesOrNo),
  tuning,
});

/** A run's facts, with each amount read by `read`. Those that were not measured are left out. */
export function factsShape(read: Reader<number | null>): Shape<RunFacts> {
  const amounts = (value: unknown): RunFacts["amounts"] => {
    const known = [...table(read)(value)].filter(([, amount]) => amount !== null);
    return Object.fromEntries(known) as RunFacts["amounts"];
  };
  return { inputBytes: read, amounts: omittable(amounts), line: omittable(text) };
}

const runFacts = having(factsShape(measurement));

export function facts(value: unknown): GivenFacts {
  return isObject(value) ? runFacts(value) : measurement(value);
}
