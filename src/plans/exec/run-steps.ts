/** Runs a phase's steps one by one, and measures each. */
import type { StdioOptions } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { ReceiptView } from "../../api/plans.js";
import type { Domain } from "../../core/inodes/domain.js";
import { formatDuration } from "../../core/units.js";
import type { Hold } from "../../inodes/index.js";
import type { Foreground } from "../../shell/child.js";
import { say } from "../../shell/output/print.js";
import { homeFolder } from "../../system/home.js";
import { systemCause } from "../../system/system-error.js";
import type { PhaseProgress } from "../progress.js";
import { recordStep } from "../step-history.js";
import type { Task } from "../tasks.js";
import type { Workspace } from "./workspace.js";

type StepResult = ReceiptView["steps"][number];

export interface RunningPhase {
  phase: string;
  footprintInodes: number;
  project: string;
  domains: Domain[];
  workspace: Workspace;
  hold: Hold;
  progress: PhaseProgress;
  foreground: Foreground;
  stdio: StdioOptions;
}

const SHORTEST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 30_000;
/** Counting takes at most this share of the time, to spare a shared metadata server. */
const COUNTING_SHARE = 0.05;
/** A step is counted about this many times as its age doubles. */
const COUNTS_PER_AGE = 20;

/** Stops after the first step that fails. */
export async function* runSteps(tasks: Task[], running: RunningPhase): AsyncGenerator<StepResult> {
  for (const [index, task] of tasks.entries()) {
    if (running.foreground.interruption() !== null) return;
    say(`${running.phase}: step ${index + 1} of ${tasks.length}: ${task.id}`);
    const result = await runStep(task, running);
    // A step may exit with 0 when it is told to stop, and that is no proof that it finished.
    const status = result.exit_code || (running.foreground.interruption() ?? 0);
    if (status === 0) await keep(task, result, running);
    yield { ...result, exit_code: status };
    for (const domain of running.domains) await running.hold.setWritten(domain, 0);
    if (status !== 0) return;
    await running.workspace.emptyAfterStep();
  }
}

async function runStep(task: Task, running: RunningPhase): Promise<StepResult> {
  const variables = {
    ...running.workspace.variables(),
    ...task.variables,
    SNUG_PHASE: running.phase,
    SNUG_STEP: task.id,
  };
  const ended = new AbortController();
  const startedAt = performance.now();
  const peak = watchInodes(running, ended.signal);
  const status = await running.foreground.run(
    task.argv,
    { ...process.env, ...variables },
    running.stdio,
  );
  const durationMs = Math.round(performance.now() - startedAt);
  ended.abort();
  const peakInodes = await peak;
  if (status !== 0) {
    say(
      `${running.phase}: ${task.id} failed with status ${status} after ${formatDuration(durationMs)}`,
    );
  }
  if (peakInodes !== null && peakInodes > running.footprintInodes) {
    say(`${task.id} took ${peakInodes} inodes, over the footprint of ${running.footprintInodes}`);
  }
  return { id: task.id, exit_code: status, duration_ms: durationMs, peak_inodes: peakInodes };
}

/** The most inodes seen until just after the step's end; null if that is not all that it wrote. */
async function watchInodes(
  { workspace, hold }: RunningPhase,
  ended: AbortSignal,
): Promise<number | null> {
  const startedAt = performance.now();
  let peak: number | null = workspace.seesWholeSteps() ? 0 : null;
  let pauseMs = SHORTEST_PAUSE_MS;
  for (let isLast = false; !isLast;) {
    await sleep(pauseMs, undefined, { signal: ended }).catch(() => {});
    isLast = ended.aborted;
    const countedAt = performance.now();
    const { inodes, byDomain } = await workspace.usage();
    peak = peak === null || inodes === null ? null : Math.max(peak, inodes);
    if (!isLast) for (const [domain, written] of byDomain) await hold.setWritten(domain, written);
    const byAge = Math.min(LONGEST_PAUSE_MS, (countedAt - startedAt) / COUNTS_PER_AGE);
    pauseMs = Math.max(SHORTEST_PAUSE_MS, byAge, (performance.now() - countedAt) / COUNTING_SHARE);
  }
  return peak;
}

async function keep(
  task: Task,
  result: StepResult,
  { progress, project }: RunningPhase,
): Promise<void> {
  await progress.markFinished(task.key);
  const measurement = { runtimeMs: result.duration_ms, peakInodes: result.peak_inodes };
  await recordStep(homeFolder(), project, task.id, measurement).catch((error: unknown) =>
    say(`the measurements of ${task.id} are not kept: ${systemCause(error)}`),
  );
}
