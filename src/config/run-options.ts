import type { RunOptions } from "../api/submission.js";
import type { RunFiles } from "../core/scheduler/run.js";
import { realPlace } from "../system/files.js";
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

/**
 * The files that settings name, from the run's own folder. Links among their folders are followed, so
 * that two names for one place are seen to be the same.
 */
export function runFilesOf({ stdout, stderr, creates }: RunFiles, cwd: string): RunFiles {
  const place = (path: string): string => realPlace(path.startsWith("/") ? path : `${cwd}/${path}`);
  return {
    stdout: stdout && place(stdout),
    stderr: stderr && place(stderr),
    creates: creates?.map(place),
  };
}
