import type { Command } from "commander";
import { valuesOf } from "../../config/setting.js";
import { connect } from "../../shell/connect.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { addSelection, parseSteering, type Filters } from "../../shell/selection.js";
import { RESIZING, type Resizing } from "../resizing.js";
import { reportChange } from "../text/changed.js";

export function define(command: Command): void {
  addSelection(command).description(
    "Queue failed or cancelled runs again, under their ids. Their dependants go on.",
  );
  const flags = addFlags<Resizing>(command, RESIZING);
  command.option("--json", "print JSON");
  addExamples(
    command,
    "snug retry 57 --memory 16G",
    "snug retry b7    # those that did not succeed",
    "snug retry --job align --state failed",
  );
  command.action(async (ids: string[], { json, job, state }: Filters & { json?: boolean }) => {
    const { cpus, memory, timeout } = valuesOf(flags.read());
    const options = { cpus, memory, timeout_ms: timeout };
    const result = await connect().retry({ ...parseSteering(ids, { job, state }), options });
    reportChange(result, "retried", json);
    if (result.skipped.length > 0) process.exitCode = 1;
  });
}
