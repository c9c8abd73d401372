/** The API's form of the core's objects. */
import { constants } from "node:os";
import type {
  AttemptPausesView,
  AttemptView,
  JobView,
  LabelsView,
  RunView,
  StatusView,
  WorkerView,
} from "../api/views.js";
import { describeLessons, scratchNeed } from "../core/inodes/scratch.js";
import type { Labels } from "../core/queues/labels.js";
import type { Pauses } from "../core/scheduler/attempt.js";
import { describePause } from "../core/scheduler/describe.js";
import { runningAttempt } from "../core/scheduler/lifecycle.js";
import { occupancyOf } from "../core/scheduler/occupancy.js";
import { trialInMs } from "../core/scheduler/quarantine.js";
import { NONE, plus } from "../core/scheduler/resources.js";
import {
  cwdOf,
  endOf,
  isAssigned,
  labelsOf,
  runtimeMsOf,
  stateOf,
  stdinOf,
  type Attempt,
  type Job,
  type Run,
} from "../core/scheduler/run.js";
import type { State } from "../core/scheduler/state.js";
import { isFrozen, pausesAt, type WorkerState } from "../core/scheduler/worker.js";
import { describeLearned } from "../core/sizing/describe.js";
import { asFacts, type GivenFacts } from "../core/sizing/facts.js";
import { forecastMemory } from "../core/sizing/forecast.js";
import { guessInForce } from "../core/sizing/guess.js";
import { recentPeaksBytes } from "../core/sizing/history.js";
import { raiseInForce } from "../core/sizing/raise-in-force.js";
import { cpusText, memoryText } from "../core/sizing/request.js";
import { expectedRuntimeMs, type SizingRules } from "../core/sizing/size-run.js";
import type { Bounds } from "../core/surroundings.js";

// Reversed, so that of two names for one number the usual one wins.
const SIGNAL_NAMES = new Map(
  Object.entries(constants.signals)
    .reverse()
    .map(([name, number]) => [number, name]),
);

/** A running attempt's pauses are not stored, so they come from `state`. */
export function runView(run: Run, state: State): RunView {
  const { settings } = run.spec;
  const attempts = isAssigned(run) ? run.attempts.slice(0, -1) : run.attempts;
  const latest = attempts.at(-1);
  const end = endOf(run);
  const running = state.running.get(run.id);
  return {
    id: run.id,
    job: run.job.name,
    project: run.job.project,
    batch: run.batch === null ? null : `b${run.batch.id}`,
    state: stateOf(run),
    exit_code: end?.exitCode ?? null,
    message: run.message,
    command: run.argv,
    cwd: cwdOf(run),
    stdin_file: stdinOf(run),
    own_cwd: pathWithin(settings.cwd, run.files?.cwd),
    own_stdin_file: pathWithin(cwdOf(run), run.files?.stdin),
    stdout_file: run.files?.stdout ?? null,
    stderr_file: run.files?.stderr ?? null,
    creates: run.files?.creates ?? [],
    priority: settings.priority,
    timeout_ms: settings.timeoutMs,
    labels: labelsView(labelsOf(run)),
    gpus: settings.gpus,
    cpus: cpusText(settings.rules.cpus),
    memory: memoryText(settings.rules.memory),
    memory_guess: guessInForce(settings.rules),
    sizing: settings.rules.policy,
    learn: settings.rules.learn,
    request_source: latest?.source ?? null,
    request_runs: latest?.source === "learned" ? latest.learnedRuns : null,
    input_bytes: run.inputBytes,
    found_bytes: run.foundBytes ?? {},
    after: settings.after,
    blocked_by: run.stage.kind !== "blocked" ? null : settings.held ? "hold" : "dependencies",
    paused_by_hand: running ? isFrozen(running) : settings.held !== undefined && end === null,
    parent: settings.parent?.run ?? null,
    on_end: settings.onEnd ?? null,
    end_of: settings.endOf ?? null,
    submitted_at: timeText(run.submittedAt),
    ended_at: end && timeText(end.at),
    attempts: attempts.map((attempt) => attemptView(attempt, state)),
  };
}

