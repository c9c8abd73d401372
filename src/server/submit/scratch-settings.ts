import { domainFrom, wantsScratch } from "../../api/domains.js";
import type { RunOptions } from "../../api/submission.js";
import type { ScratchSettings } from "../../core/inodes/scratch.js";
import { Refusal } from "../refusal.js";

export function scratchSettingsOf(options: RunOptions): ScratchSettings | undefined {
  if (!wantsScratch(options)) return undefined;
  if (options.executor === "slurm") {
    throw new Refusal(
      "refused",
      "--scratch does not work with --executor slurm, whose node is unknown until the job starts; " +
        "run the command under `snug admit --wait`, or as a plan",
    );
  }
  return {
    inodes: options.scratch_inodes ?? null,
    domains: options.scratch_domains?.map(domainFrom) ?? null,
  };
}
