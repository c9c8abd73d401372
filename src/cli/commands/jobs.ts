import type { Command } from "commander";
import type { JobView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { askedMemoryText } from "../../core/sizing/guess.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { listLines, type ColumnOf } from "../../shell/output/table.js";
import {
  LAST_ASKED,
  learnedMemoryText,
  learnedState,
  learnedTimeText,
  projectNames,
  topPeakText,
} from "../../wording/job.js";
import { sparkline } from "../text/sparkline.js";

const SPARKLINE_RUNS = 10;

const COLUMNS: ColumnOf<JobView>[] = [
  { title: "JOB", shrinks: true, cell: (job) => job.job },
  { title: "RUNS", align: "right", cell: ({ learned }) => learned.runs },
  {
    title: "PEAKS",
    cell: (job) => sparkline(job.recent_peak_memory_bytes.slice(-SPARKLINE_RUNS)) || null,
  },
  { title: "TOP PEAK", align: "right", cell: topPeakText },
  { title: "LEARNED", align: "right", cell: learnedMemoryText },
  { title: "CPUS", align: "right", cell: ({ learned }) => learned.unclamped_cpus },
  { title: "TIME", align: "right", cell: learnedTimeText },
  { title: LAST_ASKED.toUpperCase(), cell: askedCell },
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
    printJobs(jobs);
  });
}

function askedCell(job: JobView): string {
  return askedMemoryText(job) + (job.learn ? "" : `, ${learnedState(job)}`);
}

function printJobs(jobs: JobView[]): void {
  const projects = projectNames(jobs);
  const projectOf = (job: JobView): string | null => projects.get(job.project) ?? null;
  const project = { title: "PROJECT", shrinks: true, cell: projectOf };
  printLines(listLines(projects.size === 0 ? COLUMNS : [...COLUMNS, project], jobs));
  const notes = jobs.flatMap((job) => {
    const name = projects.size > 1 && job.project ? `${job.job} (${projectOf(job)})` : job.job;
    return job.learned.notes.map((note) => safeText(`${name}: ${note}`));
  });
  if (notes.length > 0) printLines(["", ...notes]);
}
