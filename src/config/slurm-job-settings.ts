/** What a run asks of Slurm. `[slurm]` gives these to every run, and a flag or a job to one. */
import { LIMITS } from "../api/limits.js";
import { SLURM_OPTIONS } from "../api/run-options.js";
import { InputError } from "../core/errors.js";
import { excerpt } from "./blame.js";
import * as kinds from "./kinds.js";
import { settingsFor } from "./option-settings.js";
import type { Setting } from "./setting.js";

export const slurmName: kinds.Kind<string> = {
  parse(raw, folder) {
    const name = kinds.text(LIMITS.slurmNameLength).parse(raw, folder).trim();
    if (name === "" || /[\s\p{Cc}]/u.test(name)) throw new InputError("give a name with no spaces");
    return name;
  },
};

const sbatchFlag: kinds.Kind<string> = {
  parse(raw, folder) {
    const flag = kinds.text(LIMITS.pathLength).parse(raw, folder);
    // A word that is no flag would be taken by sbatch for the script.
    if (/^(--[\w-]+(=.*)?|-[A-Za-z]\S*)$/.test(flag) && !/\s--[a-z]/.test(flag)) return flag;
    throw new InputError(
      `"${excerpt(flag)}" is not one flag; write each with its value, as in ["--time=2:00:00"]`,
    );
  },
};

export const SLURM_JOB_SETTINGS = {
  partition: { kind: slurmName, argument: "NAME", help: "on Slurm, the partition" },
  account: { kind: slurmName, argument: "NAME", help: "on Slurm, the account to charge" },
  qos: { kind: slurmName, argument: "NAME", help: "on Slurm, the quality of service" },
  /** Under `[slurm]` the key is `flags`. */
  sbatch_flags: {
    kind: kinds.listOf(sbatchFlag, LIMITS.sbatchFlags),
    flag: "--sbatch-flag",
    argument: "FLAG",
    help: "a further flag for sbatch",
  },
  ...settingsFor(SLURM_OPTIONS),
} satisfies Record<string, Setting<unknown>>;
