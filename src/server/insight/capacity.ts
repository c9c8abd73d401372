import type { CapacityAnswer, CapacityQuestion } from "../../api/insight.js";
import { DEFAULT_MAX_AGE_SECONDS } from "../../core/capacity/index.js";
import { questionOfWorkers, type WorkersAsk } from "../../core/capacity/workers.js";
import { parseSizeBytes } from "../../core/sizing/request.js";
import { MIB } from "../../core/units.js";
import { freshReport } from "../../input/snapshot.js";
import { formatTime } from "../../input/time.js";
import { sha256 } from "../../system/sha256.js";
import { causesOf, noSuchPoolText, verdictOf } from "../../wording/capacity.js";
import type { Context } from "../context.js";
import { listWorkers } from "../operations/fleet.js";
import { blamed, Refusal } from "../refusal.js";

/** A label is in quotes, or runs up to the next `key=`, since a value may hold spaces. */
const LABEL = /'([^']*)'|"([^"]*)"|(\S.*?)(?=\s+['"]?[\w.-]+=|$)/gs;

/** What `snug capacity` says of this server's workers. */
export function capacity(
  { engine }: Pick<Context, "engine">,
  asked: CapacityQuestion,
): CapacityAnswer {
  const now = Date.now();
  const server = { workers: listWorkers(engine.state), paused: engine.meta.paused };
  const ask = askOf(asked);
  const question = blamed("labels", () => questionOfWorkers(server, ask, formatTime(now)));
  const { snapshot, request } = question;
  const report = freshReport(snapshot, request, {
    evaluatedAtMs: now,
    maxAgeSeconds: DEFAULT_MAX_AGE_SECONDS,
    sha256: sha256(JSON.stringify(snapshot)),
  });
  if (report.status === "unknown") {
    throw new Refusal("not_found", noSuchPoolText(request.partition, snapshot));
  }
  return {
    ...verdictOf(report, question),
    free_slots: report.free_slots,
    paused: server.paused,
    ruled_out: causesOf(question),
  };
}

function askOf({ pool, cpus, memory, gpus = 0, labels = "" }: CapacityQuestion): WorkersAsk {
  return {
    pool,
    labels: [...labels.matchAll(LABEL)].map((found) => found.slice(1).join("")),
    cpus,
    memory_mib: blamed("memory", () => Math.max(1, Math.ceil(parseSizeBytes(memory) / MIB))),
    gpus,
    gpu_type: null,
    exclusive_node: false,
    max_slots_per_node: null,
  };
}
