/** Refuses what Slurm could never run, and says where the rest goes. */
import { requiredLabels } from "../../core/queues/labels.js";
import type { Partition } from "../../core/scheduler/attempt.js";
import { amounts } from "../../core/scheduler/describe.js";
import { nodesFor } from "../../core/scheduler/partition.js";
import { declaredNeed, most } from "../../core/scheduler/resources.js";
import type { Choice, Settings, SlurmRequest } from "../../core/scheduler/settings.js";
import { formatDuration } from "../../core/units.js";
import { checkFlags } from "../sbatch.js";
import { blamed, Refusal } from "../../server/refusal.js";

export function checkRequest(request: SlurmRequest, address: string | null): void {
  blamed("sbatch's flags", () => checkFlags(request.flags));
  if (request.pilots === 0 || address !== null) return;
  throw new Refusal(
    "refused",
    "--pilots: they need a route to the server; stop it, and start it with --listen HOST:PORT",
  );
}

export function checkFits(settings: Settings, name: string, partition: Partition): void {
  const never = (cause: string): Refusal =>
    new Refusal("refused", `this run could never start: ${cause}`);
  if (nodesFor(partition, settings).length === 0) {
    const need = amounts(declaredNeed(settings));
    const has = amounts(partition.nodes.reduce(most));
    throw never(`it needs ${need} on one node, and those of ${name} have at most ${has}`);
  }
  const { timeoutMs } = settings;
  const { maxTimeMs } = partition;
  if (timeoutMs !== null && maxTimeMs !== null && timeoutMs > maxTimeMs) {
    const limit = `${name} allows ${formatDuration(maxTimeMs)}`;
    throw never(`its --timeout is ${formatDuration(timeoutMs)}, and ${limit}`);
  }
}

export function choiceOfPool(pool: string): Choice {
  return { labels: requiredLabels([`pool=${pool}`]), afterMs: 0 };
}
