import { resolve } from "node:path";
import type { RunOptions } from "../api/submission.js";
import type { RunFiles } from "../core/scheduler/run.js";
import type { RunSettings } from "./run-settings.js";
import { slurmOptionsOf } from "./slurm-job-settings.js";

/** The settings that the server acts on. Those left undefined take its built-in values. */
export function runOptionsOf(settings: Partial<RunSettings>): RunOptions {
  const { executor, timeout } = settings;
  return {
    executor,
    slurm: executor === "slurm" ? slurmOptionsOf(settings) : undefined,
    cpus: settings.cpus,
    memory: settings.memory,
    gpus: settings.gpus,
    on: settings.on,
    fallback: settings.fallback,
    expire_ms: settings.expire,
    wait_for_worker: settings.wait_for_worker,
    cancel_on_disconnect: settings.cancel_on_disconnect,
    in_scratch: settings.in_scratch,
    scratch: settings.scratch,
    scratch_inodes: settings.scratch_inodes,
    sizing: settings.sizing,
    strict: settings.strict,
    learn: settings.learn,
    memory_margin: settings.memory_margin,
    priority: settings.priority,
    timeout_ms: timeout === "auto" ? undefined : timeout,
    learn_timeout: timeout === "auto" || undefined,
    grace_ms: settings.grace,
    retries: settings.retries,
    rerun: settings.rerun,
    max_running: settings.max_running,
    oom_exit_codes: settings.oom_exit_codes,
    oom_patterns: settings.oom_patterns,
  };
}

/** The files that settings name, as absolute paths. They are relative to the run's own folder. */
export function runFilesOf({ stdout, stderr, creates }: RunFiles, cwd: string): RunFiles {
  return {
    stdout: stdout && resolve(cwd, stdout),
    stderr: stderr && resolve(cwd, stderr),
    creates: creates?.map((path) => resolve(cwd, path)),
  };
}
