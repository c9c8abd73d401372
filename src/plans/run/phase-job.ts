/** What a phase asks of a scheduler, and how that is put to snug's server. */
import { basename, resolve } from "node:path";
import type { RunOptions } from "../../api/submission.js";
import { largestJobs } from "../../capacity/largest-job.js";
import type { Client } from "../../client/client.js";
import { resolveRunSettings, type Config } from "../../config/config.js";
import { runOptionsOf } from "../../config/run-options.js";
import { valuesOf } from "../../config/setting.js";
import { slurmSettingsOf } from "../../config/slurm-settings.js";
import type { CapacityRequest } from "../../core/capacity/index.js";
import { parseCapacityRequest } from "../../input/snapshot.js";
import { THIS_PROCESS } from "../../shell/caller.js";
import { ownCommand } from "../../shell/connect.js";
import { currentFolder } from "../../shell/encoding.js";
import { sharedPart } from "../../shell/submit/submission.js";
import type { PlanPhase } from "../format/plan-file.js";
import type { OpenPlan } from "../tasks.js";
import { buildSize } from "./build-size.js";
import { slurmOptionsFor } from "./slurm-options.js";
import type { PhaseSubmission } from "./submit-phases.js";

export interface ExecFlags {
  command?: string;
  hostProof?: string;
  executor?: RunOptions["executor"];
  /** In milliseconds. */
  wait: number;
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

/** A stage's phases. Their job's settings in snug.toml hold, except where the plan has decided. */
export async function stageSubmissions(
  client: Client,
  plan: OpenPlan,
  stage: PlanPhase[],
  flags: ExecFlags,
  config: Config,
): Promise<PhaseSubmission[]> {
  const [first] = stage;
  if (first === undefined) return [];
  const isShards = plan.document.shards.includes(first);
  // The shards are one job, so that a cap on it holds for them together.
  const name = `plan ${basename(plan.folder)} ${isShards ? "shards" : first.name}`;
  const settings = valuesOf(resolveRunSettings(config, name, {}));
  const executor = flags.executor ?? settings.executor ?? "local";
  // A phase is admitted by its own contract, and has folders of its own.
  const configured = runOptionsOf({ ...settings, executor, scratch: false });
  const plannedCap = isShards ? plan.document.max_concurrent_shards : null;
  const cap = Math.min(plannedCap ?? Infinity, settings.max_running ?? Infinity);

  let unplanned: RunOptions | undefined;
  const submissions: PhaseSubmission[] = [];
  for (const phase of stage) {
    const argv = execCommand(plan, phase, flags);
    const shared = sharedPart(
      {
        caller: THIS_PROCESS,
        job: { project: config.project.folder, name },
        command: argv,
        cwd: currentFolder(),
        settings: { env: settings.env },
        runnableJobs: [],
      },
      "kept",
    );
    const size = phase.storage
      ? await plannedOptions(
          client,
          config,
          parseCapacityRequest(phase.storage.request),
          configured,
        )
      : (unplanned ??= await unplannedOptions(config, configured));
    const options = { ...configured, ...size, max_running: cap === Infinity ? undefined : cap };
    submissions.push({
      phase: phase.name,
      submission: { ...shared, commands: [{ argv }], options },
    });
  }
  return submissions;
}

/** On snug's own workers a job that declares nothing may use all CPUs, and outgrow its memory. */
async function unplannedOptions(config: Config, configured: RunOptions): Promise<RunOptions> {
  if (!configured.slurm) return {};
  return buildSize(configured, await largestJobs(configured.slurm, slurmSettingsOf(config)));
}

async function plannedOptions(
  client: Client,
  config: Config,
  request: CapacityRequest,
  { slurm }: RunOptions,
): Promise<RunOptions> {
  const { cpus, memory_mib, gpus } = request;
  const size = { cpus: String(cpus), memory: `${memory_mib}M`, gpus: gpus || undefined };
  if (slurm)
    return { ...size, slurm: await slurmOptionsFor(request, slurm, slurmSettingsOf(config)) };
  if (!request.exclusive_node) return size;
  // On snug's own workers, a node to itself is all the CPUs of the worker.
  const { workers } = await client.status();
  const own = workers.filter(({ embedded }) => embedded);
  const workerCpus = (own.length > 0 ? own : workers).map((worker) => worker.cpus);
  return { ...size, cpus: String(Math.max(cpus, ...workerCpus)) };
}
