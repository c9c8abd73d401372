// Chooses the adaptive policy's constants, and judges that choice on workflows it did not see:
// SNUG_TEST_DATA=FOLDER npx tsx bench/sizing/tune.ts [SAVED]
// SAVED is a folder of the same workflows' traces as their owners saved them. They are only judged.
import {
  ADAPTIVE_TUNING,
  replay,
  summarizeReplays,
  type AdaptiveTuning,
  type ReplayOptions,
  type ReplayTotals,
} from "../../src/core/sizing/index.js";
import { publicTraces, readTraces, type Trace } from "./traces.js";

/** In either order. The policy aims at 1% in order and 1.3% concurrent on workflows it has not seen. */
const MOST_KILLED = 0.01;

const GRID: AdaptiveTuning[] = [8, 12, 16, 24].flatMap((killCost) =>
  [1, 1.5, 2].flatMap((priorRuns) =>
    [1, 1.25, 1.5].flatMap((tailWidth) =>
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

function withBaselines(trace: Trace): Trace & Omit<Score, "result"> {
  return {
    ...trace,
    percentile: replayBothWays(trace, { policy: "percentile" }),
    requested: replayBothWays(trace, { policy: "requested" }),
  };
}

function scoreOf(trace: Trace & Omit<Score, "result">, tuning: AdaptiveTuning): Score {
  return { ...trace, result: replayBothWays(trace, { policy: "adaptive", tuning }) };
}

/** As a plain table would hold it: no samples, and no telling a first request from a retry's. */
function withoutFacts<T extends Trace>(trace: T): T {
  const rows = trace.rows.map((row) => ({ ...row, sample: null, firstRequestBytes: undefined }));
  return { ...trace, rows };
}

const traces = (await publicTraces()).map(withBaselines);

function tryTuning(tuning: AdaptiveTuning): Trial {
  return { tuning, scores: traces.map((trace) => scoreOf(trace, tuning)) };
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

const [savedFolder] = process.argv.slice(2);
if (savedFolder !== undefined) {
  const saved = (await readTraces(savedFolder)).map(withBaselines);
  const sets = { "with facts": saved, without: saved.map(withoutFacts) };
  for (const [label, set] of Object.entries(sets)) {
    const scores = set.map((trace) => scoreOf(trace, choose(trials, trace.workflow).tuning));
    for (const score of scores) report(`${score.workflow} ${label}`, [score]);
    report(`saved, ${label}`, scores);
  }
}
