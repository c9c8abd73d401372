/** The files of a Snakemake profile. Version 7 reads `config.yaml`, and later ones prefer their own. */
import { join } from "node:path";
import { InputError } from "../../core/errors.js";
import { hookScript, SIGNATURE } from "../generated-files.js";

/** Waiting runs cost snug little, but Snakemake asks for each one's status in turn. */
const SUBMITTED_AT_ONCE = 200;
const STATUS_CHECKS_PER_SECOND = 20;

export function profileFiles(folder: string, runFlags: string[]): Record<string, string> {
  if (/[{}$\p{Cc}]/u.test(folder)) {
    throw new InputError(
      `${folder}: Snakemake would expand {, } or $ in this path; choose another`,
    );
  }
  // Snakemake gives the first two to a shell, and runs the third as it is.
  const submit = escaped(join(folder, "snug-submit"));
  const status = escaped(join(folder, "snug-status"));
  const cancel = join(folder, "snug-cancel");
  return {
    "config.yaml": configText({
      cluster: submit,
      "cluster-status": status,
      "cluster-cancel": cancel,
    }),
    "config.v8+.yaml": configText({
      executor: "cluster-generic",
      "cluster-generic-submit-cmd": submit,
      "cluster-generic-status-cmd": status,
      "cluster-generic-cancel-cmd": cancel,
    }),
    "snug-submit": hookScript("snakemake-submit", runFlags),
    "snug-status": hookScript("snakemake-status"),
    "snug-cancel": hookScript("snakemake-cancel"),
  };
}

/** A value in JSON is one in YAML too. */
function configText(commands: Record<string, string>): string {
  const settings = {
    ...commands,
    jobs: SUBMITTED_AT_ONCE,
    "max-status-checks-per-second": STATUS_CHECKS_PER_SECOND,
  };
  const lines = Object.entries(settings).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return [SIGNATURE, ...lines, ""].join("\n");
}

/** Backslashes and not quotes, since Snakemake looks elsewhere for what does not begin with `/`. */
function escaped(path: string): string {
  return path.replace(/[^\w/.-]/gu, "\\$&");
}
