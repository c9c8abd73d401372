/** What other tools call: `snug-sh`, and the scripts of the shims and of a Snakemake profile. */
import { InputError } from "../core/errors.js";
import { refuseBinaryArguments } from "../shell/encoding.js";
import { RUN_FAILURE } from "../shell/exit-status.js";
import { reportFailure } from "../shell/failure.js";
import { restoreCaller } from "../system/caller.js";
import { outlastHangUp } from "../system/hang-up.js";
import { packagePath } from "../system/package-path.js";
import { runLineHere } from "./make/line.js";
import { sayBesideAnswer } from "./tool-run.js";

/** A hook returns its exit status. A build may call `sh` for every line, so `sh` is loaded at once. */
const HOOKS = {
  sh: runLineHere,
  "sh-helper": async (args) => (await import("./make/helper.js")).serveLines(args),
  sbatch: async (args) => (await import("./sbatch/submit.js")).sbatch(args, { isShim: true }),
  shim,
  srun: async (args) => (await import("./shims/srun.js")).srun(args),
  squeue: (args) => oldShim(["squeue", ...args]),
  scancel: (args) => oldShim(["scancel", ...args]),
  "snakemake-submit": async (args) => (await import("./snakemake/hooks.js")).submit(args),
  "snakemake-status": async (args) => (await import("./snakemake/hooks.js")).status(args),
  "snakemake-cancel": async (args) => (await import("./snakemake/hooks.js")).cancel(args),
} satisfies Record<string, (args: string[]) => Promise<number>>;

export type Hook = keyof typeof HOOKS;

async function shim([name = "", ...args]: string[]): Promise<number> {
  return (await import("./shims/dispatch.js")).runShim(name, args);
}

/** A folder from before 0.4 has only `sbatch` and these two, so Slurm's other commands get snug's ids. */
function oldShim(args: string[]): Promise<number> {
  const risk = "these shims lack sacct and scontrol, and Slurm's would answer about other jobs";
  sayBesideAnswer(`${risk}; run snug shims on their folder again`, true);
  return shim(args);
}

async function main([name = "", ...args]: string[]): Promise<void> {
  // A server that has to be started is run from this path.
  process.argv[1] = packagePath("dist/cli/snug.cjs");
  try {
    if (!Object.hasOwn(HOOKS, name)) throw new InputError(`there is no hook "${name}"`);
    // sbatch decides for itself, since under --direct it passes any bytes on.
    if (name !== "sbatch") refuseBinaryArguments(args);
    process.exitCode = await HOOKS[name as Hook](args);
  } catch (error) {
    process.exitCode = reportFailure(error, name === "sh" ? RUN_FAILURE : 1);
  }
  process.exit();
}

restoreCaller();
outlastHangUp();
void main(process.argv.slice(2));
