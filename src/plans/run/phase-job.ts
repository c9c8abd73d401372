/** What a phase asks of a scheduler, and how that is put to snug's server. */
import { basename, resolve } from "node:path";
import type { RunOptions, Submission } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { resolveRunSettings, type Config } from "../../config/config.js";
import { runOptionsOf } from "../../config/run-options.js";
import { valuesOf } from "../../config/setting.js";
import { parseCapacityRequest, type CapacityRequest } from "../../core/capacity/index.js";
import { ownCommand } from "../../shell/connect.js";
import { currentFolder } from "../../shell/encoding.js";
import { sharedPart } from "../../shell/submit/submission.js";
import type { PlanPhase } from "../format/plan-file.js";
import type { OpenPlan } from "../tasks.js";

export interface ExecFlags {
  command?: string;
  hostProof?: string;
  executor?: Where;
  /** In milliseconds. */
  wait: number;
}

export interface PhaseJob {
  phase: string;
  /** The shards are one job, so that a cap on it holds for them together. */
  job: string;
  argv: string[];
  /** Null without a policy. The job is then sized like any other. */
  request: CapacityRequest | null;
  maxRunning: number | null;
  /** Null leaves it to snug.toml. */
  where: Where | null;
}

/** The part of a run's options that depends on where it runs. */
export type Executor = (request: CapacityRequest, configured: RunOptions) => Promise<RunOptions>;

export type Where = NonNullable<RunOptions["executor"]>;

export function phaseJob(plan: OpenPlan, phase: PlanPhase, flags: ExecFlags): PhaseJob {
  const isShard = plan.document.shards.includes(phase);
  return {
    phase: phase.name,
    job: `plan ${basename(plan.folder)} ${isShard ? "shards" : phase.name}`,
    argv: execCommand(plan, phase, flags),
    request: phase.storage ? parseCapacityRequest(phase.storage.request) : null,
    maxRunning: isShard ? plan.document.max_concurrent_shards : null,
    where: flags.executor ?? null,
  };
}

function execCommand(plan: OpenPlan, phase: PlanPhase, flags: ExecFlags): string[] {
  const argv = ownCommand(
    "plan",
    "exec",
    "--json",
    `--plan=${plan.path}`,
    `--plan-sha256=${plan.sha256}`,
    `--phase=${phase.name}`,
    `--wait=${flags.wait}ms`,
  );
  if (flags.command !== undefined) argv.push(`--command=${flags.command}`);
  if (flags.hostProof !== undefined) argv.push(`--host-proof=${resolve(flags.hostProof)}`);
  return argv;
}

/** On this machine, a node to itself is all the CPUs of the worker. */
export function localExecutor(client: Client): Executor {
  return async (request) => {
    const { workers } = await client.status();
    const own = workers.filter(({ embedded }) => embedded);
    const workerCpus = Math.max(1, ...(own.length > 0 ? own : workers).map(({ cpus }) => cpus));
    const cpus = request.exclusive_node ? Math.max(request.cpus, workerCpus) : request.cpus;
    return {
      cpus: String(cpus),
      memory: `${request.memory_mib}M`,
      gpus: request.gpus || undefined,
    };
  };
}

/** The job's settings in snug.toml hold, except where the plan has decided. */
export async function submissionOf(
  job: PhaseJob,
  config: Config,
  executors: Record<Where, Executor>,
): Promise<Submission> {
  const settings = valuesOf(resolveRunSettings(config, job.job, {}));
  const shared = sharedPart(
    {
      job: { project: config.project.folder, name: job.job },
      command: job.argv,
      cwd: currentFolder(),
      settings: { env: settings.env },
      runnableJobs: [],
    },
    "kept",
  );
  const executor = job.where ?? settings.executor ?? "local";
  // A phase is admitted by its own contract, and has folders of its own.
  const configured = runOptionsOf({ ...settings, executor, scratch: false });
  const cap = Math.min(job.maxRunning ?? Infinity, settings.max_running ?? Infinity);
  return {
    ...shared,
    commands: [{ argv: job.argv }],
    options: {
      ...configured,
      ...(job.request && (await executors[executor](job.request, configured))),
      max_running: cap === Infinity ? undefined : cap,
    },
  };
}
