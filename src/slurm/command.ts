/** Runs Slurm's commands within limits. A failure is a value of its own, never an empty answer. */
import { spawn } from "node:child_process";
import { formatBytes, formatDuration } from "../core/units.js";
import { killGroup } from "../system/kill-group.js";
import { errorCode, systemCause } from "../system/system-error.js";
import { queryEnvironment } from "./environment.js";

export interface SlurmCall {
  program: string;
  args: string[];
  timeLimitMs: number;
  maxOutputBytes?: number;
  /** Cleaned by `queryEnvironment` before use. By default, this process's own. */
  env?: NodeJS.ProcessEnv;
  /** Set after the cleaning, so it may hold variables of Slurm's. */
  extraEnv?: Record<string, string>;
  cwd?: string;
  /** Its standard input, such as a batch script. */
  input?: string;
  signal?: AbortSignal;
}

/** Only after `not_started` is it certain that Slurm did nothing. */
export type SlurmFailure =
  | { kind: "not_started"; program: string; cause: string }
  | { kind: "timed_out"; program: string; timeLimitMs: number }
  | { kind: "too_much_output"; program: string; maxOutputBytes: number }
  | { kind: "aborted"; program: string }
  | { kind: "failed"; program: string; exitCode: number | null; stdout: string; stderr: string };

export type SlurmAnswer =
  { ok: true; stdout: string; stderr: string } | { ok: false; failure: SlurmFailure };

const DEFAULT_MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const KEPT_DIAGNOSTIC_BYTES = 16 * 1024;
const QUOTED_LENGTH = 300;

/** Never rejects, and settles within the time limit even if the command cannot be killed. */
export function runSlurm(call: SlurmCall): Promise<SlurmAnswer> {
  const { program, signal } = call;
  if (signal?.aborted) return Promise.resolve({ ok: false, failure: { kind: "aborted", program } });
  return new Promise<SlurmAnswer>((settle) => watchCommand(call, settle)).catch(
    (error: unknown) => ({ ok: false, failure: notStarted(program, error) }),
  );
}

function watchCommand(call: SlurmCall, settle: (answer: SlurmAnswer) => void): void {
  const { program, timeLimitMs, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES, signal } = call;
  const env = { ...queryEnvironment(call.env ?? process.env), ...call.extraEnv };
  // Sites wrap the commands in scripts; a group of its own lets one kill reach all of that.
  const child = spawn(program, call.args, { env, cwd: call.cwd, detached: true });
  const stdout = new Capture(maxOutputBytes);
  const stderr = new Capture(KEPT_DIAGNOSTIC_BYTES);
  let ended = false;

  const end = (answer: SlurmAnswer): void => {
    ended = true;
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    settle(answer);
  };
  const giveUp = (failure: SlurmFailure): void => {
    if (ended) return;
    killGroup(child.pid);
    for (const stream of child.stdio) stream?.destroy();
    child.unref();
    end({ ok: false, failure });
  };
  const abort = (): void => giveUp({ kind: "aborted", program });
  const timer = setTimeout(() => giveUp({ kind: "timed_out", program, timeLimitMs }), timeLimitMs);
  signal?.addEventListener("abort", abort);

  child.on("error", (error) => giveUp(notStarted(program, error)));
  child.on("close", (exitCode) => {
    if (exitCode === 0) return end({ ok: true, stdout: stdout.text(), stderr: stderr.text() });
    const said = { stdout: stdout.text().slice(0, KEPT_DIAGNOSTIC_BYTES), stderr: stderr.text() };
    end({ ok: false, failure: { kind: "failed", program, exitCode, ...said } });
  });
  child.stdout.on("data", (chunk: Buffer) => {
    if (!stdout.add(chunk)) giveUp({ kind: "too_much_output", program, maxOutputBytes });
  });
  child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
  // A command that does not read its input says so by its status.
  child.stdin.on("error", () => {}).end(call.input);
}

/** One line, in Slurm's own words where it gave any. */
export function failureText(failure: SlurmFailure): string {
  const { program } = failure;
  switch (failure.kind) {
    case "not_started":
      return `cannot run ${program}: ${failure.cause}`;
    case "timed_out":
      return `${program} did not answer within ${formatDuration(failure.timeLimitMs)}`;
    case "too_much_output":
      return `${program} printed more than the limit of ${formatBytes(failure.maxOutputBytes)}`;
    case "aborted":
      return `${program} was interrupted`;
    case "failed": {
      const words = (failure.stderr.trim() || failure.stdout.trim()).replace(/\s*\n\s*/g, "; ");
      const status = failure.exitCode === null ? "it was killed" : `status ${failure.exitCode}`;
      return `${program} failed: ${words.slice(0, QUOTED_LENGTH) || status}`;
    }
  }
}

function notStarted(program: string, error: unknown): SlurmFailure {
  const missing = errorCode(error) === "ENOENT";
  const cause = missing ? "not found; is Slurm installed and on the PATH?" : systemCause(error);
  return { kind: "not_started", program, cause };
}

/** The start of a stream, up to a limit. */
class Capture {
  private readonly chunks: Buffer[] = [];
  private bytes = 0;

  constructor(private readonly maxBytes: number) {}

  /** Whether everything so far was within the limit. */
  add(chunk: Buffer): boolean {
    const room = this.maxBytes - this.bytes;
    if (room > 0) this.chunks.push(chunk.subarray(0, room));
    this.bytes += chunk.length;
    return this.bytes <= this.maxBytes;
  }

  text(): string {
    return Buffer.concat(this.chunks).toString("utf8");
  }
}
