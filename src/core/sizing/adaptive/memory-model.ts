import { MIB } from "../../units.js";
import { amountOf, REQUEST, type RunFacts } from "../facts.js";
import { LEARN_RUNS } from "../percentile.js";
import type { Sample } from "../sample.js";
import { comparableAmounts } from "./comparable.js";
import { killCostOf, levelOf, padMib, type Level, type Pricing } from "./headroom.js";
import { trimOutliers, type Trimmed } from "./outliers.js";
import { repeatOf, type Repeat } from "./repeats.js";
import { fitTrend, followTrend, type Trend, type TrendEstimate } from "./trend.js";
import type { AdaptiveTuning } from "./tuning.js";

/** Older runs are ignored if a model of the latest runs alone asks for less than this share. */
const DROP_SHARE = 0.6;
/** An amount must save this much more than one before it, since inputs come before outputs. */
const LATER_AMOUNT_ADVANTAGE = 1.05;
/** How many spreads of the peaks are added while none of the runs that were started has ended. */
const UNENDED_SPREADS = 1.5;

/** How much memory a job needs, fitted to its runs. */
export interface MemoryModel {
  /** All that are kept, and those of them that it is fitted to. */
  all: readonly Sample[];
  samples: readonly Sample[];
  pricing: Pricing;
  /** Covers every fitted run, whatever its facts. */
  flat: Level;
  trimmed: Trimmed | null;
  /** By amount. Each is fitted when a run first has that amount. */
  trends: Map<string, Trend>;
  /** Every scheduling pass asks again about the same runs. */
  choices: WeakMap<RunFacts, Choice>;
}

interface Choice {
  level: Level;
  fact: Fact;
  mostMib: number;
  spreadMib?: number;
}

/** The fact that decided a figure. */
export type Fact =
  | { kind: "peaks"; outliers: number }
  | ({ kind: "amount"; trend: Trend; amount: number } & TrendEstimate)
  | ({ kind: "repeat" } & Repeat);

export interface MemoryEstimate {
  mib: number;
  /** The peak that it may reach, without headroom or padding. */
  peakMib: number;
  fact: Fact;
  /** The part of the headroom that is for runs still under way. */
  unendedMib: number;
  /** The headroom was cut off at what the user asked for. */
  atRequest: boolean;
}

/** Fits all the samples, or only the latest if the job's need has fallen. Null for no samples. */
export function fitMemory(all: readonly Sample[], tuning: AdaptiveTuning): MemoryModel | null {
  if (all.length === 0) return null;
  const pricing = { killCost: killCostOf(all, tuning), tuning };
  const whole = fitWindow(all, all, pricing);
  const recent = fallen(whole);
  if (recent !== null) return recent;
  whole.trimmed = trimOutliers(all, whole.flat, pricing);
  return whole;
}

/** A model of the latest runs alone, if they need far less. */
function fallen(whole: MemoryModel): MemoryModel | null {
  const { all, flat, pricing } = whole;
  if (all.length <= LEARN_RUNS) return null;
  const latest = all.slice(-LEARN_RUNS);
  const usedMib = latest.reduce((sum, sample) => sum + sample.peakMemoryBytes / MIB, 0);
  // No model allocates less than was used, so most jobs need no second fit.
  if (usedMib >= DROP_SHARE * flat.mib * latest.length) return null;
  const recent = fitWindow(all, latest, pricing);
  return totalMib(recent, latest) < DROP_SHARE * totalMib(whole, latest) ? recent : null;
}

/**
 * `unendedShare` is the share of the job's runs so far that are still under way. Those that end
 * first tend to be the small ones, so their peaks say too little of the rest.
 */
export function estimateMemory(
  model: MemoryModel,
  facts: RunFacts,
  unendedShare = 0,
): MemoryEstimate {
  let choice = model.choices.get(facts);
  if (choice === undefined) model.choices.set(facts, (choice = choose(model, facts)));
  const { level, fact, mostMib } = choice;
  const spreadMib = unendedShare > 0 ? (choice.spreadMib ??= level.spreadMib()) : 0;
  const unendedMib = UNENDED_SPREADS * spreadMib * unendedShare ** 2;
  const wantedMib = level.mib + unendedMib + padMib(model.pricing.killCost);
  const mib = Math.min(wantedMib, mostMib);
  const peakMib = Math.min(level.peakMib, mib);
  return { mib, peakMib, fact, unendedMib, atRequest: mib < wantedMib };
}

/** A command's own peaks decide if they ask for less than the job's, or if those would not do. */
function choose(model: MemoryModel, facts: RunFacts): Choice {
  const mostMib = trustedRequestMib(model.samples, facts);
  const { level, fact } = byAmounts(model, facts);
  const repeat = repeatOf(model.all, facts, model.pricing);
  if (repeat === null || (repeat.level.mib >= level.mib && repeat.ownMib <= level.mib)) {
    return { level, fact, mostMib };
  }
  return { level: repeat.level, fact: { kind: "repeat", ...repeat }, mostMib };
}

/** Goes by the amount that would have cost the job's runs least, or else by their peaks alone. */
function byAmounts(model: MemoryModel, facts: RunFacts): Pick<Choice, "level" | "fact"> {
  const { flat, trimmed } = model;
  let best: (Fact & { kind: "amount" }) | null = null;
  for (const name of comparableAmounts(model.all, facts)) {
    const [trend, amount] = [trendOf(model, name), amountOf(facts, name)];
    if (trend === null || amount === null) continue;
    if (best !== null && trend.heldMib * LATER_AMOUNT_ADVANTAGE >= best.trend.heldMib) continue;
    const estimate = followTrend(trend, amount, flat, model.pricing.tuning.inputAdvantage);
    if (estimate === null) continue;
    const { level, curve, unseen } = estimate;
    best = { kind: "amount", trend, amount, level, curve, unseen };
  }
  if (best !== null) return { level: best.level, fact: best };
  const fact = { kind: "peaks", outliers: trimmed?.outliers ?? 0 } as const;
  return { level: trimmed?.level ?? flat, fact };
}

/**
 * What the user asked for, if it has always been enough; else Infinity. That is judged by the runs
 * that asked for no more, or by all runs if every one asked for more.
 */
function trustedRequestMib(samples: readonly Sample[], facts: RunFacts): number {
  const requestBytes = amountOf(facts, REQUEST);
  if (requestBytes === null) return Infinity;
  const modest = samples.filter((sample) => (amountOf(sample, REQUEST) ?? 0) <= requestBytes);
  const witnesses = modest.length > 0 ? modest : samples;
  const enough = witnesses.every((sample) => sample.peakMemoryBytes <= requestBytes);
  return enough ? requestBytes / MIB : Infinity;
}

function trendOf(model: MemoryModel, name: string): Trend | null {
  const trend = model.trends.get(name) ?? fitTrend(name, model.samples, model.flat, model.pricing);
  // A name that no run has had is not kept, so that the map is bounded.
  if (trend !== null) model.trends.set(name, trend);
  return trend;
}

function fitWindow(
  all: readonly Sample[],
  samples: readonly Sample[],
  pricing: Pricing,
): MemoryModel {
  const peaksMib = samples.map((sample) => sample.peakMemoryBytes / MIB);
  const flat = levelOf(peaksMib, 0, pricing);
  return { all, samples, pricing, flat, trimmed: null, trends: new Map(), choices: new WeakMap() };
}

function totalMib(model: MemoryModel, samples: readonly Sample[]): number {
  const pad = padMib(model.pricing.killCost);
  return samples.reduce((sum, sample) => sum + byAmounts(model, sample).level.mib + pad, 0);
}
