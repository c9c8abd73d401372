import type { Command } from "commander";
import { LIMITS } from "../../api/limits.js";
import type { Client, RunFilter } from "../../client/client.js";
import { wholeNumber } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { SERVER_PAUSED } from "../../core/pause-text.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples, flagParser } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { addFilters, parseTarget, type Filters } from "../../shell/selection.js";
import { glanceAtRuns } from "../glance-at-runs.js";
import { runTableLines } from "../text/run-table.js";

interface Options extends Filters {
  limit?: number;
  json?: boolean;
}

export function define(command: Command): void {
  addFilters(command)
    .description(
      "List what runs, what waits and what has just ended. A batch's waiting runs are one row, " +
        "unless the batch is named. --limit and --json give each run its own.",
    )
    .argument("[BATCH]")
    .option(
      "--limit <N>",
      `the newest N runs (with --json, ${LIMITS.listedRuns})`,
      flagParser("--limit", wholeNumber(1, LIMITS.listedRuns)),
    )
    .option("--json", "print JSON");
  addExamples(command, "snug ls --state waiting,running", "snug ls b7 --state failed");
  command.action(async (word: string | undefined, options: Options) => {
    const { job, state: states, limit } = options;
    const filter = { batch: batchOf(word), job, states, limit };
    const client = connect(failIfHalted);
    if (!options.json) return printTable(client, filter);
    const runs = await client.runs(filter);
    printJson(runs);
    if (runs.length === LIMITS.listedRuns) say(`these are the newest ${runs.length} runs`);
  });
}

function batchOf(word: string | undefined): number | undefined {
  const target = word === undefined ? undefined : parseTarget(word);
  if (target?.kind !== "run") return target?.id;
  throw new InputError(`ls takes a batch such as b7; for one run, use snug show ${target.id}`);
}

async function printTable(client: Client, filter: RunFilter): Promise<void> {
  const { rows, isPartial } =
    filter.limit === undefined
      ? await glanceAtRuns(client, filter)
      : { rows: (await client.runs(filter)).map((run) => ({ run })), isPartial: false };
  if (rows.length === 0) {
    const isFiltered = (filter.batch ?? filter.job ?? filter.states) !== undefined;
    return say(isFiltered ? "no runs match" : "no runs yet; start one with snug run -- COMMAND");
  }
  printLines(runTableLines(rows));
  const { running, waiting, paused } = await client.status();
  const inAll = `in all, ${running} running and ${waiting} waiting`;
  if (isPartial) say(`older runs are left out, so use --state or --limit; ${inAll}`);
  if (paused) say(SERVER_PAUSED);
}
