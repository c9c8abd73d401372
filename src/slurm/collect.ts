/** Observes a live cluster with four commands, however large it is. */
import { hostname } from "node:os";
import { join } from "node:path";
import { CAPACITY_LIMITS, type Snapshot } from "../core/capacity/index.js";
import type { TargetMap } from "../core/capacity/targets.js";
import { InputError } from "../core/errors.js";
import { VERSION } from "../core/version.js";
import { cached } from "./cache.js";
import { failureText, runSlurm, type SlurmAnswer } from "./command.js";
import { sha256Of, snapshotOf } from "./convert.js";
import { JOB_TABLE_FORMAT } from "./read/job-table.js";
import { readPendingJobs } from "./read/jobs.js";
import { readNodes, type SlurmNode } from "./read/nodes.js";
import { readClusterSettings, type TextRecord } from "./read/output.js";
import { readPartitions, type SlurmPartition } from "./read/partitions.js";

export interface CollectOptions {
  /** snug's home, which holds the cache. */
  home: string;
  env: NodeJS.ProcessEnv;
  targets: TargetMap;
  timeLimitMs: number;
  /** How old an answer may be and still be used. Zero asks anew. */
  cacheMs: number;
}

export interface Cluster {
  /** Its inventory is incomplete unless both nodes and partitions could be read. */
  snapshot: Snapshot;
  nodes: SlurmNode[];
  partitions: SlurmPartition[];
  /** Those of slurm.conf; null if they could not be read. */
  settings: TextRecord | null;
  /** One line for each different thing that went wrong. */
  problems: string[];
}

/** Without `-a`, an ordinary user sees no hidden partition. */
const QUERIES = {
  nodes: ["scontrol", "-a", "-d", "-o", "show", "nodes"],
  partitions: ["scontrol", "-a", "-o", "show", "partitions"],
  jobs: ["squeue", "-a", "-t", "PENDING", "-O", JOB_TABLE_FORMAT],
  settings: ["scontrol", "show", "config"],
} as const;
type Query = keyof typeof QUERIES;

interface Answers {
  startedAtMs: number;
  endedAtMs: number;
  answers: Record<Query, SlurmAnswer>;
}

/** Returns within the time limit. What Slurm did not tell is unknown, and `problems` says why. */
export async function collect(options: CollectOptions): Promise<Cluster> {
  const { home, env, timeLimitMs, cacheMs } = options;
  // A home may be shared by the login nodes of several clusters, and by several versions of snug.
  const identity = [VERSION, hostname(), env.PATH, env.SLURM_CONF, env.SLURM_CONF_SERVER];
  const path = join(home, "slurm-cache", `${sha256Of(JSON.stringify(identity)).slice(0, 16)}.json`);
  const answers = await cached({ path, maxAgeMs: cacheMs, timeLimitMs }, (timeLeftMs) =>
    askAll(options, timeLeftMs),
  );
  return clusterOf(answers, options.targets);
}

async function askAll({ env, timeLimitMs }: CollectOptions, timeLeftMs: number): Promise<Answers> {
  // Without this, the task list of an array is cut at 64 characters.
  const extraEnv = { SLURM_BITSTR_LEN: "0" };
  const ask = async ([program, ...args]: readonly [string, ...string[]]): Promise<SlurmAnswer> => {
    const answer = await runSlurm({ program, args, env, extraEnv, timeLimitMs: timeLeftMs });
    if (answer.ok || answer.failure.kind !== "timed_out") return answer;
    // The user has also waited while another process asked.
    return { ok: false, failure: { ...answer.failure, timeLimitMs } };
  };
  const startedAtMs = Date.now();
  const [nodes, partitions, jobs, settings] = await Promise.all([
    ask(QUERIES.nodes),
    ask(QUERIES.partitions),
    ask(QUERIES.jobs),
    ask(QUERIES.settings),
  ]);
  return { startedAtMs, endedAtMs: Date.now(), answers: { nodes, partitions, jobs, settings } };
}

function clusterOf({ startedAtMs, endedAtMs, answers }: Answers, targets: TargetMap): Cluster {
  const problems = new Set<string>();
  const read = <Value>(query: Query, reader: (text: string) => Value): Value | null => {
    const answer = answers[query];
    try {
      if (answer.ok) return reader(answer.stdout);
      problems.add(failureText(answer.failure));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const [cause] = error.message.split("; give ");
      problems.add(`${QUERIES[query][0]}'s answer about ${query}: ${cause}`);
    }
    return null;
  };
  const nodes = read("nodes", readNodes);
  const partitions = read("partitions", readPartitions);
  const jobs = read("jobs", readPendingJobs);
  const settings = read("settings", readClusterSettings);
  const outputs = Object.values(answers).flatMap((answer) => (answer.ok ? [answer.stdout] : []));
  const seen = { nodes: nodes ?? [], partitions: partitions ?? [] };
  const observation = {
    ...seen,
    cluster: settings?.get("ClusterName") || null,
    startedAtMs,
    endedAtMs,
    rawSha256: outputs.length === 0 ? null : sha256Of(...outputs),
    inventoryComplete: nodes !== null && partitions !== null,
    jobs: jobs?.slice(0, CAPACITY_LIMITS.pendingJobs) ?? null,
    jobsComplete: showsAllJobs(settings) && (jobs?.length ?? 0) <= CAPACITY_LIMITS.pendingJobs,
  };
  return { ...seen, snapshot: snapshotOf(observation, targets), settings, problems: [...problems] };
}

/** With `PrivateData=jobs`, users see only their own. */
function showsAllJobs(settings: TextRecord | null): boolean {
  return settings !== null && !/\bjobs\b/i.test(settings.get("PrivateData") ?? "");
}
