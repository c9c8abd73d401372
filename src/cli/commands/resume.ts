import type { Command } from "commander";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, say } from "../../shell/output/print.js";
import { addSelection, isChosen, parseSteering, type Filters } from "../../shell/selection.js";
import { reportChange } from "../text/changed.js";

const NOT_PAUSED =
  "the server was not paused; for runs that are, give their ids or --state running,waiting";

export function define(command: Command): void {
  addSelection(command)
    .description(
      "Let paused runs start or go on. With no runs chosen, end a pause of the whole server.",
    )
    .option("--json", "print JSON");
  addExamples(command, "snug resume 57 b7", "snug resume --state running,waiting", "snug resume");
  command.action(async (ids: string[], options: Filters & { json?: boolean }) => {
    if (isChosen(ids, options)) {
      const changed = await connect().call("POST /v1/runs/resume", parseSteering(ids, options));
      return reportChange(changed, "resumed", options.json);
    }
    const result = await connect().setPaused(false);
    if (options.json) printJson(result);
    else say(result.changed ? "resumed" : NOT_PAUSED);
  });
}
