/** The kinds of value that hold labels. */
import { LIMITS } from "../api/limits.js";
import type { RunOptions } from "../api/submission.js";
import { InputError } from "../core/errors.js";
import { LABEL_LIMITS, labelTexts, parseLabels } from "../core/queues/labels.js";
import { durationText } from "./duration.js";
import { duration, isTable, listOf, scalar, type Kind } from "./kinds.js";

type Fallback = NonNullable<RunOptions["fallback"]>[number];

/** `KEY=VALUE` texts, or a TOML table whose values are texts or arrays of them. */
export const labels: Kind<string[]> = {
  repeatable: true,
  show: (texts) => texts.join(", "),
  merge(stronger, weaker) {
    const replaced = new Set(parseLabels(stronger).map(([key]) => key));
    return [...labelTexts(parseLabels(weaker).filter(([key]) => !replaced.has(key))), ...stronger];
  },
  parse(raw) {
    const texts = isTable(raw) ? Object.entries(raw).flatMap(textsOfKey) : [raw].flat().map(scalar);
    const most = LABEL_LIMITS.keys * LABEL_LIMITS.valuesPerKey;
    if (texts.length > most) throw new InputError(`give at most ${most} labels`);
    return labelTexts(parseLabels(texts));
  },
};

function textsOfKey([key, values]: [string, unknown]): string[] {
  return [values].flat().map((value) => `${key}=${scalar(value)}`);
}

/** `10m:gpu=t4`, or with several labels `10m:gpu=t4,site=b`. */
const fallback: Kind<Fallback> = {
  parse(raw, folder) {
    const [, wait, texts] = /^([^:=]+):(.+)$/s.exec(scalar(raw)) ?? [];
    if (texts === undefined) throw new InputError("give a wait and labels, such as 10m:gpu=t4");
    return {
      after_ms: duration(0, LIMITS.timeoutMs).parse(wait, folder),
      on: labels.parse(texts.split(/,(?=\s*[\w.-]+\s*=)/), folder),
    };
  },
};

export const fallbacks: Kind<Fallback[]> = {
  ...listOf(fallback, LIMITS.fallbacks),
  show: (steps) =>
    steps.map((step) => `${durationText(step.after_ms)}:${step.on.join(",")}`).join(" "),
};
