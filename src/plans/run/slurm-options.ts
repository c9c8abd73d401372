/** A phase's planned request, as a Slurm job. */
import type { SlurmOptions } from "../../api/submission.js";
import { observeSlurm } from "../../capacity/live-slurm.js";
import type { SlurmSettings } from "../../config/slurm-settings.js";
import type { CapacityRequest } from "../../core/capacity/index.js";
import type { SnapshotNode } from "../../core/capacity/snapshot.js";
import { InputError } from "../../core/errors.js";
import { ask } from "../../inodes/ask.js";

export async function slurmOptionsFor(
  request: CapacityRequest,
  configured: SlurmOptions,
  settings: SlurmSettings,
): Promise<SlurmOptions> {
  const { partition, features, gpus, gpu_type: gpuType } = request;
  const elsewhere = await nodesOfOtherTargets(request, settings);
  const planned = [
    features.length > 0 && `--constraint=${features.join("&")}`,
    request.exclusive_node === true && "--exclusive",
    gpus > 0 && gpuType !== null && `--gres=gpu:${gpuType}:${gpus}`,
    elsewhere !== null && `--exclude=${elsewhere}`,
  ].filter((flag) => flag !== false);
  return {
    ...configured,
    partition,
    // Of two like flags sbatch takes the later.
    flags: [...(configured.flags ?? []), ...planned],
    // The contract is checked against a job of the phase's own.
    pilots: 0,
  };
}

/** Slurm knows nothing of targets, so it is told which of the partition's nodes to avoid. */
async function nodesOfOtherTargets(
  { partition, host_target: target }: CapacityRequest,
  settings: SlurmSettings,
): Promise<string | null> {
  if (Object.keys(settings.targets).length === 0) return null;
  const { snapshot } = await observeSlurm(settings, false);
  const nodes = snapshot.nodes.filter((node) => node.partitions.includes(partition));
  const suitable = namesOf(nodes.filter((node) => node.target === target));
  if (suitable.size === 0) {
    throw new InputError(`[slurm.targets] gives no node of ${partition} the target ${target}`);
  }
  const others = [...namesOf(nodes)].filter((name) => !suitable.has(name));
  if (others.length === 0) return null;
  const { stdout, failure } = await ask(["scontrol", "show", "hostlistsorted", others.join(",")]);
  if (failure !== null) throw new Error(failure);
  return stdout.trim();
}

function namesOf(nodes: SnapshotNode[]): Set<string> {
  return new Set(nodes.map(({ name }) => name));
}
