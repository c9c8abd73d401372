/** `snug server start --executor slurm`: the server as a job, for login nodes that kill long processes. */
import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServerSettings } from "../api/defaults.js";
import type { StatusView } from "../api/views.js";
import { observeSlurm } from "../capacity/live-slurm.js";
import { localStatus } from "../client/local.js";
import { blaming } from "../config/blame.js";
import { slurmSettingsOf } from "../config/slurm-settings.js";
import { failIfHalted, ownCommand } from "../shell/connect.js";
import { say } from "../shell/output/print.js";
import { currentConfig } from "../shell/project.js";
import { jobEnvironment } from "../slurm/environment.js";
import { isOver, jobStates } from "../slurm/job-states.js";
import { defaultPartition, eitherPartition, partitionOf } from "../slurm/partition-rules.js";
import { plainReason } from "../slurm/pending-reason.js";
import { checkFlags, sbatch, type JobOrder } from "../slurm/sbatch.js";
import { siteMemoryFlags } from "../slurm/site-memory.js";
import { serverLogPath } from "../system/owner.js";

/** For the server itself, on top of what its flags hand to local runs. */
const OWN_MEMORY_MIB = 1024;
const LOOK_MS = 250;
const ASK_SLURM_MS = 5000;

/** Resolves when the job's server answers. */
export async function startServerJob(
  home: string,
  settings: ServerSettings,
  flags: string[],
): Promise<StatusView> {
  const running = await localStatus(home, failIfHalted);
  if (running !== null) {
    throw new Error(`a server is already running (pid ${running.pid}); run snug server stop first`);
  }
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const order = await orderFor(home, settings, flags);
  const answer = await sbatch(order);
  if (answer.kind !== "accepted") throw new Error(answer.words);
  say(`submitted the server as Slurm job ${answer.id}`);
  return awaitServer(home, order, answer.id);
}

async function orderFor(home: string, server: ServerSettings, flags: string[]): Promise<JobOrder> {
  const slurm = slurmSettingsOf(await currentConfig());
  blaming("[slurm] flags", () => checkFlags(slurm.flags));
  const cluster = await observeSlurm(slurm, false);
  const asked = slurm.partition ?? process.env.SBATCH_PARTITION ?? defaultPartition(cluster);
  const each = asked?.split(",").flatMap((name) => partitionOf(cluster, name) ?? []) ?? [];
  const request = { ...slurm, memPerCpu: slurm.mem_per_cpu };
  const size = { cpus: server.cpus ?? 1, memoryMib: OWN_MEMORY_MIB + (server.memoryMib ?? 0) };
  return {
    name: "snug-server",
    request,
    size,
    memoryFlags: each[0] && siteMemoryFlags(request, size, each.reduce(eitherPartition)),
    timeLimitMs: null,
    folder: home,
    output: basename(serverLogPath(home)),
    argv: ownCommand("server", "start", "--foreground", ...flags),
    env: { ...jobEnvironment(process.env), SNUG_HOME: home },
  };
}

async function awaitServer(home: string, { env }: JobOrder, id: string): Promise<StatusView> {
  let told: string | null = null;
  for (let waitedMs = LOOK_MS; ; waitedMs += LOOK_MS) {
    await sleep(LOOK_MS);
    const status = await localStatus(home, failIfHalted);
    if (status !== null) return status;
    if (waitedMs % ASK_SLURM_MS !== 0) continue;
    const states = await jobStates(env, []);
    const row = states.ok ? states.rows.find((one) => one.id === id) : undefined;
    if (row && isOver(row))
      throw new Error(`job ${id} is ${row.state}; see ${serverLogPath(home)}`);
    if (row?.state !== "PENDING" || row.reason === told) continue;
    told = row.reason;
    say(`job ${id} is waiting: ${plainReason(row.reason)}; Ctrl-C leaves it queued`);
  }
}
