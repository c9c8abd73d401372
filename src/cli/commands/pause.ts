import type { Command } from "commander";
import { count } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";

export function define(command: Command): void {
  command
    .description(
      "Start no more runs until snug resume, even after a restart. " +
        "Running commands go on, and submissions wait.",
    )
    .option("--json", "print JSON");
  addExamples(command, "snug pause");
  command.action(async (options: { json?: boolean }) => {
    const result = await connect().setPaused(true);
    if (options.json) return printJson(result);
    const running =
      result.running > 0 ? `, with ${count(result.running, "run")} still running` : "";
    say(`${result.changed ? "paused" : "already paused"}${running}; snug resume ends that`);
  });
}
