/** What becomes of the options that only Slurm can act on. */
import { blaming } from "../../config/blame.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { InputError } from "../../core/errors.js";
import type { Invocation } from "../../shell/submit/invocation.js";
import { describeGiven, type Given } from "./arguments.js";
import type { BatchRequest } from "./request.js";
import type { Script } from "./script.js";

const CALLS_SRUN = /^[ \t]*(time )?srun\s/m;

/** Adds them to a run that goes to Slurm. For any other, it names or refuses them. */
export function applySlurmOptions(
  invocation: Invocation,
  request: BatchRequest,
  script: Script,
): { isOnSlurm: boolean; notices: string[] } {
  const { settings } = invocation;
  if (settings.executor !== "slurm") {
    return { isOnSlurm: false, notices: noticesElsewhere(request, script) };
  }
  for (const given of request.forSlurm)
    blaming(describeGiven(given), () => passOn(given, settings));
  const { tasks = 1, cpus } = request;
  const notices =
    tasks > 1 ? [`Slurm is asked for one task of ${cpus} CPUs, not ${tasks} tasks`] : [];
  return { isOnSlurm: true, notices };
}

/** The script's flags come last, so they beat those of snug.toml. */
function passOn({ option: { name }, value }: Given, settings: Invocation["settings"]): void {
  if (name === "partition" || name === "account" || name === "qos") {
    settings[name] = RUN_SETTINGS[name].kind.parse(value, "");
  } else {
    const flags = [
      ...(settings.sbatch_flags ?? []),
      value === "" ? `--${name}` : `--${name}=${value}`,
    ];
    settings.sbatch_flags = RUN_SETTINGS.sbatch_flags.kind.parse(flags, "");
  }
}

function noticesElsewhere({ forSlurm }: BatchRequest, script: Script): string[] {
  const needed = forSlurm.find(({ option }) => option.treatment === "slurm_only");
  if (needed !== undefined) {
    throw new InputError(`${describeGiven(needed)}: only Slurm can do this; add --executor slurm`);
  }
  const notices: string[] = [];
  if (forSlurm.length > 0) {
    const names = forSlurm.map(({ option }) => `--${option.name}`).join(", ");
    notices.push(`not used without --executor slurm: ${names}`);
  }
  if (CALLS_SRUN.test(script.text)) {
    notices.push("the script calls srun, which works only with --executor slurm");
  }
  return notices;
}
