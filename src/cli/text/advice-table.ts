import { formatMib } from "../../core/units.js";
import type { JobAdvice } from "../../history/advice/advise-job.js";
import { savedShare } from "../../history/advice/advise.js";
import {
  cpusText,
  hoursText,
  shareText,
  sizeText,
  timeText,
} from "../../history/advice/figures.js";
import { tableLines, type Cell, type Column, type ColumnOf } from "../../shell/output/table.js";
import { outputColumns } from "../../shell/output/terminal.js";

const WARNED = "!";

const FIGURES: ColumnOf<JobAdvice>[] = [
  { title: "RUNS", cell: (job) => job.runs },
  { title: "REQUESTED", cell: (job) => sizeText(job.requestedBytes) },
  { title: "MAX USED", cell: (job) => sizeText(job.maxPeakBytes) },
  { title: "ADVISED", cell: advisedCell },
  { title: "CPUS", cell: (job) => cpusText(job.requestedCpus, job.cpus) },
  { title: "TIME", cell: (job) => timeText(job.requestedSeconds, job.timeSeconds) },
  { title: "WASTED GiB-h", spare: 2, cell: (job) => hoursText(job.wastedGibHours) },
  { title: "SAVING", cell: (job) => shareText(savedShare(job)) },
];

const RETRIES: ColumnOf<JobAdvice> = {
  title: "RETRIES GiB-h",
  spare: 1,
  cell: (job) => (job.retriedRuns === 0 ? null : hoursText(job.retryGibHours)),
};

export function adviceTable(jobs: readonly JobAdvice[]): string[] {
  const figures = jobs.some((job) => job.retryGibHours) ? [...FIGURES, RETRIES] : FIGURES;
  const columns: Column[] = [
    { title: "JOB", shrinks: true },
    ...figures.map(({ title, spare }): Column => ({ title, spare, align: "right" })),
  ];
  const names = jobs.map(({ job }) => job);
  const shown = outputColumns() === Infinity ? names : withoutScopes(names);
  const rows = jobs.map((job, index) => [
    shown[index] ?? job.job,
    ...figures.map((figure) => figure.cell(job)),
  ]);
  const lines = tableLines(columns, rows);
  if (jobs.every((job) => job.warnings.length === 0)) return lines;
  return [
    ...lines,
    "",
    `${WARNED} marks a job with a warning. Read it before you apply the advice.`,
  ];
}

function advisedCell({ memoryMib, warnings }: JobAdvice): Cell {
  const size = formatMib(memoryMib);
  return warnings.length === 0
    ? { text: size, style: "bold" }
    : { text: `${WARNED} ${size}`, style: "yellow" };
}

/**
 * A narrow column would keep only the start of `PIPELINE:WORKFLOW:PROCESS`, which all jobs share.
 * So the process comes first, followed by its workflow where its own name is not unique.
 */
function withoutScopes(names: readonly string[]): string[] {
  const paths = names.map((name) => name.split(":").reverse());
  const uses = new Map<string, number>();
  for (const [own = ""] of paths) uses.set(own, (uses.get(own) ?? 0) + 1);
  return paths.map(([own = "", workflow]) => {
    if (workflow === undefined) return own;
    return uses.get(own) === 1 ? `…${own}` : `…${own} in ${workflow}`;
  });
}
