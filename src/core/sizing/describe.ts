/** The sentences that say what a job has learned, shared by the commands and the dashboard. */
import { count, formatMib, MIB } from "../units.js";
import { estimateText } from "./adaptive/estimate-text.js";
import { asFacts, type GivenFacts } from "./facts.js";
import { guessInForce } from "./guess.js";
import type { JobHistory } from "./history.js";
import {
  clampToDeclared,
  MEMORY_MARGIN,
  MEMORY_PERCENTILE,
  MEMORY_STEP_MB,
  memoryGbText,
  MIN_RUNS,
  type ClampedEnd,
  type Recommendation,
} from "./percentile.js";
import type { SizingPolicy } from "./request.js";
import { NOTHING_LEARNED } from "./resolve.js";
import type { SizingRules } from "./size-run.js";
import { historyFor, suggest, type ReasonedSuggestion } from "./suggest.js";

/** A declared minimum gets a note if it is this many times the suggestion, and this much larger. */
const FAR_ABOVE = 2;
const FAR_ABOVE_MIB = 256;

export interface LearnedDescription {
  runs: number;
  cpuRuns: number;
  memoryMib: number | null;
  cpus: number | null;
  /** Like `learned from 20 runs: 3.25 GB, 2 CPUs`, or why there is nothing yet. */
  text: string;
  /** How the memory figure was reached, as the end of a sentence that begins "Memory is". */
  source: string;
  /** Like `memory cut to the declared maximum`; empty if no declared range moved a figure. */
  clamped: string;
  unclamped: { memoryMib: number | null; cpus: number | null };
  /** Whether runs get these figures: learning is on, and a learned resource is set to `auto`. */
  applied: boolean;
  notes: string[];
  /** The out-of-memory raise in force, whether or not it decides the figure. */
  raisedMib: number | null;
}

/** What `sizeRun` would use, in words. */
export function describeLearned(
  history: JobHistory,
  rules: SizingRules,
  facts: GivenFacts,
  beside = 0,
): LearnedDescription {
  history = historyFor(history, rules);
  const suggestion = suggest(history, rules, asFacts(facts), beside);
  const recommendation = clampToDeclared(suggestion, rules);
  const { runs, cpuRuns, memoryMib, cpus } = recommendation;
  const source = sourceText(suggestion, rules.policy);
  const asked =
    (rules.memory.kind === "auto" && memoryMib !== null && memoryMib >= floorMibOf(rules)) ||
    (rules.cpus.kind === "auto" && cpus !== null);
  const adaptive = rules.policy === "adaptive";
  return {
    runs,
    cpuRuns,
    memoryMib,
    cpus,
    text: memoryMib === null ? source : recommendationText(recommendation),
    source,
    clamped: clampedText(recommendation),
    unclamped: { memoryMib: suggestion.memoryMib, cpus: suggestion.cpus },
    applied: asked && rules.learn,
    notes: [...wasteNotes(history, suggestion, rules), ...measurementNotes(history, rules)],
    raisedMib: (adaptive ? suggestion.kill : history.raise)?.mib ?? null,
  };
}

/** `learned from 20 runs: 3.25 GB, 2 CPUs`, with what clamped it. */
export function recommendationText(recommendation: Recommendation): string {
  const { runs, memoryMib } = recommendation;
  if (memoryMib === null) return missingText(runs, MIN_RUNS);
  const clamped = clampedText(recommendation);
  return `${learnedFromText(runs)}: ${figuresText(recommendation)}${clamped && ` (${clamped})`}`;
}

export function learnedFromText(runs: number): string {
  return `learned from ${runs === 0 ? "an out-of-memory kill" : count(runs, "run")}`;
}

/** `3.25 GB, 2 CPUs`; empty where nothing is suggested. */
export function figuresText({ memoryMib, cpus }: Recommendation): string {
  if (memoryMib === null) return "";
  // In GB, as `memory_gb` takes it. But 300 MB would blur to 0.29 GB, so such figures stay in MB.
  const blurred = memoryMib < 1024 && memoryMib % MEMORY_STEP_MB !== 0;
  const memory = blurred ? formatMib(memoryMib) : `${memoryGbText(memoryMib)} GB`;
  return cpus === null ? memory : `${memory}, ${count(cpus, "CPU")}`;
}

