/** Finds the configuration, and decides each setting by precedence. */
import { existsSync } from "node:fs";
import type { ConfigFile } from "./file.js";
import { userFilePath, type Project } from "./project.js";
import { RUN_SETTINGS, type RunSettings } from "./run-settings.js";
import { environmentLayer, mergeLayers, type Layer } from "./setting.js";

/** A run's own `SNUG_CPUS` is its grant, so a nested snug must not take it for a setting. */
const RUN_VARIABLE_PREFIX = "SNUG_DEFAULT_";

export interface Config {
  project: Project;
  /** The project's file, then the user's own, where they exist. */
  files: ConfigFile[];
  environment: Layer<RunSettings>;
  /** This process stems from a command that was called for an end. */
  isAfterEnd: boolean;
}

export async function loadConfig(
  project: Project,
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<Config> {
  const files = [await loadFile(project.file, "project"), await loadUserFile(env)];
  const environment = environmentLayer(RUN_SETTINGS, RUN_VARIABLE_PREFIX, env, folder);
  // A command belongs to one job, so it has no default.
  delete environment.command;
  const isAfterEnd = env.SNUG_ENDED_RUN !== undefined;
  return { project, files: files.filter((file) => file !== null), environment, isAfterEnd };
}

export function loadUserFile(env: NodeJS.ProcessEnv): Promise<ConfigFile | null> {
  const path = userFilePath(env);
  return loadFile(existsSync(path) ? path : null, "user");
}

async function loadFile(
  path: string | null,
  owner: ConfigFile["owner"],
): Promise<ConfigFile | null> {
  if (path === null) return null;
  const { readConfigFile } = await import("./file.js");
  return readConfigFile(path, owner);
}

/** The settings of a job; with null, those of a job that has no table. */
export function resolveRunSettings(
  config: Config,
  job: string | null,
  flags: Layer<RunSettings>,
): Layer<RunSettings> {
  const settings = mergeLayers(RUN_SETTINGS, [
    flags,
    ...config.files.map((file) => (job === null ? undefined : file.jobs.get(job))),
    ...config.files.map((file) => file.defaults),
    ...config.files.map(({ slurm }) => ({ ...slurm, sbatch_flags: slurm.flags })),
    config.environment,
  ]);
  // A default `on_end` that submits a run would otherwise follow itself for ever.
  if (config.isAfterEnd && flags.on_end === undefined) delete settings.on_end;
  return settings;
}

/** The strongest file that gives the job a command. */
export function fileWithCommand(config: Config, job: string): ConfigFile | undefined {
  return config.files.find((file) => file.jobs.get(job)?.command !== undefined);
}

export function configuredJobs(config: Config): string[] {
  return [...new Set(config.files.flatMap((file) => [...file.jobs.keys()]))];
}
