/** What an attempt asks of Slurm, and what its job is to do on the node. */
import { assert } from "../../core/errors.js";
import { attemptKey, type Partition } from "../../core/scheduler/attempt.js";
import { jobTimeMs, maxTimeFor } from "../../core/scheduler/job-limits.js";
import { measuringMib, needsNodeInJob, timeLimitMs } from "../../core/scheduler/partition.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import { compiledKeeperPath, packagedKeeperPath } from "../../runner/keepers/locate.js";
import { completeLaunch, ownEnvironment } from "../../runner/launch-order.js";
import { findFlaw } from "../../runner/prepare.js";
import type { ExecutorParts } from "../../server/launch/executor.js";
import { launchOf } from "../../server/launch/order.js";
import { packagePath } from "../../system/package-path.js";
import { sha256 } from "../../system/sha256.js";
import { AttemptFiles, slurmFolder, type NodeOrder } from "../attempt-files.js";
import { jobEnvironment } from "../environment.js";
import { shapeFor } from "../job-shape.js";
import type { JobOrder } from "../sbatch.js";
import { siteMemoryFlags } from "../site-memory.js";

export interface Orders {
  files: AttemptFiles;
  job: JobOrder;
  node: NodeOrder;
  /** For the user, about why the attempt has a job of its own. */
  notice?: string;
}

const SHOWN_NAME_LENGTH = 40;
const MINUTE_MS = 60_000;

/** Runs that share an environment share the cleaned one too. */
const cleaned = new WeakMap<object, Record<string, string>>();

export function ordersFor(
  { home, settings: server }: ExecutorParts,
  run: Run,
  attempt: Attempt,
  partition: Partition,
): Orders {
  const { settings } = run.spec;
  const { slurm: request, gpus } = settings;
  const maxTimeMs = maxTimeFor(partition, settings);
  assert(request, `run ${run.id} is for Slurm`);
  const files = new AttemptFiles(home, tokenOf(run, attempt));
  const env = environmentOf(run);
  const timeoutMs = timeLimitMs(run, maxTimeMs);
  const order = { ...launchOf(run, attempt, { submitterEnv: true }), env, timeoutMs };
  // A batch script's tasks each choose their threads, as under sbatch.
  if (request.shape) order.threads = null;
  if (partition.ignoresMemory) order.limitMib = declaredLimitMib(settings, order.limitMib);
  const shape = shapeFor(
    settings,
    { grant: attempt.grant, timeoutMs },
    { ...partition, maxTimeMs },
  );
  const { cpus, memoryMib } = attempt.grant;
  const size = { cpus, memoryMib: Math.max(memoryMib, measuringMib(run, partition)), gpus };
  const { launcher, logMaxBytes } = server;
  const launch = completeLaunch(order, env);
  // Node words the flaw of a launch that no keeper could read.
  const needsNode = launcher === "node" || needsNodeInJob(run) || findFlaw(launch) !== null;
  const job = {
    name: `snug-${files.token}-${run.job.name.slice(0, SHOWN_NAME_LENGTH).replace(/[^\w.-]/g, "_")}`,
    request: { ...request, shape },
    size,
    memoryFlags: siteMemoryFlags(request, size, partition),
    ...timesFor(run, timeoutMs, partition),
    timeoutMs,
    folder: slurmFolder(home),
    output: files.name("out"),
    argv: [process.execPath, packagePath("dist/cli/slurm-attempt.cjs"), home, files.token],
    preferred: needsNode ? undefined : keepersFor(files),
    env,
  };
  return {
    files,
    job,
    node: { launch, launcher, logMaxBytes, sumsResident: partition.sumsResident },
  };
}

/** A keeper that an earlier release compiled passes a plain check, but cannot follow a job. */
function keepersFor(files: AttemptFiles): JobOrder["preferred"] {
  return [packagedKeeperPath(), compiledKeeperPath(files.home)].map((keeper) => ({
    check: [keeper, "check", "job"],
    argv: [keeper, "job", files.path("claim"), files.path("order")],
  }));
}

/** A site's own rule may refuse the slack, or a learned limit that the run has yet to need. */
function timesFor(
  run: Run,
  timeoutMs: number | null,
  partition: Partition,
): Pick<JobOrder, "timeLimitMs" | "fallbackTimeMs"> {
  if (timeoutMs === null) return { timeLimitMs: null };
  const { settings } = run.spec;
  const timeLimitMs = jobTimeMs(timeoutMs, partition, settings);
  if (settings.timeoutMs === null && run.spent.timeouts === 0) {
    return { timeLimitMs, fallbackTimeMs: null };
  }
  const addsMinute = Math.ceil(timeLimitMs / MINUTE_MS) > Math.ceil(timeoutMs / MINUTE_MS);
  return { timeLimitMs, fallbackTimeMs: addsMinute ? timeoutMs : undefined };
}

/** Where Slurm holds no job to its memory, a kill at snug's own guess would gain nothing. */
function declaredLimitMib(settings: Settings, limitMib: number | null): number | null {
  const { rules, strict, memoryMargin } = settings;
  if (rules.memory.kind !== "auto" || strict) return limitMib;
  return rules.memory.max && Math.ceil(rules.memory.max * (1 + memoryMargin));
}

export function environmentOf({ spec: { settings, environment } }: Run): Record<string, string> {
  if (settings.workerEnv) return submitterEnvironment(undefined);
  const env = cleaned.get(environment) ?? jobEnvironment(environment.variables);
  cleaned.set(environment, env);
  return env;
}

/** A submission from another machine brings no environment, and gets the server's. */
export function submitterEnvironment(env: NodeJS.ProcessEnv | undefined): Record<string, string> {
  return jobEnvironment(env ?? ownEnvironment(process.env, null));
}

/**
 * It follows from what was committed before `sbatch` is called, so any later server can find the
 * job. The digest tells it from the same run number of another home.
 */
function tokenOf(run: Run, attempt: Attempt): string {
  const digest = sha256(`${run.job.id} ${run.submittedAt}`);
  return `${attemptKey(attempt.id)}-${digest.slice(0, 8)}`;
}
