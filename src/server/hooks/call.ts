import { spawn } from "node:child_process";
import type { RunView } from "../../api/views.js";
import { killGroup } from "../../system/kill-group.js";

export interface HookCall {
  argv: string[];
  home: string;
  timeoutMs: number;
  /** Kills it before its time. */
  signal: AbortSignal;
}

export interface HookFailure {
  cause: string;
  /** The end of what it wrote there. */
  stderr: string;
}

const KEPT_STDERR_LENGTH = 1000;
/** How long its last words may take to arrive, if a daemon that it left holds the pipe open. */
const LAST_WORDS_MS = 200;

/** Runs the command for one run, which it gets only as data. Resolves to null if it succeeds. */
export function callHook(call: HookCall, run: RunView): Promise<HookFailure | null> {
  const [program = "", ...args] = call.argv;
  return new Promise((resolve) => {
    const env = { ...process.env, SNUG_HOME: call.home, ...variablesOf(run) };
    // In a process group of its own, so that its children can be killed with it.
    const child = spawn(program, args, { env, detached: true, stdio: ["pipe", "ignore", "pipe"] });
    let cause: string | null = null;
    let stderr = "";
    const kill = (why: string | null): void => {
      cause ??= why;
      killGroup(child.pid);
    };
    const onAbort = (): void => kill("the server stopped");
    const timer = setTimeout(() => kill("it timed out"), call.timeoutMs);
    call.signal.addEventListener("abort", onAbort);
    const disarm = (): void => {
      clearTimeout(timer);
      call.signal.removeEventListener("abort", onAbort);
    };

    child.on("error", (error) => {
      disarm();
      resolve({ cause: error.message, stderr });
    });
    child.on("exit", (status, signal) => {
      disarm();
      kill(status === 0 ? null : `it ended with ${signal ?? `status ${status}`}`);
      setTimeout(() => child.stderr.destroy(), LAST_WORDS_MS).unref();
    });
    child.on("close", () => resolve(cause === null ? null : { cause, stderr }));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_LENGTH);
    });
    // A hook need not read its input.
    child.stdin.on("error", () => undefined).end(`${JSON.stringify(run)}\n`);
  });
}

function variablesOf(run: RunView): Record<string, string> {
  return {
    SNUG_ENDED_RUN: String(run.id),
    SNUG_ENDED_JOB: run.job,
    SNUG_ENDED_STATE: run.state,
    SNUG_ENDED_EXIT_CODE: String(run.exit_code ?? ""),
  };
}
