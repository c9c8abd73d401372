/** Converts runs and attempts to rows and back. */
import type { ScratchUse } from "../core/inodes/scratch.js";
import { dueAt } from "../core/scheduler/deadlines.js";
import { laneKey } from "../core/scheduler/lane-key.js";
import {
  BLOCKED,
  endOf,
  isBlocked,
  newRun,
  NOTHING_SPENT,
  READY,
  stateOf,
  type Attempt,
  type AttemptResult,
  type Run,
  type RunStage,
  type Spent,
} from "../core/scheduler/run.js";
import type { WorkerRecord } from "../core/scheduler/worker.js";
import { isEnd } from "../core/states.js";
import type { AttemptRow, RunRow, Tables } from "./schema.js";

export function runRow(run: Run): RunRow {
  const { parent } = run.spec.settings;
  const end = endOf(run);
  return {
    id: run.id,
    job_id: run.job.id,
    spec_id: run.spec.id,
    batch_id: run.batch?.id ?? null,
    tied_to: parent?.tied ? parent.run : null,
    argv_json: JSON.stringify(run.argv),
    slot_places_json: jsonOf(run.slotPlaces),
    input_bytes: run.inputBytes,
    found_bytes_json: jsonOf(run.foundBytes),
    files_json: jsonOf(run.files),
    submitted_at: run.submittedAt,
    state: stateOf(run),
    lane: run.stage.kind === "ready" ? laneKey(run) : null,
    choice: run.choice,
    due_at: whole(dueAt(run)),
    blocked: Number(isBlocked(run)),
    cancelling: Number(run.stage.kind === "cancelling"),
    floor_mib: run.floorMib,
    spent_json: run.spent === NOTHING_SPENT ? null : JSON.stringify(run.spent),
    exit_code: end?.exitCode ?? null,
    message: storable(run.message),
    ended_at: whole(end?.at ?? null),
  };
}

export function runOf(row: RunRow, shared: Pick<Run, "job" | "spec" | "batch">): Run {
  const run = newRun({
    id: row.id,
    job: shared.job,
    spec: shared.spec,
    batch: shared.batch,
    argv: JSON.parse(row.argv_json) as string[],
    slotPlaces: parsed(row.slot_places_json) as Run["slotPlaces"],
    inputBytes: row.input_bytes,
    foundBytes: parsed(row.found_bytes_json) as Run["foundBytes"],
    files: parsed(row.files_json) as Run["files"],
    submittedAt: row.submitted_at,
    choice: row.choice,
    stage: stageOf(row),
  });
  run.floorMib = row.floor_mib;
  run.spent = row.spent_json === null ? NOTHING_SPENT : (JSON.parse(row.spent_json) as Spent);
  run.message = row.message;
  return run;
}

/** No column says that a run is assigned: `addAttempt` finds that out. */
function stageOf({ state, blocked, cancelling, exit_code, ended_at }: RunRow): RunStage {
  if (isEnd(state)) {
    const stillBlocked = blocked === 1;
    return { kind: "ended", state, exitCode: exit_code, at: ended_at ?? 0, stillBlocked };
  }
  if (cancelling) return { kind: "cancelling", from: state === "waiting" ? "assigned" : state };
  if (state === "running") return { kind: "running" };
  return blocked ? BLOCKED : READY;
}

/** Gives a run that was just read its next attempt. A waiting run with an open one is assigned. */
export function addAttempt(run: Run, row: AttemptRow): void {
  const attempt = attemptOf(row);
  run.attempts.push(attempt);
  if (attempt.result === null && run.stage.kind === "ready") run.stage = { kind: "assigned" };
}

