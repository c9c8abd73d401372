import { resolve } from "node:path";
import type { Command } from "commander";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { currentProject } from "../../shell/project.js";
import { isKnownJob, unknownJobText } from "../../shell/unknown-job.js";

export function define(command: Command): void {
  command
    .description("Drop what was learned about a job of this project. Its runs stay listed.")
    .argument("<JOB...>")
    .usage("[options] JOB")
    .option("--project <DIR>", "a job of that project, as snug jobs lists it; '' for none")
    .option("--json", "print JSON");
  addExamples(command, "snug forget 'python train.py'");
  command.action(async (words: string[], options: { project?: string; json?: boolean }) => {
    const chosen = options.project && resolve(options.project);
    const job = { project: chosen ?? currentProject().folder, name: words.join(" ") };
    const client = connect();
    const known = await client.jobs();
    if (!isKnownJob(job, known)) throw new InputError(unknownJobText(job, known));
    const result = await client.forget(job);
    if (options.json) printJson(result);
    else say(`forgot what "${job.name}" learned from ${count(result.runs_forgotten, "run")}`);
  });
}
