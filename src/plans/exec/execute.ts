/** Checks every clause of the contract, and only then runs the phase. */
import { hostname } from "node:os";
import { domainsOf, executionOf } from "../../config/storage-settings.js";
import { verdictText } from "../../core/inodes/admission.js";
import type { Domain } from "../../core/inodes/domain.js";
import { count } from "../../core/units.js";
import { guestKind } from "../../inodes/guest.js";
import { Hold, reserveAll, type Answered, type InodeRequest } from "../../inodes/index.js";
import { LockBusy } from "../../inodes/locked-database.js";
import { formatTime } from "../../input/time.js";
import { Foreground } from "../../shell/child.js";
import { printJson, say, STDERR } from "../../shell/output/print.js";
import { currentConfig, currentProject } from "../../shell/project.js";
import { sha256 } from "../../system/sha256.js";
import { systemCause } from "../../system/system-error.js";
import { keptHomeText } from "../../wording/plan.js";
import { PhaseProgress } from "../progress.js";
import { tasksOf, type Task } from "../tasks.js";
import { Breach, under } from "./breach.js";
import { checkHost } from "./check-host.js";
import { checkCopies, checkLists, checkPhase, checkPlan } from "./check-plan.js";
import { checkRoots } from "./check-roots.js";
import { readHostProof } from "./host-proof.js";
import {
  newReceipt,
  receiptPath,
  writeReceipt,
  type PhaseReceipt,
  type Verified,
} from "./receipt.js";
import { inspectRoots } from "./roots.js";
import { runSteps, type RunningPhase } from "./run-steps.js";
import { Workspace } from "./workspace.js";

export interface ExecOptions {
  plan: string;
  planSha256: string;
  phase: string;
  list?: string;
  command?: string;
  hostProof?: string;
  receipt?: string;
  /** In milliseconds. */
  wait?: number;
  json?: boolean;
}

/** Time for an earlier try of the phase to finish dying. */
const PHASE_LOCK_WAIT_MS = 2000;

/** Returns the exit status, which is that of the step that failed. Throws a `Breach` to refuse. */
export async function executePhase(options: ExecOptions): Promise<number> {
  const { verified, tasks } = await verify(options);
  const progress = new PhaseProgress(verified.plan.folder, verified.phase.name);
  const unlock = await progress.lock(PHASE_LOCK_WAIT_MS).catch((error: unknown) => {
    if (error instanceof LockBusy) throw new Breach("phase", `${options.phase} is already running`);
    throw new Error(`cannot keep progress in ${verified.plan.folder}: ${systemCause(error)}`);
  });
  try {
    return await admitAndRun(verified, tasks, progress, options);
  } finally {
    unlock();
  }
}

async function verify(options: ExecOptions): Promise<{ verified: Verified; tasks: Task[] }> {
  const plan = checkPlan(options.plan, options.planSha256);
  const phase = checkPhase(plan, options.phase);
  checkLists(plan, phase, options.list ?? null);
  const tasks = tasksOf(plan, phase, options.command ?? null);
  checkCopies(tasks);

  const { files } = await currentConfig();
  const execution = under("mutable root", () => executionOf(files, process.env));
  const domains = under("admission", () => domainsOf(files, process.env));
  const allocation = phase.storage === undefined ? null : await checkHost(phase.storage, execution);
  const proof = options.hostProof === undefined ? null : readHostProof(options.hostProof);
  const host = { execution, guest: guestKind(), proof };
  const roots = checkRoots(phase, await inspectRoots(execution, domains), host);
  return { verified: { ...host, plan, phase, allocation, roots }, tasks };
}

async function admitAndRun(
  verified: Verified,
  tasks: Task[],
  progress: PhaseProgress,
  options: ExecOptions,
): Promise<number> {
  const { plan, phase, roots } = verified;
  const finished = await progress.finishedKeys();
  const remaining = tasks.filter(({ key }) => !finished.has(key));
  const skipped = tasks.length - remaining.length;
  const tellStanding = (done: number): Promise<void> =>
    progress.tell({
      plan_sha256: plan.sha256,
      command: options.command ?? null,
      finished_steps: skipped + done,
      step: remaining[done]?.id ?? null,
    });
  await tellStanding(0);
  const workspace = new Workspace(roots, `${sha256(plan.folder).slice(0, 8)}-${phase.name}`);
  await workspace.free();

  const domains = [...new Set(roots.flatMap((root) => root.domains))];
  const request: InodeRequest = {
    holder: `${phase.name}@${hostname()}:${process.pid}`,
    pid: process.pid,
    footprintInodes: phase.inode_footprint,
    writtenInodes: 0,
  };
  const admissions = await admit(domains, request, options.wait ?? 0);
  const hold = new Hold(domains, request, (error) => say(systemCause(error)));
  const running: RunningPhase = {
    phase: phase.name,
    footprintInodes: phase.inode_footprint,
    project: currentProject().folder,
    domains,
    workspace,
    hold,
    progress,
    foreground: new Foreground(),
    stdio: ["ignore", options.json ? STDERR : "inherit", "inherit"],
  };
  const receipt = newReceipt(verified, admissions, skipped);
  const path = options.receipt ?? receiptPath(verified);
  try {
    await workspace.create(grantedCpus(verified));
    await writeReceipt(path, receipt);
    const earlier = skipped === 0 ? "" : `; ${count(skipped, "step")} finished earlier`;
    say(`${phase.name}: verified, with the receipt ${path}${earlier}`);
    for await (const result of runSteps(remaining, running)) {
      receipt.steps.push(result);
      if (result.exit_code === 0) await tellStanding(receipt.steps.length);
    }
  } finally {
    receipt.kept_home = await workspace.free().finally(() => hold.release());
    if (receipt.kept_home !== null) say(keptHomeText(phase.name, receipt.kept_home, hostname()));
  }
  const status = receipt.steps.at(-1)?.exit_code || (running.foreground.interruption() ?? 0);
  const whole: PhaseReceipt = { ...receipt, ended_at: formatTime(Date.now()), exit_code: status };
  if (options.json) printJson(whole);
  await writeReceipt(path, whole);
  return status;
}

/** Not every scheduler confines a job to its CPUs. Null for a run that declares none. */
function grantedCpus({ allocation }: Verified): number | null {
  const { SNUG_THREADS: threads, SLURM_CPUS_ON_NODE: onNode } = process.env;
  const cpus = allocation?.cpus ?? Number(threads ?? onNode);
  return cpus > 0 ? Math.ceil(cpus) : null;
}

async function admit(
  domains: Domain[],
  request: InodeRequest,
  waitMs: number,
): Promise<Answered[]> {
  const textOf = ({ domain, verdict }: Answered): string =>
    `domain ${domain.name}: ${verdictText(verdict)}`;
  const onWait = (refusal: Answered): void => say(`waiting for inodes in ${textOf(refusal)}`);
  const admission = await reserveAll(domains, request, { waitMs, onWait });
  if (admission.kind === "refused") throw new Breach("admission", textOf(admission));
  return admission.answers;
}