export function attemptRow(attempt: Attempt): AttemptRow {
  const { result } = attempt;
  return {
    run_id: attempt.id.run,
    number: attempt.id.number,
    worker: attempt.worker,
    granted_cpus: Math.ceil(attempt.grant.cpus),
    cpu_share: Number.isInteger(attempt.grant.cpus) ? null : attempt.grant.cpus,
    granted_memory_mib: attempt.grant.memoryMib,
    gpu_devices: attempt.gpuDevices.join(","),
    slot: attempt.slot ?? null,
    slurm_job: attempt.queueJob?.id ?? null,
    slurm_node: attempt.queueJob?.node ?? null,
    request_source: attempt.source,
    request_runs: attempt.learnedRuns,
    started_at: Math.round(attempt.startedAt),
    outcome: result?.outcome ?? null,
    ended_at: whole(result?.endedAt ?? null),
    exit_code: result?.exitCode ?? null,
    signal: result?.signal ?? null,
    message: storable(result?.message ?? null),
    peak_memory_bytes: whole(result?.usage.peakMemoryBytes ?? null),
    peak_mapped_bytes: whole(result?.usage.peakMappedBytes ?? null),
    peak_cpus: result?.usage.peakCpus ?? null,
    cpu_ms: result?.usage.cpuMs ?? null,
    measured_by: result?.usage.measuredBy ?? null,
    doubt: result?.usage.doubt ?? null,
    grown_to_mib: result?.grownToMib ?? null,
    stdout_bytes: result?.stdoutBytes ?? 0,
    stderr_bytes: result?.stderrBytes ?? 0,
    output_lost: Number(result?.outputLost ?? false),
    notices_json: jsonOf(result?.notices),
    leftovers_json: jsonOf(result?.leftovers),
    scratch_json: jsonOf(result?.scratch),
    pauses_json: jsonOf(result?.pauses),
  };
}

function attemptOf(row: AttemptRow): Attempt {
  const gpuDevices = row.gpu_devices === "" ? [] : row.gpu_devices.split(",");
  return {
    id: { run: row.run_id, number: row.number },
    worker: row.worker,
    grant: {
      cpus: row.cpu_share ?? row.granted_cpus,
      memoryMib: row.granted_memory_mib,
      gpus: gpuDevices.length,
    },
    gpuDevices,
    slot: row.slot ?? undefined,
    source: row.request_source,
    learnedRuns: row.request_runs,
    startedAt: row.started_at,
    queueJob:
      row.slurm_job === null ? undefined : { id: row.slurm_job, node: row.slurm_node ?? "" },
    result: resultOf(row),
  };
}

function resultOf(row: AttemptRow): AttemptResult | null {
  if (row.outcome === null || row.ended_at === null) return null;
  return {
    outcome: row.outcome,
    exitCode: row.exit_code,
    signal: row.signal,
    message: row.message,
    endedAt: row.ended_at,
    usage: {
      peakMemoryBytes: row.peak_memory_bytes,
      peakMappedBytes: row.peak_mapped_bytes ?? undefined,
      peakCpus: row.peak_cpus,
      cpuMs: row.cpu_ms,
      measuredBy: row.measured_by,
      doubt: row.doubt,
    },
    grownToMib: row.grown_to_mib,
    stdoutBytes: row.stdout_bytes,
    stderrBytes: row.stderr_bytes,
    outputLost: row.output_lost === 1,
    notices: parsed(row.notices_json) as string[] | undefined,
    leftovers: parsed(row.leftovers_json) as AttemptResult["leftovers"],
    scratch: parsed(row.scratch_json) as ScratchUse | undefined,
    pauses: parsed(row.pauses_json) as AttemptResult["pauses"],
  };
}

function jsonOf(value: object | undefined): string | null {
  return value === undefined ? null : JSON.stringify(value);
}

function parsed(json: string | null): unknown {
  return json === null ? undefined : JSON.parse(json);
}

/** A message may quote a command's output, and PostgreSQL's text holds no zero byte. */
function storable(text: string | null): string | null {
  return text?.replaceAll("\0", "\uFFFD") ?? null;
}

function whole(value: number | null): number | null {
  return value === null ? null : Math.round(value);
}

export function workerRow(worker: WorkerRecord): Tables["workers"] {
  const { name, labels, room, measuredBy, launcher, embedded, identity } = worker;
  const { draining, quarantine, awaySince } = worker;
  const facts = { name, labels, room, measuredBy, launcher, embedded, identity };
  const record: WorkerRecord = { ...facts, draining, quarantine, awaySince };
  return { name, record_json: JSON.stringify(record) };
}
