import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The file that marks a folder whose `sbatch` and other commands of Slurm's lead back to snug. */
export const SHIMS_MARKER = ".snug-shims";

/** The environment in which those names mean Slurm's own commands, so that snug never calls itself. */
export function withoutShims(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (env.PATH === undefined) return env;
  const folders = env.PATH.split(delimiter);
  const others = folders.filter((folder) => !existsSync(join(folder, SHIMS_MARKER)));
  return { ...env, PATH: others.join(delimiter) };
}
