/** A capacity report in words: Slurm's for a cluster, and snug's for its own workers. */
import type { CapacityAnswer } from "../api/insight.js";
import { mightEverFit, obstaclesOf, type NodeObstacle } from "../core/capacity/obstacles.js";
import type { CapacityReport } from "../core/capacity/report.js";
import type { CapacityRequest, Question } from "../core/capacity/request.js";
import { partitionsOf, type Snapshot, type SnapshotNode } from "../core/capacity/snapshot.js";
import { labelOf, WORKER_FLAGS } from "../core/capacity/workers.js";
import { SERVER_PAUSED } from "../core/pause-text.js";
import { quoted } from "../core/safe-text.js";
import { count, formatMib } from "../core/units.js";
import { namesText } from "./queue.js";

type Cause = CapacityAnswer["ruled_out"][number];

const NAMED = 20;

const WORDS = {
  cluster: {
    node: "node",
    job: "job",
    doubtful: "only some that are out of service or not fully known might",
    advice: "this is advice: limits, priorities and reservations can still hold a job back",
  },
  workers: {
    node: "worker",
    job: "run",
    doubtful: "none that is ready can",
    advice: "this is advice: runs that already wait may take the room first",
  },
};

export const WORKERS_ADVICE = WORDS.workers.advice;

export function wordsFor({ server }: Question): typeof WORDS.cluster {
  return server === null ? WORDS.cluster : WORDS.workers;
}

/** Of a report whose status is known. */
export function verdictOf(
  report: CapacityReport,
  question: Question,
): Pick<CapacityAnswer, "verdict" | "text"> {
  const { request, free_slots: slots } = report;
  const { snapshot, server } = question;
  const words = wordsFor(question);
  const need = needText(request);
  const place = server === null ? request.partition : `the pool ${request.partition}`;
  const inView = `${count(report.partition_target_nodes ?? 0, words.node)} in ${place}`;
  const fitting = `${report.queue_fitting_nodes} of ${inView}`;
  const later = (text: string): Pick<CapacityAnswer, "verdict" | "text"> => ({
    verdict: "later",
    text: server?.paused ? `${SERVER_PAUSED}; there is ${text}` : text,
  });
  if (slots !== null && slots > 0) {
    const where = `${report.free_fitting_nodes} of ${inView}`;
    const text = `room for ${count(slots, words.job)} of ${need}, on ${where}`;
    return server?.paused ? later(text) : { verdict: "now", text };
  }
  if (report.queue_fitting_nodes !== 0 && slots === 0) {
    return later(`no room now for ${need}; ${fitting} could take it`);
  }
  if (report.queue_fitting_nodes !== 0) {
    const remedy = "for free slots, give --exclusive-node true or false";
    return { verdict: "unknown", text: `${need} fits ${fitting}; ${remedy}` };
  }
  if (mightEverFit(snapshot, request)) {
    const text = `of ${inView}, ${words.doubtful} take ${need}`;
    return { verdict: "unknown", text: server?.paused ? `${SERVER_PAUSED}; ${text}` : text };
  }
  return { verdict: "never", text: `of ${inView}, none can take ${need}` };
}

export function noSuchPoolText(pool: string, snapshot: Snapshot): string {
  const pools = partitionsOf(snapshot);
  const others = `the pools are ${namesText(pools.slice(0, NAMED), pools.length)}`;
  return `no worker is in the pool ${quoted(pool)}; ${pools.length > 0 ? others : "none has joined"}`;
}

/** What rules nodes out, the commonest first. Each node is under one cause. */
export function causesOf({ snapshot, request, server }: Question): Cause[] {
  const causes = new Map<string, Cause>();
  for (const [node, obstacle] of obstaclesOf(snapshot, request)) {
    const text =
      (server && workerObstacleText(obstacle, node, request)) ?? obstacleText(obstacle, request);
    const cause = causes.get(text) ?? { obstacle, text, workers: 0, worker_names: [] };
    causes.set(text, cause);
    cause.workers += 1;
    if (cause.worker_names.length < NAMED) cause.worker_names.push(node.name);
  }
  return [...causes.values()].sort((a, b) => b.workers - a.workers);
}

function needText({ cpus, memory_mib, gpus, gpu_type }: CapacityRequest): string {
  const [cpusText, memoryText] = [count(cpus, "CPU"), formatMib(memory_mib)];
  if (gpus === 0) return `${cpusText} and ${memoryText}`;
  const gpusText = count(gpus, gpu_type === null ? "GPU" : `${gpu_type} GPU`);
  return `${cpusText}, ${memoryText} and ${gpusText}`;
}

/** Null where a cluster's words suit a worker too. */
function workerObstacleText(
  obstacle: NodeObstacle,
  worker: SnapshotNode,
  { features, gpu_type }: CapacityRequest,
): string | null {
  switch (obstacle) {
    case "features_unavailable_or_unknown": {
      const lacked = features.filter((feature) => !worker.available_features?.includes(feature));
      return `lacks ${lacked.map(labelOf).join(" and ")}`;
    }
    case "gpu_type_unavailable_or_unknown":
      return `has no ${gpu_type} GPUs`;
    case "exclusive_node_busy":
      return "in use, and the run needs a whole worker";
    case `busy:${WORKER_FLAGS.strained}`:
      return "starts nothing for now; snug workers says why";
    default:
      return (
        Object.entries(WORKER_FLAGS).find(([, flag]) => obstacle === `state:${flag}`)?.[0] ?? null
      );
  }
}

function obstacleText(obstacle: NodeObstacle, { features, gpu_type }: CapacityRequest): string {
  const wanted = features.join(" and ");
  switch (obstacle) {
    case "features_unavailable_or_unknown":
      return wanted === "" ? "features are unknown" : `not known to have ${wanted}`;
    case "active_features_unavailable_or_unknown":
      return wanted === "" ? "active features are unknown" : `not known to have ${wanted} active`;
    case "gpu_type_unavailable_or_unknown":
      return `not known to have ${gpu_type} GPUs alone`;
    case "resources_unknown_or_inconsistent":
      return "CPUs, memory or GPUs are unknown, or do not add up";
    case "exclusive_node_busy":
      return "in use, and the job needs a whole one";
    case "too_small":
      return "too small, even when idle";
    case "no_room":
      return "too little is free now";
    default: {
      const flag = obstacle.slice(obstacle.indexOf(":") + 1);
      return `${obstacle.startsWith("busy:") ? "takes no work now" : "out of service"} (${flag})`;
    }
  }
}
