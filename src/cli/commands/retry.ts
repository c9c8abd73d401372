import type { Command } from "commander";
import { timeLimit } from "../../config/run-kinds.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { valuesOf } from "../../config/setting.js";
import { connect } from "../../shell/connect.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { parseIds } from "../../shell/selection.js";
import { reportChange } from "../text/changed.js";

/** What a retry may change. With no flag a run keeps its own value, so none is built in. */
const CHANGES = {
  cpus: { ...RUN_SETTINGS.cpus, builtIn: undefined },
  memory: { ...RUN_SETTINGS.memory, builtIn: undefined },
  timeout: { kind: timeLimit, argument: "DURATION", help: "stop an attempt after 90s, 2h, ..." },
};

export function define(command: Command): void {
  command
    .description("Queue failed or cancelled runs again, under their ids. Their dependants go on.")
    .argument("<ID...>");
  const flags = addFlags<{ cpus: string; memory: string; timeout: number }>(command, CHANGES);
  command.option("--json", "print JSON");
  addExamples(
    command,
    "snug retry 57 --memory 16G",
    "snug retry b7    # those that did not succeed",
  );
  command.action(async (ids: string[], { json }: { json?: boolean }) => {
    const { cpus, memory, timeout } = valuesOf(flags.read());
    const options = { cpus, memory, timeout_ms: timeout };
    const result = await connect().retry({ ...parseIds(ids), options });
    reportChange(result, "retried", json);
    if (result.skipped.length > 0) process.exitCode = 1;
  });
}
