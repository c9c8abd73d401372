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
  id,
  itself,
  listOf,
  numberThat,
  omittable,
  oneOf,
  table,
  text,
} from "./arguments.js";

/** Null and 0 are false, as in a database's row. */
export function flag(absent: boolean): Reader<boolean> {
  return (value = absent) => value === 1 || (value !== null && value !== 0 && yesOrNo(value));
}

export const notNegative = numberThat((value) => value >= 0, "a number of 0 or more");
export const beside = omittable(numberThat(Number.isFinite, "a number of runs"));

const UNMEASURED = -1;

function measured(holds: (value: number) => boolean): Reader<number | null> {
  const read = numberThat(holds, `a number, or null or ${UNMEASURED} if it was not measured`);
  return optional((value) => (value === UNMEASURED ? null : read(value)));
}

export const measurement = measured((value) => !Number.isNaN(value));

/** NaN passes, as from CPU time over a runtime of 0: a history keeps only the readings that it can use. */
export const reading = measured(() => true);

/** A figure for which 0 means that there is none. */
export function figure(value: unknown): number | null {
  return measurement(value) || null;
}

const requestKind = oneOf(["range", "auto"]);

export function request(value: unknown): ResourceRequest {
  if (!isObject(value)) return refuse(value, "a request, as parseCpus or parseMemory makes it");
  const kind = field("kind", requestKind, value.kind);
  if (kind === "auto") return { kind, max: field("max", optional(anyNumber), value.max) };
  const min = field("min", anyNumber, value.min);
  const atLeastMin = numberThat((max) => max >= min, `at least the minimum, ${min}`);
  return { kind, min, max: field("max", atLeastMin, value.max) };
}

export const declared = having<DeclaredRequest>({
  cpus: omittable(request),
  memory: omittable(request),
});

const runPeaks = having<RunPeaks>({ peakMemoryBytes: measurement, peakCpus: measurement });

/** Peaks under other names would pass for runs that were not measured. */
export const peaks = listOf((value) => {
  const lacksBoth = isObject(value) && !("peakMemoryBytes" in value || "peakCpus" in value);
  const isMisnamed = lacksBoth && Object.keys(value).length > 0;
  return isMisnamed ? refuse(value, "its peaks as peakMemoryBytes and peakCpus") : runPeaks(value);
});

const SUGGESTION: Shape<Suggestion> = {
  memoryMib: (value) => (value === undefined ? refuse(value, "MiB, or null") : figure(value)),
  cpus: figure,
  runs: anyNumber,
  cpuRuns: withDefault(anyNumber, 0),
  raised: flag(false),
};

export const suggestion = having(SUGGESTION);

const clampedEnd = optional(oneOf(["min", "max"]));

export const RECOMMENDATION: Shape<Recommendation> = {
  ...SUGGESTION,
  clamped: having<Recommendation["clamped"]>({ memory: clampedEnd, cpus: clampedEnd }),
};

const limitGiven = numberThat((value) => value >= 0, "a number above 0, or 0 for no limit");

export function limit(value: unknown): number {
  return limitGiven(value ?? 0) || Infinity;
}

export const largestGrant = withDefault(having<LargestGrant>({ cpus: limit, memoryMib: limit }), {
  cpus: Infinity,
  memoryMib: Infinity,
});

export const runId = optional(id<number>) as Reader<number>;

export const raise = optional(having<Raise>({ mib: anyNumber, runId, laterSuccesses: anyNumber }));

const checkTuning = having<AdaptiveTuning>({
  killCost: notNegative,
  priorRuns: notNegative,
  tailWidth: notNegative,
  inputAdvantage: anyNumber,
});

export const tuning = omittable(itself<AdaptiveTuning>(checkTuning));

export const policy = oneOf(SIZING_POLICIES);

export const rules = having<SizingRules>({
  cpus: request,
  memory: request,
  guess: omittable(having<MemoryGuess>({ mib: anyNumber, floor: flag(false) })),
  policy,
  learn: flag(true),
  coversMapped: flag(false),
  tuning,
});

/** A run's facts, with each amount checked by `read`. */
export function factsShape(read: Reader<number | null>): Shape<RunFacts> {
  return { inputBytes: read, amounts: omittable(itself(table(read))), line: omittable(text) };
}

const runFacts = having(factsShape(measurement));

export function facts(value: unknown): GivenFacts {
  return isObject(value) ? runFacts(value) : measurement(value);
}
