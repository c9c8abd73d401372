import type { Command } from "commander";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";

export function define(command: Command): void {
  command.description("Start runs again after snug pause.").option("--json", "print JSON");
  addExamples(command, "snug resume");
  command.action(async (options: { json?: boolean }) => {
    const result = await connect().setPaused(false);
    if (options.json) printJson(result);
    else say(result.changed ? "resumed" : "the server was not paused");
  });
}
