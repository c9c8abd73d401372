/** What a folder of shims holds. */
import { SHIMS_MARKER } from "../../system/shims.js";
import { directShim } from "../direct/shim.js";
import { hookScript, SIGNATURE, type GeneratedFiles } from "../generated-files.js";

const MARKER = { [SHIMS_MARKER]: `${SIGNATURE}\n` };

/** `runFlags` hold for every job that the folder's `sbatch` submits. */
export function shimFiles(runFlags: string[] = []): Record<string, string> {
  return {
    ...MARKER,
    sbatch: hookScript("sbatch", runFlags),
    squeue: hookScript("squeue"),
    scancel: hookScript("scancel"),
  };
}

/** The ids are Slurm's own here, so any other shim that the folder had must go. */
export function directShimFiles(runFlags: string[]): GeneratedFiles {
  const others = Object.keys(shimFiles()).map((name) => [name, null] as const);
  return {
    ...Object.fromEntries(others),
    ...MARKER,
    sbatch: directShim(runFlags),
  };
}
