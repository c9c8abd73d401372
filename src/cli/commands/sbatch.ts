import type { Command } from "commander";
import { sbatch } from "../../integrations/sbatch/submit.js";
import { SBATCH_HELP } from "../../integrations/sbatch/usage.js";

/** sbatch's options have rules of their own, so all the words go to the parser that knows them. */
export function define(command: Command): void {
  command
    .helpOption(false)
    .configureHelp({ formatHelp: () => SBATCH_HELP })
    .allowUnknownOption()
    .passThroughOptions()
    .argument("[words...]");
  command.action(async (words: string[]) => {
    process.exitCode = await sbatch(words, { isShim: false });
  });
}
