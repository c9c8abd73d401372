/** Requests as text, and the percentile rule. */
import * as explain from "../core/sizing/explain.js";
import * as sizing from "../core/sizing/index.js";
import { known } from "../core/sizing/statistics.js";
import { fraction, yesOrNo } from "../input/fields.js";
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

export const memoryGbText = checked(sizing.memoryGbText, {
  mib: numberThat(Number.isFinite, "a number of MiB"),
});

export const percentile = checked(sizing.percentile, {
  values: listOf(anyNumber),
  p: numberThat((share) => share >= 0 && share <= 1, "a share from 0 to 1, such as 0.95"),
});

export const cpusFor = checked(sizing.cpusFor, {
  cores: (value) => known(listOf(read.measurement)(value)),
});

export const suggestByPercentile = checked(sizing.suggestByPercentile, {
  peaks: read.peaks,
  raisedMib: read.figure,
});

export const clampToDeclared = checked(sizing.clampToDeclared, {
  suggestion: read.suggestion,
  declared: read.declared,
});

export const recommend = checked(explain.explainedRecommendation, {
  peaks: read.peaks,
  raisedMib: read.figure,
  declared: omittable(read.declared),
  learn: omittable(yesOrNo),
});

export const recommendationText = checked(sizing.recommendationText, {
  recommendation: having(read.RECOMMENDATION),
});

export const recommendationJson = checked(explain.recommendationJson, {
  recommendation: having({ ...read.RECOMMENDATION, source: text, applied: yesOrNo, text }),
});

export const resolveRequest = checked(explain.explainedRequest, {
  declared: read.declared,
  learned: read.suggestion,
  learn: omittable(yesOrNo),
  most: (value) => (typeof value === "number" ? read.limit(value) : read.largestGrant(value)),
});

export const raiseAfterKill = checked(sizing.raiseAfterKill, {
  earlier: read.raise,
  runId: anyNumber,
  grantedMib: fraction,
  capMib: read.limit,
});

export const expireRaised = checked(sizing.expireRaised, {
  raise: read.raise,
  succeededRunIds: listOf(anyNumber),
});