function pathWithin(folder: string, path: string | undefined): string | null {
  return path?.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : (path ?? null);
}

function attemptView(attempt: Attempt, state: State): AttemptView {
  const { result } = attempt;
  const signal = result?.signal ?? null;
  const timed = result !== null && result.outcome !== "lost";
  const running = result ? undefined : runningAttempt(state, attempt.id);
  const pauses = running ? pausesAt(running, Date.now()) : result?.pauses;
  const sample = running?.sample;
  return {
    number: attempt.id.number,
    outcome: result?.outcome ?? null,
    worker: attempt.worker,
    slurm_job: attempt.queueJob ?? null,
    granted_memory_mib: attempt.grant.memoryMib,
    granted_cpus: Math.ceil(attempt.grant.cpus),
    cpu_share: attempt.grant.cpus,
    granted_gpus: attempt.gpuDevices,
    slot: attempt.slot ?? null,
    memory_bytes: rounded(sample?.memoryBytes ?? null, 0),
    used_cpus: rounded(sample?.usedCpus ?? null, 2),
    pid: sample?.pid ?? null,
    grown_to_mib: result?.grownToMib ?? null,
    peak_memory_bytes: result?.usage.peakMemoryBytes ?? null,
    peak_mapped_bytes: result?.usage.peakMappedBytes ?? null,
    peak_cpus: rounded(result?.usage.peakCpus ?? null, 2),
    cpu_ms: rounded(result?.usage.cpuMs ?? null, 0),
    measured_by: result?.usage.measuredBy ?? null,
    measurement_doubt: result?.usage.doubt ?? null,
    exit_code: result?.exitCode ?? null,
    signal: signal === null ? null : (SIGNAL_NAMES.get(signal) ?? `SIG${signal}`),
    message: result?.message ?? null,
    notices: result?.notices ?? [],
    started_at: timeText(attempt.startedAt),
    ended_at: result === null ? null : timeText(result.endedAt),
    duration_ms: timed ? Math.max(0, Math.round(result.endedAt - attempt.startedAt)) : null,
    runtime_ms: timed ? Math.round(runtimeMsOf(attempt, result)) : null,
    // An attempt may have been killed in the middle of a pause.
    pauses: pauses ? pausesView({ ...pauses, isPaused: pauses.isPaused && !result }) : null,
    stdout_bytes: result?.stdoutBytes ?? null,
    stderr_bytes: result?.stderrBytes ?? null,
    output_lost: result?.outputLost ?? false,
    peak_inodes: result?.scratch?.peakInodes ?? null,
    reserved_inodes: result?.scratch?.reservedInodes ?? null,
    scratch_domain: result?.scratch?.domain ?? null,
  };
}

export function pausesView(pauses: Pauses): AttemptPausesView {
  return {
    count: pauses.count,
    total_ms: Math.round(pauses.totalMs),
    is_paused: pauses.isPaused,
    latest: pauses.latest.map((pause) => ({
      since_start_ms: Math.round(pause.sinceStartMs),
      duration_ms: Math.round(pause.durationMs),
      used_memory_mib: Math.ceil(pause.usedMib),
      for_run: pause.forRun,
      by_hand: pause.byHand ?? false,
    })),
  };
}

