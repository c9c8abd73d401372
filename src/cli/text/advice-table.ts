import { formatMib } from "../../core/units.js";
import type { JobAdvice } from "../../history/advice/advise-job.js";
import { savedShare } from "../../history/advice/advise.js";
import { cpusText, hoursText, shareText, sizeText } from "../../history/advice/figures.js";
import { tableLines, type Cell, type Column } from "../../shell/output/table.js";
import { outputColumns } from "../../shell/output/terminal.js";

const FIGURES: { title: string; cell(job: JobAdvice): Cell }[] = [
  { title: "RUNS", cell: (job) => job.runs },
  { title: "REQUESTED", cell: (job) => sizeText(job.requestedBytes) },
  { title: "MAX USED", cell: (job) => sizeText(job.maxPeakBytes) },
  { title: "ADVISED", cell: (job) => ({ text: formatMib(job.memoryMib), style: "bold" }) },
  { title: "CPUS", cell: (job) => cpusText(job.requestedCpus, job.cpus) },
  { title: "WASTED GiB-h", cell: (job) => hoursText(job.wastedGibHours) },
  { title: "SAVING", cell: (job) => shareText(savedShare(job)) },
];

export function adviceTable(jobs: readonly JobAdvice[]): string[] {
  const columns: Column[] = [
    { title: "JOB", shrinks: true },
    ...FIGURES.map(({ title }): Column => ({ title, align: "right" })),
  ];
  const names = jobs.map(({ job }) => job);
  const shown = outputColumns() === Infinity ? names : withoutScopes(names);
  const rows = jobs.map((job, index) => [
    shown[index] ?? job.job,
    ...FIGURES.map((figure) => figure.cell(job)),
  ]);
  return tableLines(columns, rows);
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
