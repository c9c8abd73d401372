import { RUN_OPTIONS, SLURM_OPTIONS, type RunOptions } from "../api/run-options.js";
import { argvOf } from "../core/command-text.js";
import type { RunFiles } from "../core/scheduler/run.js";
import { realPlace } from "../system/files.js";
import { KeptInputs, type FileUses } from "./kept-inputs.js";
import { optionsFrom } from "./option-settings.js";
import type { RunSettings } from "./run-settings.js";

/** The settings that the server acts on. Those left out take its built-in values. */
export function runOptionsOf(settings: Partial<RunSettings>): RunOptions {
  const { executor, partition, account, qos, sbatch_flags: flags, timeout } = settings;
  const slurm = optionsFrom(SLURM_OPTIONS, settings, {
    partition,
    account,
    qos,
    flags,
    shape: undefined,
  });
  return optionsFrom(RUN_OPTIONS, settings, {
    slurm: executor === "slurm" ? slurm : undefined,
    cpus: settings.cpus,
    memory: settings.memory,
    on: settings.on,
    fallback: settings.fallback,
    scratch_inodes: settings.scratch_inodes,
    timeout_ms: timeout === "auto" ? undefined : timeout,
    learn_timeout: timeout === "auto" || undefined,
    on_end: settings.on_end === undefined ? undefined : argvOf(settings.on_end, settings.use_shell),
    // No setting gives these. The commands that need them add them.
    memory_guess: undefined,
    scratch_domains: undefined,
    at_once: undefined,
  });
}

/**
 * The files that settings name, from the run's own folder. Links among their folders are followed, so
 * that two names for one place are seen to be the same. It refuses an output that is also an input.
 */
export function runFilesOf(settings: RunFiles & FileUses, cwd: string): RunFiles {
  const { stdin, input, stdout, stderr, creates } = settings;
  const place = (path: string): string => realPlace(path.startsWith("/") ? path : `${cwd}/${path}`);
  const files = {
    stdout: stdout && place(stdout),
    stderr: stderr && place(stderr),
    creates: creates?.map(place),
  };
  new KeptInputs().check({ stdin, input, ...files }, cwd);
  return files;
}