function floorMibOf(rules: SizingRules): number {
  const guess = guessInForce(rules);
  return guess?.floor ? guess.mib : 0;
}

/** How many measured runs a policy needs before it suggests anything. */
function neededRuns(policy: SizingPolicy): number {
  return policy === "adaptive" ? 1 : MIN_RUNS;
}

export function missingText(runs: number, needed: number, reading = "a measured peak"): string {
  const more = count(Math.max(1, needed - runs), `${runs === 0 ? "" : "more "}successful run`);
  return `${NOTHING_LEARNED}: needs ${more} with ${reading}`;
}

export function clampedText({ clamped }: Recommendation): string {
  const clause = (resource: string, end: ClampedEnd): string[] => {
    if (end === null) return [];
    const move = end === "min" ? "lifted to the declared minimum" : "cut to the declared maximum";
    return [`${resource} ${move}`];
  };
  return [...clause("memory", clamped.memory), ...clause("CPUs", clamped.cpus)].join(", ");
}

export function sourceText({ basis, runs }: ReasonedSuggestion, policy: SizingPolicy): string {
  switch (basis.kind) {
    case "nothing":
      return missingText(runs, neededRuns(policy));
    case "percentile":
      return (
        `p${MEMORY_PERCENTILE * 100} of the last ${runs} runs' peak memory × ${MEMORY_MARGIN}, ` +
        `rounded up to a multiple of ${MEMORY_STEP_MB} MB`
      );
    case "raise":
      return "taken from a run that ran out of memory";
    case "held":
      return "held at an earlier grant, because the job uses more memory whenever it is granted more";
    case "doubtful":
      return `${MEMORY_MARGIN} × a recent peak, because snug may have measured that peak too low`;
    case "model":
      return estimateText(basis.model, basis.estimate);
  }
}

/** A job that declares 8 GB and uses 300 MB still gets 8 GB, so these notes point out the waste. */
function wasteNotes(
  history: JobHistory,
  { memoryMib, cpus, basis }: ReasonedSuggestion,
  rules: SizingRules,
): string[] {
  if (history.doubts.length > 0 || basis.kind === "raise") return [];
  const notes: string[] = [];
  const { memory, cpus: declaredCpus } = rules;
  const leastMib = memory.kind === "range" ? memory.min : floorMibOf(rules);
  if (memoryMib !== null) {
    const peakMib = Math.max(...history.samples.map((sample) => sample.peakMemoryBytes)) / MIB;
    const far = leastMib >= FAR_ABOVE * Math.max(memoryMib, peakMib);
    if (far && leastMib - memoryMib >= FAR_ABOVE_MIB) {
      notes.push(
        `the declared ${formatMib(leastMib)} is far above the job's largest peak of ` +
          `${formatMib(peakMib)}; --memory auto would ask for ${formatMib(memoryMib)}`,
      );
    }
  }
  if (declaredCpus.kind === "range" && cpus !== null && declaredCpus.min > FAR_ABOVE * cpus) {
    notes.push(
      `the declared ${declaredCpus.min} CPUs are far above what the job uses; ` +
        `--cpus auto would ask for ${cpus}`,
    );
  }
  return notes;
}

function measurementNotes(history: JobHistory, rules: SizingRules): string[] {
  const notes: string[] = [];
  if (history.followedGrant !== null) {
    const { peakMib, grantedMib } = history.followedGrant;
    const percent = Math.round((100 * peakMib) / grantedMib);
    const drifts = rules.policy === "percentile" && rules.memory.kind === "auto";
    notes.push(
      `the job uses about ${percent}% of whatever memory it is granted, so snug cannot learn what it ` +
        `needs${drifts ? " and the percentile policy's request will drift" : ""}; set its size with --memory`,
    );
  }
  if (history.doubts.length > 0) {
    notes.push(
      "snug may have measured a recent peak too low (it missed samples, or the run handed work to " +
        "a daemon), so that peak will not lower the request",
    );
  }
  return notes;
}
