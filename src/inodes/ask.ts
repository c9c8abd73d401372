import { execFile } from "node:child_process";

const TIME_LIMIT_MS = 30_000;
const OUTPUT_BYTES = 8 * 1024 * 1024;
const COMPLAINT_LENGTH = 200;

export interface Answer {
  stdout: string;
  /** Null if it did not start, or was stopped. */
  status: number | null;
  /** What went wrong, in one line; null if it exited with 0. */
  failure: string | null;
}

/** Runs a command that reports on the system, within limits of time and output. It never throws. */
export function ask([program = "", ...args]: string[]): Promise<Answer> {
  const options = {
    env: { ...process.env, LC_ALL: "C" },
    timeout: TIME_LIMIT_MS,
    killSignal: "SIGKILL",
    maxBuffer: OUTPUT_BYTES,
  } as const;
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (error === null) return resolve({ stdout, status: 0, failure: null });
      const status = typeof error.code === "number" ? error.code : null;
      const complaint = stderr.trim().split("\n")[0]?.slice(0, COMPLAINT_LENGTH);
      let failure = `${program} failed (${error.code ?? error.signal})`;
      if (error.code === "ENOENT") failure = `${program} is not on the PATH`;
      if (error.killed) failure = `${program} gave no answer in ${TIME_LIMIT_MS / 1000} s`;
      resolve({ stdout, status, failure: complaint ? `${failure}: ${complaint}` : failure });
    });
    child.stdin?.end();
  });
}
