/** Says which fact decided a figure of the adaptive policy. */
import { count, formatBytes, formatDuration, formatMib } from "../../units.js";
import { amountParts } from "../facts.js";
import { MIN_RUNS } from "../percentile.js";
import type { Fact, MemoryEstimate, MemoryModel } from "./memory-model.js";

/** The end of a sentence that begins "Memory is". */
export function estimateText(model: MemoryModel, estimate: MemoryEstimate): string {
  if (estimate.atRequest) {
    return `the ${formatMib(estimate.mib)} that the run asked for, since such a request has always been enough`;
  }
  const unended =
    estimate.unendedMib < 1
      ? ""
      : `; ${formatMib(estimate.unendedMib)} of that is because other runs are still under way`;
  return factText(model, estimate) + unended;
}

function factText(model: MemoryModel, { fact, mib, peakMib }: MemoryEstimate): string {
  const runs = model.samples.length;
  const withHeadroom = (peak: string, ofMib: number): string =>
    `${peak} (${formatMib(ofMib)}) plus ${formatMib(Math.ceil(mib) - ofMib)} of headroom`;
  switch (fact.kind) {
    case "repeat":
      return withHeadroom(`${peakOf(fact.runs)} of this same command`, fact.ownMib);
    case "amount":
      if (fact.curve !== null) return curveText(fact);
      return (
        `${withHeadroom(peakOf(runs), model.flat.peakMib)} ` +
        `because ${amountText(fact)} is larger than any so far`
      );
    case "peaks": {
      const why =
        runs < MIN_RUNS ? "because there are few runs to go by" : "for how the peaks vary";
      const text = `${withHeadroom(peakOf(runs - fact.outliers), peakMib)} ${why}`;
      if (fact.outliers === 0) return text;
      const rare = `${count(fact.outliers, "rare run")} of up to ${formatMib(model.flat.peakMib)}`;
      return `${text}; it leaves out ${rare}, since a retry now and then costs less`;
    }
  }
}

function peakOf(runs: number): string {
  return runs === 1 ? "the peak of 1 run" : `the largest peak of ${runs} runs`;
}

function curveText(fact: Fact & { kind: "amount" }): string {
  const curve = fact.curve?.kind === "line" ? "a line" : "a curve";
  const unseen = fact.unseen ? " (larger than any so far)" : "";
  const runs = count(fact.trend.points.length, "run");
  return `predicted for ${amountText(fact)}${unseen} by ${curve} fitted to the peaks of ${runs}, plus headroom`;
}

function amountText({ trend, amount }: Fact & { kind: "amount" }): string {
  const { kind, place } = amountParts(trend.name);
  const size = formatBytes(amount);
  switch (kind) {
    case "input":
      return `an input of ${size}`;
    case "file":
      return `a file of ${size} ${placeText(place)}`;
    case "files":
      return `named files of ${size} in all`;
    case "values":
      return `a command with ${count(amount, "value")}`;
    case "request":
      return `a request of ${size}`;
    case "step":
      return `a sample on which ${place} peaked at ${size}`;
    case "took":
      return `a sample on which ${place} took ${formatDuration(amount)}`;
    default:
      return `the number ${amount} ${placeText(place)}`;
  }
}

function placeText(place: string): string {
  if (place === "<") return "as standard input";
  return place.startsWith("#")
    ? `as argument ${place.slice(1)} (not counting options)`
    : `after ${place}`;
}
