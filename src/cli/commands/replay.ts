import { Option, type Command } from "commander";
import {
  replay,
  REPLAY_CAP_MIB,
  REPLAY_DEFAULT_MIB,
  type ReplayPolicy,
  type ReplayRow,
} from "../../core/sizing/replay.js";
import { SIZING_POLICIES } from "../../core/sizing/request.js";
import { count, formatMib, MIB } from "../../core/units.js";
import { tallyJson } from "../../history/advice/json.js";
import { readReplayRows } from "../../history/held-runs.js";
import { Tally } from "../../history/tally.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, safeJson } from "../../shell/output/print.js";
import { addReading, readOptions, sayTally, type ReadingFlags } from "../text/history-reading.js";
import {
  BASELINE,
  replayJson,
  replayLines,
  type FileReplay,
  type Totals,
} from "../text/replay-output.js";

interface Flags extends ReadingFlags {
  policy?: ReplayPolicy;
  concurrent: boolean;
  allocations?: boolean;
}

const POLICIES: ReplayPolicy[] = ["requested", ...SIZING_POLICIES.toReversed()];
const DEFAULT_POLICY: ReplayPolicy = "adaptive";

export function define(command: Command): void {
  const policy = new Option("--policy <POLICY>", "try only this one, instead of comparing all");
  command
    .description("Try snug's own sizing on recorded runs. Each file starts with no history.")
    .addOption(policy.choices(POLICIES))
    .option("--concurrent", "go by start time, and learn from a run only once it has ended", false)
    .option("--allocations", `print each run's allocations as a JSON line (${DEFAULT_POLICY})`);
  addReading(command);
  addExamples(command, "snug replay trace.txt", "snug replay *.csv --policy adaptive --concurrent");
  command.action(run);
}

async function run(paths: string[], flags: Flags): Promise<void> {
  const { concurrent, policy = DEFAULT_POLICY } = flags;
  const tally = new Tally();
  const replays: FileReplay[] = [];
  for (const file of paths) {
    const rows = await readReplayRows(file, readOptions(flags), tally);
    noteGaps(file, rows, concurrent, tally);
    if (flags.allocations) {
      const { allocationsMib } = replay(rows, { policy, concurrent });
      printLines(allocationLines(allocationsMib, paths.length > 1 ? file : null));
    } else {
      replays.push(...replayFile(file, rows, flags));
    }
  }
  if (replays.length > 0 && flags.json) {
    printJson({ ...replayJson(replays, policy), concurrent, ...tallyJson(tally) });
  } else if (replays.length > 0) {
    printLines(replayLines(replays));
  }
  sayTally(tally);
}

function replayFile(file: string, rows: readonly ReplayRow[], flags: Flags): FileReplay[] {
  const totalsUnder = (policy: ReplayPolicy): Totals => {
    const result = replay(rows, { policy, concurrent: flags.concurrent });
    // The allocations are as large as the file, and would be kept until the last one is done.
    result.allocationsMib = [];
    return result;
  };
  const baseline = totalsUnder(BASELINE);
  return (flags.policy === undefined ? POLICIES : [flags.policy]).map((policy) => {
    const result = policy === BASELINE ? baseline : totalsUnder(policy);
    return { file, policy, result, baseline };
  });
}

function allocationLines(allocationsMib: readonly number[][], file: string | null): string[] {
  const from = file === null ? "" : `, "file": ${safeJson(file)}`;
  return allocationsMib.map(
    (mib, index) => `{"row": ${index + 1}, "allocations_mib": [${mib.join(", ")}]${from}}`,
  );
}

/** Says where the replay had to assume something. */
function noteGaps(
  file: string,
  rows: readonly ReplayRow[],
  concurrent: boolean,
  tally: Tally,
): void {
  const note = (lacks: (row: ReplayRow) => boolean, what: string): void => {
    const runs = rows.filter(lacks).length;
    if (runs > 0) tally.note(`${file} ${what}`, `${file}: ${count(runs, "run")} ${what}`);
  };
  const [first, cap] = [formatMib(REPLAY_DEFAULT_MIB), formatMib(REPLAY_CAP_MIB)];
  note((row) => row.requestedMemoryBytes === null, `with no request, taken to ask for ${first}`);
  note((row) => row.runtimeSeconds === null, "with no runtime, and so no GiB-hours");
  note(
    (row) => row.peakMemoryBytes > REPLAY_CAP_MIB * MIB,
    `above the replay's cap of ${cap}, and so killed`,
  );
  note(
    (row) => Boolean(row.sample) && row.startSeconds === null,
    "with no times, so a sample's steps are taken to have run in the order of their rows and files",
  );
  if (!concurrent) return;
  note(
    (row) => row.startSeconds === null || row.endSeconds === null,
    "with no times, so the file goes in row order",
  );
}
