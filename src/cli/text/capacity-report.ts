/** A capacity report for people: the answer in a line, then what ruled nodes out. */
import { noSuchPartition } from "../../capacity/question.js";
import type { CapacityReport } from "../../core/capacity/index.js";
import type { Question } from "../../core/capacity/request.js";
import { safeText } from "../../core/safe-text.js";
import { count, formatDuration, formatMib } from "../../core/units.js";
import { factLines, listLines, type ColumnOf } from "../../shell/output/table.js";
import { causesOf, noSuchPoolText, verdictOf, wordsFor } from "../../wording/capacity.js";
import { namesText } from "../../wording/queue.js";

export function reportLines(report: CapacityReport, question: Question): string[] {
  const { snapshot, request, server } = question;
  const words = wordsFor(question);
  if (report.reason === "partition_inventory_incomplete") {
    return ["unknown: the observation is incomplete, so it may lack nodes that would fit"];
  }
  if (report.reason === "requested_partition_unknown") {
    const noSuch = server === null ? noSuchPartition : noSuchPoolText;
    return [safeText(`unknown: ${noSuch(request.partition, snapshot)}`)];
  }
  const causes = causesOf(question);
  const columns: ColumnOf<(typeof causes)[number]>[] = [
    { title: `${words.node.toUpperCase()}S`, align: "right", cell: (cause) => cause.workers },
    { title: "RULED OUT BECAUSE", cell: (cause) => cause.text },
  ];
  if (server !== null) {
    columns.push({
      title: "NAMES",
      shrinks: true,
      cell: (cause) => namesText(cause.worker_names, cause.workers),
    });
  }
  const facts = factLines([
    ["free", freeText(report)],
    ["waiting", pendingText(report)],
    ["observed", server ? null : `${formatDuration(report.snapshot.age_seconds * 1000)} ago`],
    ["note", words.advice],
  ]);
  const { verdict, text } = verdictOf(report, question);
  const answer = safeText(`${verdict}: ${text}`);
  return [answer, "", ...(causes.length > 0 ? [...listLines(columns, causes), ""] : []), ...facts];
}

function freeText({ known_free_resources: free }: CapacityReport): string | null {
  return free === null ? null : `${amountsText(free)} in all`;
}

function pendingText({ pending }: CapacityReport): string | null {
  const { confirmed_matching_jobs: sure, possibly_competing_jobs: possible } = pending;
  if (sure === null || possible === null || pending.known_demand === null) return null;
  const isWhole = pending.status === "complete";
  if (sure + possible === 0)
    return isWhole ? "no job that competes" : "none seen, of part of the queue";
  const jobs = `${isWhole ? "" : "at least "}${count(sure + possible, "job")}`;
  const bound = pending.jobs_with_unknown_resources === 0 ? "" : "at least ";
  return `${jobs} that may compete, for ${bound}${amountsText(pending.known_demand)}`;
}

function amountsText(amounts: { cpus: number; memory_mib: number; gpus: number | null }): string {
  const gpus = amounts.gpus ? [count(amounts.gpus, "GPU")] : [];
  return [count(amounts.cpus, "CPU"), formatMib(amounts.memory_mib), ...gpus].join(", ");
}
