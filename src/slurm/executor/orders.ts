/** What an attempt asks of Slurm, and what its job is to do on the node. */
import { assert } from "../../core/errors.js";
import { attemptKey, type Partition } from "../../core/scheduler/attempt.js";
import { MEASURING_MIB, timeLimitMs } from "../../core/scheduler/partition.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import { completeLaunch, ownEnvironment } from "../../runner/launch-order.js";
import type { ExecutorParts } from "../../server/launch/executor.js";
import { launchOf } from "../../server/launch/order.js";
import { packagePath } from "../../system/package-path.js";
import { sha256 } from "../../system/sha256.js";
import { AttemptFiles, slurmFolder, type NodeOrder } from "../attempt-files.js";
import { jobEnvironment } from "../environment.js";
import { shapeFor } from "../job-shape.js";
import type { JobOrder } from "../sbatch.js";

export interface Orders {
  files: AttemptFiles;
  job: JobOrder;
  node: NodeOrder;
}

/** Slurm's limit is this much later than snug's own, which stops the command with more care. */
const TIME_SLACK_MS = 30_000;
const SHOWN_NAME_LENGTH = 40;

/** Runs that share an environment share the cleaned one too. */
const cleaned = new WeakMap<object, Record<string, string>>();

export function ordersFor(
  { home, settings: server }: ExecutorParts,
  run: Run,
  attempt: Attempt,
  partition: Partition,
): Orders {
  const { maxTimeMs } = partition;
  const { slurm: request, graceMs, gpus } = run.spec.settings;
  assert(request, `run ${run.id} is for Slurm`);
  const files = new AttemptFiles(home, tokenOf(run, attempt));
  const env = environmentOf(run);
  const timeoutMs = timeLimitMs(run, maxTimeMs);
  const order = { ...launchOf(run, attempt, { submitterEnv: true }), env, timeoutMs };
  // A batch script's tasks each choose their threads, as under sbatch.
  if (request.shape) order.threads = null;
  const shape = shapeFor(run.spec.settings, { grant: attempt.grant, timeoutMs }, partition);
  const { cpus, memoryMib } = attempt.grant;
  const job = {
    name: `snug-${files.token}-${run.job.name.slice(0, SHOWN_NAME_LENGTH).replace(/[^\w.-]/g, "_")}`,
    request: { ...request, shape },
    size: { cpus, memoryMib: Math.max(memoryMib, MEASURING_MIB), gpus },
    timeLimitMs: timeoutMs && Math.min(timeoutMs + graceMs + TIME_SLACK_MS, maxTimeMs ?? Infinity),
    timeoutMs,
    folder: slurmFolder(home),
    output: files.name("out"),
    argv: [process.execPath, packagePath("dist/cli/slurm-attempt.cjs"), home, files.token],
    env,
  };
  const { launcher, logMaxBytes } = server;
  return { files, job, node: { launch: completeLaunch(order, env), launcher, logMaxBytes } };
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
