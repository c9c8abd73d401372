import type { Command } from "commander";
import { shellQuote } from "../../core/command-text.js";
import { writeGenerated } from "../../integrations/generated-files.js";
import { profileFiles } from "../../integrations/snakemake/profile.js";
import { addToolFlags } from "../../integrations/tool-run.js";
import { addExamples, parsePath } from "../../shell/flags.js";
import { say } from "../../shell/output/print.js";

export function define(command: Command): void {
  command
    .usage("[run options] DIR")
    .description(
      "Write a profile under which Snakemake runs each rule as a job that learns. It serves " +
        "version 7, and 8 or later with snakemake-executor-plugin-cluster-generic. Options of " +
        "snug run, such as --executor slurm, hold for every rule.",
    )
    .argument("<DIR>");
  const flags = addToolFlags(command);
  addExamples(
    command,
    "snug snakemake-profile ~/.config/snakemake/snug",
    "snakemake --profile snug",
  );
  command.action((typed: string) => {
    const folder = parsePath("DIR", typed);
    // A bad value is refused now, and not in the middle of a workflow.
    flags.read();
    writeGenerated(folder, profileFiles(folder, flags.args()));
    say(`wrote the profile; use it with snakemake --profile ${shellQuote(folder)}`);
  });
}
