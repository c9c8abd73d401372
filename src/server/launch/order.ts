import { isRerunnable, pauseTermsOf } from "../../core/scheduler/needs.js";
import { inWholeCpus } from "../../core/scheduler/resources.js";
import {
  cwdOf,
  stdinOf,
  type Assignment,
  type Attempt,
  type Run,
} from "../../core/scheduler/run.js";
import { scratchOrderOf } from "../../core/scheduler/scratch.js";
import { launchSettingsOf, type OutputMode } from "../../core/scheduler/settings.js";
import { withSlot } from "../../core/scheduler/slots.js";
import { mayGrow } from "../../core/scheduler/worker-kind.js";
import { expectedRuntimeMs } from "../../core/sizing/size-run.js";
import type { LaunchOrder } from "../../runner/launch-order.js";
import type { Overflow } from "../../runner/launch.js";

export const OVERFLOW: Record<OutputMode, Overflow> = {
  kept: "drop",
  live: "wait",
  piped: "wait",
  held: "keep",
};

/** Niceness counts only within a cgroup, so it is put into the weight at the kernel's own rate. */
const NICENESS_STEP = 1.25;

/** `submitterEnv` says whether this worker is trusted with the submitter's environment. */
export function launchOf(
  run: Run,
  attempt: Pick<Attempt, "id"> & Assignment,
  { submitterEnv }: { submitterEnv: boolean },
): LaunchOrder {
  const { settings, environment } = run.spec;
  const { worker, gpuDevices, slot, source, learnedRuns } = attempt;
  const grant = inWholeCpus(attempt.grant);
  const grows = mayGrow(run);
  const boundMib = grows ? settings.rules.memory.max : grant.memoryMib;
  // A lone run on plain `auto` keeps all its threads, or it could never be seen to need more.
  const keepsThreads = settings.rules.cpus.max === null && run.batch === null;
  return {
    id: attempt.id,
    argv: withSlot(run.argv, run.slotPlaces, slot),
    scratch: scratchOrderOf(run, attempt.scratchTicket ?? null),
    env: submitterEnv && !settings.workerEnv ? environment.variables : null,
    threads: keepsThreads ? null : Math.max(grant.cpus, attempt.threads ?? 1),
    attemptEnv: {
      ...(run.files?.cwd && { PWD: run.files.cwd }),
      ...settings.extraEnv,
      ...gpuVariables(gpuDevices),
      SNUG_RUN: String(run.id),
      SNUG_ATTEMPT: String(attempt.id.number),
      SNUG_CPUS: String(grant.cpus),
      SNUG_MEMORY_MIB: String(grant.memoryMib),
    },
    files: run.files,
    leftovers: run.files?.creates && run.attempts.flatMap(({ result }) => result?.leftovers ?? []),
    grant,
    cpuWeight: attempt.grant.cpus / NICENESS_STEP ** (settings.surroundings?.niceness ?? 0),
    gpuDevices,
    limitMib: boundMib === null ? null : Math.ceil(boundMib * (1 + settings.memoryMargin)),
    mayGrow: grows,
    rerunnable: isRerunnable(run),
    pausing: pauseTermsOf(run, grant.memoryMib),
    overlaps: attempt.overlaps,
    expectedMs: expectedRuntimeMs(run.job.history, run.inputBytes) ?? undefined,
    parentRun: settings.parent?.tied ? settings.parent.run : undefined,
    overflow: OVERFLOW[settings.output],
    note: JSON.stringify({ worker, grant: attempt.grant, gpuDevices, slot, source, learnedRuns }),
    ...launchSettingsOf(settings),
    cwd: cwdOf(run),
    stdinPath: stdinOf(run),
  };
}

/** Left to itself CUDA numbers the fastest device first, where `nvidia-smi` goes by the bus. */
function gpuVariables(devices: string[]): Record<string, string> {
  if (devices.length === 0) return {};
  return { CUDA_VISIBLE_DEVICES: devices.join(","), CUDA_DEVICE_ORDER: "PCI_BUS_ID" };
}
