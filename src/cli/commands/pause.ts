import type { Command } from "commander";
import { count } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { addSelection, isChosen, parseSteering, type Filters } from "../../shell/selection.js";
import { reportChange } from "../text/changed.js";

export function define(command: Command): void {
  addSelection(command)
    .description(
      "Hold waiting runs and freeze running ones until snug resume, even after a restart. " +
        "With no runs chosen, start no more runs: running commands go on, and submissions wait.",
    )
    .option("--json", "print JSON");
  addExamples(command, "snug pause 57 b7", "snug pause --job train", "snug pause");
  command.action(async (ids: string[], options: Filters & { json?: boolean }) => {
    if (isChosen(ids, options)) {
      const changed = await connect().call("POST /v1/runs/pause", parseSteering(ids, options));
      return reportChange(changed, "paused", options.json);
    }
    const result = await connect().setPaused(true);
    if (options.json) return printJson(result);
    const running =
      result.running > 0 ? `, with ${count(result.running, "run")} still running` : "";
    say(`${result.changed ? "paused" : "already paused"}${running}; snug resume ends that`);
  });
}
