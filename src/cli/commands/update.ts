import type { Command } from "commander";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { valuesOf } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { connect } from "../../shell/connect.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { parseJobs } from "../../shell/map/batch.js";
import { addSelection, parseSteering, type Filters } from "../../shell/selection.js";
import { RESIZING, type Resizing } from "../resizing.js";
import { reportChange } from "../text/changed.js";

const CHANGES = { priority: { ...RUN_SETTINGS.priority, builtIn: undefined }, ...RESIZING };

interface Options extends Filters {
  jobs?: string;
  json?: boolean;
}

export function define(command: Command): void {
  addSelection(command).description(
    "Change runs that are waiting. They keep their ids, and their age in the queue.",
  );
  const flags = addFlags<Resizing & { priority: number }>(command, CHANGES);
  command
    .option("-j, --jobs <N>", "N of a batch at once, as for snug map")
    .option("--json", "print JSON");
  addExamples(
    command,
    "snug update 57 --priority 10",
    "snug update 60-69 --memory 16G --timeout 4h",
    "snug update b7 -j 8",
  );
  command.action(async (ids: string[], { jobs, json, job, state }: Options) => {
    const chosen = parseSteering(ids, { job, state });
    const given = valuesOf(flags.read());
    if (jobs === undefined && Object.keys(given).length === 0) {
      throw new InputError("say what to change: --priority, --memory, --cpus, --timeout or -j");
    }
    const { timeout: timeout_ms, ...rest } = given;
    const at_once = jobs === undefined ? undefined : (parseJobs(jobs) ?? 0);
    const request = { ...chosen, options: { ...rest, timeout_ms }, at_once };
    const result = await connect().call("POST /v1/update", request);
    reportChange(result, "updated", json);
    if (result.skipped.length > 0) process.exitCode = 1;
  });
}
