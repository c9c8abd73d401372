import type { CapacityAnswer, CapacityQuestion } from "../../api/insight.js";
import { answerText, obstacleText } from "../../core/capacity/describe.js";
import {
  DEFAULT_MAX_AGE_SECONDS,
  DEFAULT_TARGET,
  partitionsOf,
  type CapacityRequest,
  type Snapshot,
} from "../../core/capacity/index.js";
import { obstacleCounts } from "../../core/capacity/obstacles.js";
import { snapshotOfWorkers } from "../../core/capacity/workers.js";
import { InputError } from "../../core/errors.js";
import { parseSizeBytes } from "../../core/sizing/request.js";
import { MIB } from "../../core/units.js";
import { freshReport, parseCapacityRequest } from "../../input/snapshot.js";
import { formatTime } from "../../input/time.js";
import { sha256 } from "../../system/sha256.js";
import type { Context } from "../context.js";
import { listWorkers } from "../operations/fleet.js";
import { blamed, Refusal } from "../refusal.js";

const NAMED_WORKERS = 20;

/** What `snug capacity` says of this server's workers. */
export function capacity(
  { engine }: Pick<Context, "engine">,
  question: CapacityQuestion,
): CapacityAnswer {
  const now = Date.now();
  const snapshot = snapshotOfWorkers(listWorkers(engine.state), formatTime(now));
  if (!partitionsOf(snapshot).includes(question.pool)) {
    const pool = JSON.stringify(question.pool);
    throw new Refusal("not_found", `no worker is in the pool ${pool}; \`snug workers\` lists them`);
  }
  const request = requestOf(question);
  const report = freshReport(snapshot, request, {
    evaluatedAtMs: now,
    maxAgeSeconds: DEFAULT_MAX_AGE_SECONDS,
    sha256: sha256(JSON.stringify(snapshot)),
  });
  const { verdict, text } = answerText(report, snapshot, "worker");
  return { verdict, text, free_slots: report.free_slots, ruled_out: ruledOut(snapshot, request) };
}

function requestOf({ pool, cpus, memory, gpus, labels = "" }: CapacityQuestion): CapacityRequest {
  const memoryMib = blamed("memory", () => Math.max(1, Math.ceil(parseSizeBytes(memory) / MIB)));
  const features = blamed("labels", () => (labels.match(/\S+/g) ?? []).map(featureOf));
  return blamed("the request", () =>
    parseCapacityRequest({
      partition: pool,
      host_target: DEFAULT_TARGET,
      features,
      cpus,
      memory_mib: memoryMib,
      gpus,
      exclusive_node: false,
    }),
  );
}

function featureOf(label: string): string {
  if (!/^[^=|]+=[^|]+$/.test(label))
    throw new InputError("give each like os=linux, with one value");
  return label.replace("=", ":");
}

function ruledOut(snapshot: Snapshot, request: CapacityRequest): CapacityAnswer["ruled_out"] {
  const obstacles = snapshot.nodes.map((node) => ({
    name: node.name,
    obstacle: obstacleCounts({ ...snapshot, nodes: [node] }, request)[0]?.[0],
  }));
  const asTyped = { ...request, features: request.features.map((one) => one.replace(":", "=")) };
  return obstacleCounts(snapshot, request).map(([obstacle, workers]) => ({
    obstacle,
    text: obstacleText(obstacle, asTyped),
    workers,
    worker_names: obstacles
      .filter((worker) => worker.obstacle === obstacle)
      .slice(0, NAMED_WORKERS)
      .map((worker) => worker.name),
  }));
}
