/** A batch job in Slurm's terms. */
import { constants, hostname } from "node:os";
import type { AttemptView, RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import type { Awaited, Until } from "../../core/scheduler/conditions.js";
import { isEnd } from "../../core/states.js";
import { elapsedMs } from "../../wording/run.js";
import { mibOf } from "../../slurm/read/values.js";
import { loginName } from "../../system/login-name.js";
import { filePathOf, type BatchJob } from "../sbatch/job-command.js";
import { OWN_NAME } from "./call.js";
import { sizeText } from "./notation.js";

const STATE_NAMES = {
  PD: "PENDING",
  R: "RUNNING",
  S: "SUSPENDED",
  CD: "COMPLETED",
  CA: "CANCELLED",
  F: "FAILED",
  TO: "TIMEOUT",
  OOM: "OUT_OF_MEMORY",
  NF: "NODE_FAIL",
} as const;
export type StateCode = keyof typeof STATE_NAMES;

/** Slurm has these too, and a filter may name them, but no run is ever in one. */
const OTHER_STATES = `BF BOOT_FAIL CF CONFIGURING CG COMPLETING DL DEADLINE EXPEDITING LAUNCH_FAILED
  POWER_UP_NODE PR PREEMPTED RD RESV_DEL_HOLD RECONFIG_FAIL RF REQUEUE_FED RH REQUEUE_HOLD RQ
  REQUEUED RS RESIZING RV REVOKED SE SPECIAL_EXIT SI SIGNALING SO STAGE_OUT ST STOPPED
  UPDATE_DB`.split(/\s+/);

const FAILURES: Record<string, StateCode> = { timed_out: "TO", out_of_memory: "OOM", lost: "NF" };
const REASONS: Partial<Record<StateCode, string>> = {
  PD: "Resources",
  F: "NonZeroExitCode",
  TO: "TimeLimit",
  OOM: "OutOfMemory",
  NF: "NodeDown",
};
const BLOCKS: Record<string, string> = { hold: "JobHeldUser", dependencies: "Dependency" };
const DEPENDENCY_TYPES: Record<Until, string> = {
  success: "afterok",
  start: "after",
  end: "afterany",
  failure: "afternotok",
  batch_failure: "afternotok",
};
/** What Slurm gives as the signal of a job that ran out of memory. */
const OOM_SIGNAL = 125;

/** Every job counts as the caller's. In a container, the user may have only a number. */
export const UID = process.getuid?.() ?? 0;
export const GID = process.getgid?.() ?? 0;
export const USER = loginName() ?? String(UID);

/** Times are in ms since 1970. Until a job starts, its CPUs and memory are what it asked for. */
export interface Job extends BatchJob {
  code: StateCode;
  state: string;
  reason: string;
  /** What it waits for, in the form of `--dependency`. */
  dependency: string;
  /** The latest, unless the job waits for another. */
  attempt: AttemptView | undefined;
  node: string;
  cpus: number;
  memoryMib: number;
  submitted: number;
  started: number | null;
  ended: number | null;
  elapsedMs: number;
  limitMs: number | null;
  restarts: number;
}

export function jobOf(job: BatchJob): Job {
  const { run } = job;
  const code = stateCodeOf(run);
  const attempt = code === "PD" ? undefined : run.attempts.at(-1);
  return {
    ...job,
    partition: job.partition || OWN_NAME,
    code,
    state: STATE_NAMES[code],
    reason: BLOCKS[run.blocked_by ?? ""] ?? REASONS[code] ?? "None",
    dependency:
      run.blocked_by && run.after.length > 0 ? `afterok:${run.after.join(":")}` : "(null)",
    attempt,
    node: attempt?.slurm_job?.node ?? attempt?.worker ?? "",
    cpus: attempt?.granted_cpus ?? (parseInt(run.cpus) || 1),
    memoryMib: attempt?.granted_memory_mib ?? mibOf(run.memory) ?? run.memory_guess?.mib ?? 0,
    submitted: Date.parse(run.submitted_at),
    started: attempt ? Date.parse(attempt.started_at) : null,
    ended: run.ended_at === null ? null : Date.parse(run.ended_at),
    elapsedMs: (attempt && elapsedMs(attempt)) ?? 0,
    limitMs: run.timeout_ms ?? null,
    restarts: run.attempts.length - (attempt ? 1 : 0),
  };
}

/** The states of a job that has begun and not ended. */
export const UNDER_WAY: StateCode[] = ["R", "S"];

function stateCodeOf({ state, attempts, paused_by_hand }: RunView): StateCode {
  if (state === "running" && paused_by_hand) return "S";
  if (state === "failed") return FAILURES[attempts.at(-1)?.outcome ?? ""] ?? "F";
  return ({ waiting: "PD", running: "R", succeeded: "CD", cancelled: "CA" } as const)[state];
}

/** Takes names and codes in any case, and `all`. */
export function parseStates(words: string[]): StateCode[] {
  const known = Object.entries(STATE_NAMES);
  return words.flatMap((typed) => {
    const word = typed.toUpperCase();
    const named = known.filter((names) => word === "ALL" || names.includes(word));
    if (named.length > 0 || OTHER_STATES.includes(word))
      return named.map(([code]) => code as StateCode);
    throw new InputError(`"${excerpt(typed)}" is no state; give all, or some such as PD,R`);
  });
}

type Wait = Partial<Pick<Job, "reason" | "dependency">>;

/** Says more of the jobs that may wait for something other than room. An array is asked about once. */
export async function explainWaits(client: Client, jobs: Job[]): Promise<void> {
  const waits = new Map<number, Wait>();
  for (const job of jobs) {
    const mayBeCapped = job.reason === REASONS.PD && job.task !== null;
    if (!mayBeCapped && job.run.blocked_by !== "dependencies") continue;
    const wait = waits.get(job.jobId) ?? (await waitOf(client, job));
    waits.set(job.jobId, wait);
    Object.assign(job, wait);
  }
}

async function waitOf(client: Client, job: Job): Promise<Wait> {
  const { reason } = await client.why(job.run.id);
  if (reason?.kind === "job_cap") return { reason: "JobArrayTaskLimit" };
  if (reason?.kind !== "dependencies") return {};
  const runs = reason.runs as Awaited[];
  const listed = runs.map(({ id, state, until }) => {
    return `${DEPENDENCY_TYPES[until ?? "success"]}:${id}(${isEnd(state) ? "failed" : "unfulfilled"})`;
  });
  return {
    reason: runs.some(({ state }) => isEnd(state)) ? "DependencyNeverSatisfied" : "Dependency",
    dependency: [...listed, ...(runs.length < Number(reason.total) ? ["..."] : [])].join(","),
  };
}

/** How the script ended. Where it was stopped, Slurm gives the signal to the step and not the job. */
export function exitOf(
  { code, attempt, run }: Job,
  isStep = false,
): [status: number, signal: number] {
  if (code === "OOM") return [0, OOM_SIGNAL];
  if (code !== "F" && !isStep) return [0, 0];
  const signal = constants.signals[attempt?.signal as NodeJS.Signals] as number | undefined;
  if (signal !== undefined) return [0, signal];
  return [attempt?.exit_code ?? (code === "F" ? run.exit_code || 1 : 0), 0];
}

export function tresOf({ cpus, memoryMib, run }: Job, unit?: string): string {
  const gpus = run.gpus > 0 ? `,gres/gpu=${run.gpus}` : "";
  return `cpu=${cpus}${gpus},mem=${sizeText(memoryMib * 1024, unit)},node=1`;
}

export function fileOf(job: Job, stream: "input" | "output" | "error"): string {
  return filePathOf(job, stream, { user: USER, host: job.node || hostname() });
}
