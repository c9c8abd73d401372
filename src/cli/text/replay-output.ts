import {
  summarizeReplays,
  type ReplayPolicy,
  type ReplayResult,
  type ReplaySummary,
} from "../../core/sizing/replay.js";
import { tableLines, type Cell, type Column } from "../../shell/output/table.js";

/** Waste ratios are against this policy. */
export const BASELINE: ReplayPolicy = "percentile";

export type Totals = Omit<ReplayResult, "allocationsMib">;

export interface FileReplay {
  file: string;
  policy: ReplayPolicy;
  result: Totals;
  baseline: Totals;
}

const FILE_COLUMNS: Column[] = [
  { title: "FILE" },
  { title: "POLICY" },
  ...["RUNS", "USED GiB-h", "WASTED GiB-h", "RUNS KILLED"].map(rightColumn),
];
const SUMMARY_COLUMNS: Column[] = [
  { title: "POLICY" },
  ...[`WASTE vs ${BASELINE}`, "RUNS KILLED"].map(rightColumn),
];

export function replayLines(replays: readonly FileReplay[]): string[] {
  const files = replays.map(({ file, policy, result }): Cell[] => [
    file,
    policy,
    result.runs,
    result.usedGibHours.toFixed(1),
    result.wastedGibHours.toFixed(1),
    result.killedRuns,
  ]);
  const summaries = policiesOf(replays).map((policy): Cell[] => {
    const { wasteRatio, killedShare } = summaryOf(replays, policy);
    const killed = killedShare === null ? null : `${(100 * killedShare).toFixed(2)}%`;
    return [policy, wasteRatio?.toFixed(3) ?? null, killed];
  });
  return [...tableLines(FILE_COLUMNS, files), "", ...tableLines(SUMMARY_COLUMNS, summaries)];
}

/** The figures of `main`, and under `compared` the same for each other policy that was tried. */
export function replayJson(replays: readonly FileReplay[], main: ReplayPolicy): object {
  const others = policiesOf(replays).filter((policy) => policy !== main);
  return {
    ...policyJson(replays, main),
    compared: others.map((policy) => policyJson(replays, policy)),
  };
}

function policyJson(replays: readonly FileReplay[], policy: ReplayPolicy): object {
  const { wasteRatio, killedShare } = summaryOf(replays, policy);
  const files = replays
    .filter((replay) => replay.policy === policy)
    .map(({ file, result }) => ({
      file,
      runs: result.runs,
      used_gib_hours: result.usedGibHours,
      wasted_gib_hours: result.wastedGibHours,
      killed_runs: result.killedRuns,
      failed_runs: result.failedRuns,
    }));
  return { policy, files, waste_ratio: wasteRatio, killed_share: killedShare };
}

function policiesOf(replays: readonly FileReplay[]): ReplayPolicy[] {
  return [...new Set(replays.map(({ policy }) => policy))];
}

function summaryOf(replays: readonly FileReplay[], policy: ReplayPolicy): ReplaySummary {
  return summarizeReplays(replays.filter((replay) => replay.policy === policy));
}

function rightColumn(title: string): Column {
  return { title, align: "right" };
}
