import { homedir } from "node:os";
import type { Command } from "commander";
import type { JobView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { askedMemoryText } from "../../core/sizing/guess.js";
import { formatDuration, formatMib } from "../../core/units.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";
import { bytesCell } from "../text/run-table.js";
import { sparkline } from "../text/sparkline.js";

const SPARKLINE_RUNS = 10;

const COLUMNS: ColumnOf<JobView>[] = [
  { title: "JOB", shrinks: true, cell: (job) => job.job },
  { title: "RUNS", align: "right", cell: ({ learned }) => learned.runs },
  {
    title: "PEAKS",
    cell: (job) => sparkline(job.recent_peak_memory_bytes.slice(-SPARKLINE_RUNS)) || null,
  },
  { title: "TOP PEAK", align: "right", cell: topPeakCell },
  {
    title: "LEARNED",
    align: "right",
    cell: ({ learned: { unclamped_memory_mb: mib } }) => (mib === null ? null : formatMib(mib)),
  },
  { title: "CPUS", align: "right", cell: ({ learned }) => learned.unclamped_cpus },
  {
    title: "TIME",
    align: "right",
    cell: ({ learned: { expected_runtime_ms: ms } }) => (ms === null ? null : formatDuration(ms)),
  },
  { title: "ASKS FOR", cell: (job) => `${askedMemoryText(job)}${job.learn ? "" : ", unlearned"}` },
  { title: "PROJECT", shrinks: true, cell: (job) => projectCell(job.project) },
];

export function define(command: Command): void {
  command
    .description("List the jobs of every project, and what each was learned to need.")
    .option("--json", "print JSON");
  addExamples(command, "snug jobs", "snug config show 'python train.py'    # one job, and why");
  command.action(async (options: { json?: boolean }) => {
    const jobs = await connect(failIfHalted).jobs();
    if (options.json) return printJson(jobs);
    if (jobs.length === 0) return say("no jobs yet; snug learns from each snug run -- COMMAND");
    const notes = jobs.flatMap(({ job, learned }) =>
      learned.notes.map((note) => `${job}: ${note}`),
    );
    printLines(listLines(COLUMNS, jobs));
    if (notes.length > 0) printLines(["", ...notes.map(safeText)]);
  });
}

function topPeakCell({ recent_peak_memory_bytes: peaks }: JobView): Cell {
  return bytesCell(peaks.length === 0 ? null : Math.max(...peaks));
}

function projectCell(folder: string): Cell {
  if (folder === "") return null;
  return `${folder}/`.startsWith(`${homedir()}/`) ? `~${folder.slice(homedir().length)}` : folder;
}
