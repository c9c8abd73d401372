/** What a folder of shims holds. */
import { SHIMS_MARKER } from "../../system/shims.js";
import { directShim } from "../direct/shim.js";
import { hookScript, SIGNATURE, srunScript, type GeneratedFiles } from "../generated-files.js";

export const EXECUTOR_FLAG = "--executor=";
export const ACCOUNT_COMMANDS = ["sacctmgr", "sshare"];
/** These take no job's id, so where jobs go on to a real cluster, its own have the answers. */
export const CLUSTER_COMMANDS = ["sinfo", ...ACCOUNT_COMMANDS];
const JOB_COMMANDS = ["squeue", "scancel", "sacct", "sstat", "scontrol"];
/** These only refuse. Without them, a real one further down the PATH would be given snug's ids. */
const GUARDS = ["sattach", "sbcast", "seff", "sgather", "sjobexitmod", "sprio", "strigger"];

const MARKER = { [SHIMS_MARKER]: `${SIGNATURE}\n` };

/** `runFlags` hold for every job that the folder's `sbatch` submits. */
export function shimFiles(runFlags: string[] = []): GeneratedFiles {
  const executor = runFlags.filter((flag) => flag.startsWith(EXECUTOR_FLAG)).slice(-1);
  const isOnSlurm = executor[0] === `${EXECUTOR_FLAG}slurm`;
  const scriptOf = (name: string): string => hookScript("shim", [name, ...executor]);
  return {
    ...MARKER,
    sbatch: hookScript("sbatch", runFlags),
    srun: srunScript(executor[0]),
    ...filesNamed([...JOB_COMMANDS, ...GUARDS], scriptOf),
    ...filesNamed(CLUSTER_COMMANDS, isOnSlurm ? () => null : scriptOf),
  };
}

/** The ids are Slurm's own here, so any other shim that the folder had must go. */
export function directShimFiles(runFlags: string[]): GeneratedFiles {
  return {
    ...filesNamed(Object.keys(shimFiles()), () => null),
    ...MARKER,
    sbatch: directShim(runFlags),
  };
}

function filesNamed(names: string[], textOf: (name: string) => string | null): GeneratedFiles {
  return Object.fromEntries(names.map((name) => [name, textOf(name)]));
}
