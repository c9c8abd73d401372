// Chooses the adaptive policy's constants, and judges that choice on workflows it did not see:
// SNUG_TEST_DATA=FOLDER npx tsx bench/sizing/tune.ts
import {
  ADAPTIVE_TUNING,
  replay,
  summarizeReplays,
  type AdaptiveTuning,
  type ReplayOptions,
  type ReplayTotals,
} from "../../src/core/sizing/index.js";
import { publicTraces, type Trace } from "./traces.js";

/** Two thirds of the 1.5% that the policy aims to stay under, to leave room for other workflows. */
const MOST_KILLED = 0.01;

const GRID: AdaptiveTuning[] = [12, 16, 24, 32].flatMap((killCost) =>
  [1, 1.5, 2].flatMap((priorRuns) =>
    [0.7, 1, 1.3].flatMap((tailWidth) =>
      [1.2, 1.4].map((inputAdvantage) => ({ killCost, priorRuns, tailWidth, inputAdvantage })),
    ),
  ),
);
const MODES = ["plain", "concurrent"] as const;
type Mode = (typeof MODES)[number];

interface Score {
  workflow: string;
  result: Record<Mode, ReplayTotals>;
  percentile: Record<Mode, ReplayTotals>;
  requested: Record<Mode, ReplayTotals>;
}

interface Trial {
  tuning: AdaptiveTuning;
  scores: Score[];
}

function replayBothWays(
  trace: Trace,
  options: Omit<ReplayOptions, "concurrent">,
): Record<Mode, ReplayTotals> {
  const totals = (concurrent: boolean): ReplayTotals => {
    const { runs, killedRuns, wastedGibHours } = replay(trace.rows, { ...options, concurrent });
    return { runs, killedRuns, wastedGibHours };
  };
  return { plain: totals(false), concurrent: totals(true) };
}

function summary(
  scores: Score[],
  mode: Mode,
  against: "percentile" | "requested" = "percentile",
): { waste: number; killed: number } {
  const { wasteRatio, killedShare } = summarizeReplays(
    scores.map((score) => ({ result: score.result[mode], baseline: score[against][mode] })),
  );
  return { waste: wasteRatio ?? 1, killed: killedShare ?? 0 };
}

/** The least waste among those that kill few enough in both modes; failing that, the fewest kills. */
function choose(trials: Trial[], heldOut: string | null): Trial {
  const ranked = trials.map((trial) => {
    const seen = trial.scores.filter((score) => score.workflow !== heldOut);
    const [plain, concurrent] = [summary(seen, "plain"), summary(seen, "concurrent")];
    const killed = Math.max(plain.killed, concurrent.killed, MOST_KILLED);
    return { trial, killed, waste: plain.waste * concurrent.waste };
  });
  return ranked.reduce((a, b) => ((b.killed - a.killed || b.waste - a.waste) < 0 ? b : a)).trial;
}

function report(label: string, scores: Score[], tuning?: AdaptiveTuning): void {
  const figures = MODES.map((mode) => {
    const { waste, killed } = summary(scores, mode);
    const requested = 1 / summary(scores, mode, "requested").waste;
    return (
      `${mode} ${waste.toFixed(3)}, ${(100 * killed).toFixed(2)}% killed, ` +
      `requests waste ${requested.toFixed(2)} times as much`
    );
  });
  console.log(label.padEnd(18), figures.join("; "), tuning ? JSON.stringify(tuning) : "");
}

const traces = publicTraces().map((trace) => ({
  ...trace,
  percentile: replayBothWays(trace, { policy: "percentile" }),
  requested: replayBothWays(trace, { policy: "requested" }),
}));

function tryTuning(tuning: AdaptiveTuning): Trial {
  const scores = traces.map((trace) => ({
    workflow: trace.workflow,
    result: replayBothWays(trace, { policy: "adaptive", tuning }),
    percentile: trace.percentile,
    requested: trace.requested,
  }));
  return { tuning, scores };
}

const trials = GRID.map(tryTuning);
const heldOutScores = [...new Set(traces.map((trace) => trace.workflow))].flatMap((workflow) => {
  const { tuning, scores } = choose(trials, workflow);
  const unseen = scores.filter((score) => score.workflow === workflow);
  report(`${workflow} held out`, unseen, tuning);
  return unseen;
});
report("all held out", heldOutScores);
const best = choose(trials, null);
report("chosen on all", best.scores, best.tuning);
report("shipped", tryTuning(ADAPTIVE_TUNING).scores, ADAPTIVE_TUNING);
