/** Which of the files that a command names can be compared with those of its job's other runs. */
import { amountNames, amountOf, FILES, isFileAmount, VALUES, type RunFacts } from "../facts.js";
import type { Sample } from "../sample.js";

const outputsCache = new WeakMap<readonly Sample[], Set<string>>();

/** The names of a run's amounts, but for the files that would mislead. */
export function comparableAmounts(samples: readonly Sample[], facts: RunFacts): string[] {
  const names = amountNames(facts);
  const files = names.filter(isFileAmount);
  if (files.length === 0) return names;
  const outputs = outputsOf(samples);
  const misleading = files.filter((name) => outputs.has(name));
  if (misleading.length > 0) misleading.push(FILES);
  // Only the total shows that this run has more files than the others.
  else if (namesMoreFiles(samples, facts, files)) misleading.push(...files);
  return names.filter((name) => !misleading.includes(name));
}

/** The places at which a command line had no file when it first ran, and had one later. */
function outputsOf(samples: readonly Sample[]): Set<string> {
  let outputs = outputsCache.get(samples);
  if (outputs !== undefined) return outputs;
  outputsCache.set(samples, (outputs = new Set()));
  const firsts = new Map<string, Sample>();
  for (const sample of samples) {
    if (sample.line === undefined || sample.inputBytes !== null) continue;
    const first = firsts.get(sample.line);
    if (first === undefined) firsts.set(sample.line, sample);
    else
      for (const name of amountNames(sample)) if (amountOf(first, name) === null) outputs.add(name);
  }
  return outputs;
}

/** A file at a new place in a command of the usual length is more likely an output. */
function namesMoreFiles(samples: readonly Sample[], facts: RunFacts, files: string[]): boolean {
  const values = amountOf(facts, VALUES) ?? 0;
  const isNew = (name: string): boolean =>
    samples.every((sample) => amountOf(sample, name) === null);
  return samples.every((sample) => values > (amountOf(sample, VALUES) ?? 0)) && files.some(isNew);
}
