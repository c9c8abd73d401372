/** A capacity report for people: the answer in a line, then what ruled nodes out. */
import { noSuchPartition, type Question } from "../../capacity/question.js";
import { answerText, obstacleText } from "../../core/capacity/describe.js";
import type { CapacityReport } from "../../core/capacity/index.js";
import { obstacleCounts } from "../../core/capacity/obstacles.js";
import { safeText } from "../../core/safe-text.js";
import { count, formatDuration, formatMib } from "../../core/units.js";
import { factLines, tableLines } from "../../shell/output/table.js";

export function reportLines(report: CapacityReport, question: Question): string[] {
  const { snapshot, request, nouns } = question;
  if (report.reason === "partition_inventory_incomplete") {
    return [`unknown: the observation is incomplete, so it may lack ${nouns.node}s that would fit`];
  }
  if (report.reason === "requested_partition_unknown") {
    return [safeText(`unknown: ${noSuchPartition(request.partition, snapshot, nouns.partition)}`)];
  }
  const obstacles = obstacleCounts(snapshot, request);
  const ruledOut = tableLines(
    [{ title: `${nouns.node.toUpperCase()}S`, align: "right" }, { title: "RULED OUT BECAUSE" }],
    obstacles.map(([obstacle, nodes]) => [nodes, obstacleText(obstacle, request)]),
  );
  const facts = factLines([
    ["free", freeText(report)],
    ["waiting", pendingText(report)],
    ["observed", `${formatDuration(report.snapshot.age_seconds * 1000)} ago`],
    ["note", "this is advice: limits, priorities and reservations can still hold a job back"],
  ]);
  const { verdict, text } = answerText(report, snapshot, nouns.node);
  const answer = safeText(`${verdict}: ${text}`);
  return [answer, "", ...(obstacles.length > 0 ? [...ruledOut, ""] : []), ...facts];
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
