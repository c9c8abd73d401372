import type { Command } from "commander";
import { shellQuote } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import { writeGenerated } from "../../integrations/generated-files.js";
import { directShimFiles, shimFiles } from "../../integrations/shims/files.js";
import { addToolFlags } from "../../integrations/tool-run.js";
import { addExamples, parsePath } from "../../shell/flags.js";
import { say } from "../../shell/output/print.js";

const DIRECT_SETTINGS = ["memory", "timeout"];

export function define(command: Command): void {
  command
    .usage("[--direct] [run options] DIR")
    .description(
      "Write an sbatch, an squeue and others of Slurm's commands that lead to snug, for tools " +
        "that speak to Slurm. Options of snug run, such as --memory auto, hold for every job.",
    )
    .argument("<DIR>")
    .option("--direct", "write only an sbatch, which sizes jobs and hands them to Slurm's own");
  const flags = addToolFlags(command);
  addExamples(
    command,
    "snug shims ~/snug-shims",
    "snug shims --direct --memory auto ~/snug-shims",
    "PATH=~/snug-shims:$PATH nextflow run main.nf -process.executor slurm",
  );
  command.action((typed: string, { direct }: { direct?: boolean }) => {
    const folder = parsePath("DIR", typed);
    // A bad value is refused now, and not in the middle of a workflow.
    const given = flags.read();
    const other = Object.entries(given).find(([key]) => !DIRECT_SETTINGS.includes(key));
    if (direct && other !== undefined) {
      throw new InputError(`${other[1].place}: --direct takes only --memory and --timeout`);
    }
    writeGenerated(folder, (direct ? directShimFiles : shimFiles)(flags.args()));
    const [written, them] = direct ? ["sbatch", "it"] : ["Slurm's commands", "them"];
    say(`wrote ${written}; use ${them} with PATH=${shellQuote(folder)}:$PATH`);
  });
}
