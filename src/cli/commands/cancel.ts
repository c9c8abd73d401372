import type { Command } from "commander";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { connect } from "../../shell/connect.js";
import { addExamples, parseFlag } from "../../shell/flags.js";
import { addSelection, parseSteering, type Filters } from "../../shell/selection.js";
import { reportChange } from "../text/changed.js";

interface Options extends Filters {
  all?: boolean;
  grace?: string;
  json?: boolean;
}

export function define(command: Command): void {
  addSelection(command)
    .description("Stop runs or batches: SIGTERM to each whole process tree, then SIGKILL.")
    .option("--all", "every run that has not ended")
    .option("--grace <DURATION>", "time from SIGTERM to SIGKILL, in place of each run's own")
    .option("--json", "print JSON");
  addExamples(
    command,
    "snug cancel 57 60-69 b7",
    "snug cancel --job align --state waiting",
    "snug cancel --all --grace 0",
  );
  command.action(async (ids: string[], { grace, json, ...chosen }: Options) => {
    const selection = parseSteering(ids, chosen);
    const graceMs =
      grace === undefined ? undefined : parseFlag("--grace", RUN_SETTINGS.grace.kind, grace);
    reportChange(await connect().cancel({ ...selection, grace_ms: graceMs }), "cancelled", json);
  });
}
