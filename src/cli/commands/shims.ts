import type { Command } from "commander";
import { shellQuote } from "../../core/command-text.js";
import { hookScript, SIGNATURE, writeGenerated } from "../../integrations/generated-files.js";
import { addToolFlags } from "../../integrations/tool-run.js";
import { addExamples, parsePath } from "../../shell/flags.js";
import { say } from "../../shell/output/print.js";
import { SHIMS_MARKER } from "../../system/shims.js";

export function define(command: Command): void {
  command
    .usage("[run options] DIR")
    .description(
      "Write an sbatch, an squeue and an scancel that lead to snug, for Nextflow and other tools " +
        "that speak to Slurm. Options of snug run, such as --memory auto, hold for every job.",
    )
    .argument("<DIR>");
  const flags = addToolFlags(command);
  addExamples(
    command,
    "snug shims ~/snug-shims",
    "PATH=~/snug-shims:$PATH nextflow run main.nf -process.executor slurm",
  );
  command.action((typed: string) => {
    const folder = parsePath("DIR", typed);
    // A bad value is refused now, and not in the middle of a workflow.
    flags.read();
    writeGenerated(folder, {
      [SHIMS_MARKER]: `${SIGNATURE}\n`,
      sbatch: hookScript("sbatch", flags.args()),
      squeue: hookScript("squeue"),
      scancel: hookScript("scancel"),
    });
    say(`wrote sbatch, squeue and scancel; use them with PATH=${shellQuote(folder)}:$PATH`);
  });
}
