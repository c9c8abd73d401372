/** Requests as text, and the percentile rule. */
import * as explain from "../core/sizing/explain.js";
import * as sizing from "../core/sizing/index.js";
import { known } from "../core/sizing/statistics.js";
import { withDefault } from "../input/fields.js";
import { anyNumber, checked, having, listOf, numberThat, omittable, text } from "./arguments.js";
import * as read from "./sizing-values.js";

export const parseCpus = checked(sizing.parseCpus, { text });
export const parseCpuShares = checked(sizing.parseCpuShares, { text });
export const parseMemory = checked(sizing.parseMemory, { text });
export const parseMemoryGb = checked(sizing.parseMemoryGb, { text });
export const parseSizeBytes = checked(sizing.parseSizeBytes, { text });
export const cpusText = checked(sizing.cpusText, { request: read.request });
export const memoryText = checked(sizing.memoryText, { request: read.request });
export const sameRequest = checked(sizing.sameRequest, { a: read.request, b: read.request });

export const memoryGbText = checked(sizing.memoryGbText, { mib: anyNumber });

export const percentile = checked(sizing.percentile, {
  values: listOf(anyNumber),
  // A share that rounding has carried past 1 passes, and a percentage does not.
  p: numberThat((share) => share < 2, "a share from 0 to 1, such as 0.95"),
});

export const cpusFor = checked(sizing.cpusFor, {
  cores: (value) => known(listOf(read.measurement)(value)),
});

export const suggestByPercentile = checked(sizing.suggestByPercentile, {
  peaks: read.peaks,
  raisedMib: read.figure,
});

export const clampToDeclared = checked(explain.explainedClamp, {
  suggestion: read.suggestion,
  declared: read.declared,
  learn: read.flag(true),
});

export const recommend = checked(explain.explainedRecommendation, {
  peaks: read.peaks,
  raisedMib: read.figure,
  declared: omittable(read.declared),
  learn: read.flag(true),
});

export const recommendationText = checked(sizing.recommendationText, {
  recommendation: having(read.RECOMMENDATION),
});

export const recommendationJson = checked(explain.recommendationJson, {
  recommendation: having({ ...read.RECOMMENDATION, source: text, applied: read.flag(false), text }),
});

type Resolve<Most> = (
  declared: sizing.DeclaredRequest,
  learned: sizing.Suggestion,
  learn?: boolean,
  most?: Most | Partial<sizing.LargestGrant>,
) => explain.ExplainedRequest;

/** `most` is an object alone in the last form, which is the one that `Parameters` gives. */
export const resolveRequest: Resolve<number> & Resolve<never> = checked(explain.explainedRequest, {
  declared: read.declared,
  learned: withDefault(read.suggestion, sizing.suggestByPercentile([], null)),
  learn: read.flag(true),
  most: (value) => (typeof value === "object" ? read.largestGrant(value) : read.limit(value)),
});

export const raiseAfterKill = checked(sizing.raiseAfterKill, {
  earlier: read.raise,
  runId: read.runId,
  grantedMib: read.notNegative,
  capMib: read.limit,
});

export const expireRaised = checked(sizing.expireRaised, {
  raise: read.raise,
  succeededRunIds: listOf(read.runId),
});
