import type { Command } from "commander";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { parseSelection } from "../../shell/selection.js";
import { reportChange } from "../text/changed.js";

export function define(command: Command): void {
  command
    .usage("[options] (ID... | --all)")
    .description("Let runs or batches start that were submitted with sbatch --hold.")
    .argument("[ids...]")
    .option("--all", "every run that is held")
    .option("--json", "print JSON");
  addExamples(command, "snug release 57 b7");
  command.action(async (ids: string[], { all, json }: { all?: boolean; json?: boolean }) => {
    const changed = await connect().call("POST /v1/release", parseSelection(ids, all));
    reportChange(changed, "released", json);
  });
}
