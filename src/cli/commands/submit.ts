import type { Command } from "commander";
import { jobNameOf } from "../../config/job-name.js";
import { addExamples } from "../../shell/flags.js";
import { submitDetached } from "../../shell/submit/detached.js";
import { addRunOptions } from "../../shell/submit/invocation.js";

export function define(command: Command): void {
  command
    .usage("[options] (-- COMMAND [ARG...] | -c TEXT | JOB [ARG...])")
    .description("Queue a command, print its run id, and return.")
    .argument("[words...]");
  const invocationOf = addRunOptions(command, ["max_failures", "hold", "detach", "tty"]);
  command.option("--json", "print JSON");
  addExamples(command, "id=$(snug submit -- make all)", "snug submit --after $id -- make test");
  command.action(async (words: string[], options: { json?: boolean }) => {
    await submitDetached(await invocationOf(words, jobNameOf), options.json === true);
  });
}