export function jobView(job: Job, rules: SizingRules, facts: GivenFacts = null): JobView {
  const learned = describeLearned(job.history, rules, facts);
  const forecast = forecastMemory(job.history, facts);
  const raise = raiseInForce(job.history, rules, facts);
  const { inodeLessons } = job.history;
  return {
    job: job.name,
    project: job.project,
    cpus: cpusText(rules.cpus),
    memory: memoryText(rules.memory),
    memory_guess: guessInForce(rules),
    sizing: rules.policy,
    learn: rules.learn,
    running: job.running,
    recent_peak_memory_bytes: recentPeaksBytes(job.history),
    learned: {
      runs: learned.runs,
      cpu_runs: learned.cpuRuns,
      memory_mb: learned.memoryMib,
      cpus: learned.cpus && Math.ceil(learned.cpus),
      text: learned.text,
      source: learned.source,
      clamped: learned.clamped,
      unclamped_memory_mb: learned.unclamped.memoryMib,
      unclamped_cpus: learned.unclamped.cpus,
      applied: learned.applied,
      notes: learned.notes,
      raised_mb: learned.raisedMib,
      raise: raise && {
        memory_mib: raise.mib,
        run: raise.runId,
        successes_left: raise.successesLeft,
        ends_with_run: raise.endsWithRun,
        least_input_bytes: raise.leastInputBytes,
        effect: raise.effect,
      },
      expected_runtime_ms: rounded(expectedRuntimeMs(job.history, asFacts(facts).inputBytes), 0),
      need_memory_mib: forecast?.needMib ?? null,
      shape_memory_mib: forecast?.shapeMib ?? null,
      scratch_inodes: inodeLessons ? scratchNeed(null, inodeLessons).wantInodes : null,
      scratch_text: describeLessons(inodeLessons ?? []),
    },
  };
}

export function workerView(worker: WorkerState): WorkerView {
  const { capacity, outside } = worker.room;
  const { free, counted } = occupancyOf(worker);
  // A child that borrows its parent's room is not counted again.
  const granted = [...counted.keys()].map(({ attempt }) => attempt.grant).reduce(plus, NONE);
  // A frozen attempt has given up its CPUs.
  const { cpus: grantedCpus } = [...counted.values()].reduce(plus, NONE);
  return {
    name: worker.name,
    labels: labelsView(worker.labels),
    state: workerState(worker),
    quarantine: worker.quarantine,
    trial_in_ms: trialInMs(worker, Date.now()),
    pause: worker.room.pause && describePause(worker.room.pause),
    embedded: worker.embedded,
    cpus: capacity.cpus,
    memory_mib: capacity.memoryMib,
    gpus: capacity.gpus ?? 0,
    free_cpus: Math.floor(free.cpus),
    free_memory_mib: free.memoryMib,
    free_gpus: free.gpus ?? 0,
    granted_cpus: Math.ceil(grantedCpus),
    granted_memory_mib: granted.memoryMib,
    granted_cpu_share: grantedCpus,
    free_cpu_share: free.cpus,
    used_memory_mib: usedMibOf(worker),
    outside_cpus: outside.cpus,
    outside_memory_mib: outside.memoryMib,
    running: worker.running.size,
    measured_by: worker.measuredBy,
    launcher: worker.launcher,
  };
}

export function usedMibOf(worker: WorkerState): number {
  return [...worker.running.values()].reduce((sum, { usedMib }) => sum + usedMib, 0);
}

export function boundsView({ leastNiceness, ...own }: Bounds): StatusView["surroundings"] {
  return { ...own, least_niceness: leastNiceness };
}

export function workerState(worker: WorkerState): WorkerView["state"] {
  if (worker.awaySince !== null) return "away";
  if (worker.quarantine !== null) return "quarantined";
  return worker.draining ? "draining" : "ready";
}

export function labelsView(labels: Labels): LabelsView {
  return Object.fromEntries(labels);
}

/** A copy of plain data with its keys, at every depth, in snake_case. */
export function snakeCased(value: object): Record<string, unknown> {
  const convert = (inner: unknown): unknown => {
    if (Array.isArray(inner)) return inner.map(convert);
    return typeof inner === "object" && inner !== null ? snakeCased(inner) : inner;
  };
  const entries = Object.entries(value).map(([key, inner]): [string, unknown] => [
    key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    convert(inner),
  ]);
  return Object.fromEntries(entries);
}

export function timeText(unixMs: number): string {
  return new Date(Math.round(unixMs)).toISOString();
}

function rounded(value: number | null, digits: number): number | null {
  return value === null ? null : Number(value.toFixed(digits));
}
