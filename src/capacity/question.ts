/** Pairs each source of a snapshot with the full request that the flags stand for there. */
import { blaming, excerpt } from "../config/blame.js";
import {
  DEFAULT_TARGET,
  isLiteralFeature,
  partitionsOf,
  targetsOf,
  type CapacityRequest,
  type Snapshot,
} from "../core/capacity/index.js";
import type { Question } from "../core/capacity/request.js";
import { labelOf, questionOfWorkers } from "../core/capacity/workers.js";
import { InputError } from "../core/errors.js";
import { parseCapacityRequest } from "../input/snapshot.js";
import { formatTime } from "../input/time.js";
import { connect } from "../shell/connect.js";
import { safeJson, say } from "../shell/output/print.js";
import { sha256Of } from "../slurm/convert.js";
import { defaultPartition } from "../slurm/partition-rules.js";
import { isClosed } from "../slurm/read/partitions.js";
import { resolveRequest, type SlurmAsk } from "../slurm/resolve-request.js";
import { didYouMean } from "../system/suggest.js";
import { readSavedFile, snapshotIn } from "./files.js";
import type { CapacityFlags } from "./flags.js";
import { currentSlurmSettings, observeSlurm } from "./live-slurm.js";

export type Asked = Partial<CapacityFlags>;

export interface Observed extends Question {
  /** Of the snapshot. */
  sha256: string;
}

const LISTED_NAMES = 10;

export async function askFile(path: string, asked: Asked): Promise<Observed> {
  const file = await readSavedFile(path);
  const snapshot = snapshotIn(file);
  const ask = askOf(asked, snapshot);
  const request = parseCapacityRequest({ ...ask, ...plainAmounts(asked) });
  return { snapshot, sha256: sha256Of(file.bytes), request, server: null };
}

export async function askWorkers(asked: Asked): Promise<Observed> {
  const { partition: pool, target = DEFAULT_TARGET } = asked;
  if (target !== DEFAULT_TARGET) {
    throw new InputError("--target is for a cluster; choose workers with --feature KEY=VALUE");
  }
  const labels = (asked.feature ?? []).map(labelOf);
  const ask = {
    ...amountsOf({ exclusive_node: false, ...asked }),
    ...plainAmounts(asked),
    pool,
    labels,
  };
  const { workers, paused } = await connect().status();
  const question = blaming("--feature", () =>
    questionOfWorkers({ workers, paused: paused === true }, ask, formatTime(Date.now())),
  );
  if (pool !== undefined && pool !== question.request.partition) {
    throw new InputError("--partition and --feature name different pools; give one");
  }
  return { ...question, sha256: printedSha256(question.snapshot) };
}

export async function askSlurm(asked: Asked, fresh: boolean): Promise<Observed> {
  const settings = await currentSlurmSettings();
  const mayBeTooOld = (asked.max_age_seconds ?? Infinity) * 1000 <= 2 * settings.cache_for;
  const cluster = await observeSlurm(settings, fresh || mayBeTooOld);
  const { snapshot } = cluster;
  const partition = asked.partition ?? settings.partition ?? defaultPartition(cluster) ?? undefined;
  if (partition === undefined && !snapshot.partition_inventory_complete) {
    throw new Error("unknown: Slurm did not tell its default partition");
  }
  const ask = askOf({ ...asked, partition }, snapshot);
  const resolved = resolveRequest(ask, cluster);
  if (resolved === null) {
    const isMisnamed = snapshot.partition_inventory_complete && cluster.settings !== null;
    if (isMisnamed) throw new InputError(noSuchPartition(ask.partition, snapshot));
    throw new Error("unknown: Slurm did not tell how much memory such a job gets");
  }
  const chosen = cluster.partitions.find(({ name }) => name === ask.partition);
  if (chosen !== undefined && isClosed(chosen)) {
    say(`partition ${chosen.name} is ${chosen.state}, so none of its nodes counts`);
  }
  for (const note of resolved.notes) say(note);
  const request = parseCapacityRequest(resolved.request);
  const judged = { ...snapshot, nodes: resolved.nodes ?? snapshot.nodes };
  return { snapshot: judged, sha256: printedSha256(snapshot), request, server: null };
}

export function noSuchPartition(partition: string, snapshot: Snapshot): string {
  const known = partitionsOf(snapshot);
  const all = known.length === 0 ? "there is none" : `there are: ${listed(known)}`;
  return `no partition "${excerpt(partition)}" was seen; ${didYouMean(partition, known, all)}`;
}

function askOf(asked: Asked, snapshot: Snapshot): SlurmAsk {
  const expression = asked.feature?.find((feature) => !isLiteralFeature(feature));
  if (expression !== undefined) {
    throw new InputError(
      `--feature ${excerpt(expression)}: give a literal name of letters, digits and _.:-, with one --feature for each`,
    );
  }
  const partition = asked.partition ?? theOnly(partitionsOf(snapshot), "--partition");
  if (partition === null) throw new InputError("give --partition");
  const targets = targetsOf(snapshot.nodes, partition);
  if (asked.target !== undefined && targets.length > 0 && !targets.includes(asked.target)) {
    say(`no node of ${partition} has that target; there are: ${listed(targets)}`);
  }
  return {
    partition,
    host_target: asked.target ?? theOnly(targets, "--target") ?? DEFAULT_TARGET,
    features: asked.feature ?? [],
    ...amountsOf(asked),
  };
}

function amountsOf(asked: Asked): Omit<SlurmAsk, "partition" | "host_target" | "features"> {
  return {
    cpus: asked.cpus ?? null,
    memory_mib: asked.memory_mib ?? null,
    gpus: asked.gpus ?? (asked.gpu_type === undefined ? 0 : 1),
    gpu_type: asked.gpu_type ?? null,
    exclusive_node: asked.exclusive_node ?? null,
    max_slots_per_node: asked.max_slots_per_node ?? null,
  };
}

/** Only Slurm itself can say what a missing or zero amount of memory stands for. */
function plainAmounts({
  cpus = 1,
  memory_mib,
  job,
}: Asked): Pick<CapacityRequest, "cpus" | "memory_mib"> {
  if (memory_mib === 0) {
    throw new InputError("--memory-mib 0: give at least 1; only --slurm can resolve a whole node");
  }
  if (memory_mib === undefined) {
    const cause = job === undefined ? "the memory is missing" : `${job} has no learned memory yet`;
    throw new InputError(`${cause}; give --memory SIZE or --memory-mib N`);
  }
  return { cpus, memory_mib };
}

function theOnly(names: string[], flag: string): string | null {
  if (names.length > 1) throw new InputError(`give ${flag}, one of: ${listed(names)}`);
  return names[0] ?? null;
}

function listed(names: string[]): string {
  const shown = names.slice(0, LISTED_NAMES).map((name) => excerpt(name));
  const rest = names.length - shown.length;
  return rest > 0 ? `${shown.join(", ")} and ${rest} more` : shown.join(", ");
}

/** The digest of the bytes that `snug snapshot` prints for it. */
function printedSha256(snapshot: Snapshot): string {
  return sha256Of(safeJson(snapshot), "\n");
}
