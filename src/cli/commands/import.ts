import type { Command } from "commander";
import { LIMITS } from "../../api/limits.js";
import type { ImportedRun, ImportResult } from "../../api/submission.js";
import { count } from "../../core/units.js";
import { tallyJson } from "../../history/advice/json.js";
import { readImportedRuns } from "../../history/held-runs.js";
import { Tally } from "../../history/tally.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { currentProject } from "../../shell/project.js";
import { addReading, readOptions, sayTally, type ReadingFlags } from "../text/history-reading.js";

export function define(command: Command): void {
  command.description(
    "Add other tools' successful runs to this project's history. A repeat adds nothing.",
  );
  addReading(command);
  addExamples(
    command,
    "snug import trace.txt",
    "snug run --job ALIGN -- ./align.sh    # sized from it",
  );
  command.action(async (paths: string[], flags: ReadingFlags) => {
    const project = currentProject().folder;
    const tally = new Tally();
    // All is read first, so that a file that is refused leaves the history as it was.
    const runs = await readImportedRuns(paths, readOptions(flags), tally);
    const { added, repeated } = await send(project, runs);
    const jobs = new Set(runs.map((run) => run.job)).size;
    if (flags.json) printJson({ project, jobs, added, repeated, ...tallyJson(tally) });
    sayTally(tally);
    const before = repeated > 0 ? `, ${repeated} imported before` : "";
    const next = added > 0 ? "; see snug jobs" : "";
    say(
      `read ${count(runs.length, "run")} of ${count(jobs, "job")}: ${added} added${before}${next}`,
    );
  });
}

async function send(project: string, runs: readonly ImportedRun[]): Promise<ImportResult> {
  const client = connect();
  const total = { added: 0, repeated: 0 };
  for (let from = 0; from < runs.length; from += LIMITS.importedRunsPerCall) {
    const some = runs.slice(from, from + LIMITS.importedRunsPerCall);
    const { added, repeated } = await client.importRuns({ project, runs: some });
    total.added += added;
    total.repeated += repeated;
  }
  return total;
}
