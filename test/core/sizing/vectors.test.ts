import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { InputError } from "../../../src/core/errors.js";
import * as sizing from "../../../src/index.js";
import { MIB } from "../../../src/core/units.js";
import { publicData } from "../../support/needs.js";

const path = publicData("vectors/percentile-rule.json");

function declaredOf(input) {
  return {
    cpus: input.cpus && sizing.parseCpus(input.cpus),
    memory: input.memory_gb && sizing.parseMemoryGb(input.memory_gb),
  };
}

function recommendationOf(input) {
  const peaks = input.peak_mb.map((mib, run) => ({
    peakMemoryBytes: mib === -1 ? -1 : mib * MIB,
    peakCpus: input.peak_cpus[run],
  }));
  return sizing.recommend(peaks, input.raised_mb ?? null, declaredOf(input));
}

// The vectors write "none" as -1, 0 or "", where snug's results have null.
const FUNCTIONS = {
  percentile: ({ values, p }) => ({ value: sizing.percentile(values, p) ?? -1 }),
  memory_gb_text: ({ mb }) => ({ value: sizing.memoryGbText(mb) }),
  parse_request({ key, value }) {
    try {
      const request = key === "cpus" ? sizing.parseCpus(value) : sizing.parseMemoryGb(value);
      return { min: request.min ?? 0, max: request.max ?? 0, auto: request.kind === "auto" };
    } catch (error) {
      return { refused: error instanceof InputError };
    }
  },
  recommend(input) {
    const { runs, cpuRuns, memoryMib, cpus, clamped } = recommendationOf(input);
    const anyClamped = clamped.memory !== null || clamped.cpus !== null;
    return { runs, cpu_runs: cpuRuns, memory_mb: memoryMib, cpus, clamped: anyClamped };
  },
  resolve_request(input) {
    const { cpus, memoryMib, source, runs, cpusText, memoryGbText } = sizing.resolveRequest(
      declaredOf(input),
      recommendationOf(input),
      input.learn,
      { cpus: input.most_cpus },
    );
    return {
      cpus_min: cpus?.min ?? 0,
      cpus_max: cpus?.max ?? 0,
      memory_min_mb: memoryMib?.min ?? 0,
      memory_max_mb: memoryMib?.max ?? 0,
      source: source ?? "",
      runs,
      cpus_text: cpusText,
      memory_gb_text: memoryGbText,
    };
  },
  expire_raised(input) {
    const raise = sizing.raiseAfterKill(null, input.raised_run, 1024);
    return { forgotten: sizing.expireRaised(raise, input.succeeded_run_ids) === null };
  },
};

test.skipIf(path === null)("every vector of the percentile rule holds", () => {
  const vectors = JSON.parse(readFileSync(path!, "utf8"));
  expect(vectors.length).toBeGreaterThan(100);
  for (const { id, input, output } of vectors) {
    expect.soft(FUNCTIONS[id.split("-")[0]](input), id).toEqual(output);
  }
});
