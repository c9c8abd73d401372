import type { Command } from "commander";
import { LIMITS } from "../../api/limits.js";
import type { Client, RunFilter } from "../../client/client.js";
import { choice, listOf, wholeNumber } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { RUN_STATES } from "../../core/states.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples, parseFlag } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { parseTarget } from "../../shell/selection.js";
import { runTableLines } from "../text/run-table.js";

/** A table is for a glance. A script gets all that one listing holds. */
const TABLE_RUNS = 40;

interface Options {
  state?: string;
  job?: string;
  limit?: string;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description("List runs, or those of one batch, oldest first.")
    .argument("[BATCH]")
    .option("--state <STATE>", `${RUN_STATES.join(", ")}, or several with commas`, joinStates)
    .option("--job <NAME>", "only this job's")
    .option("--limit <N>", `the newest N (${TABLE_RUNS}; with --json, ${LIMITS.listedRuns})`)
    .option("--json", "print JSON");
  addExamples(command, "snug ls --state waiting,running", "snug ls b7 --state failed");
  command.action(async (batch: string | undefined, options: Options) => {
    const filter = filterOf(batch, options);
    const client = connect(failIfHalted);
    if (!options.json) return printTable(client, filter, options.limit === undefined);
    const runs = await client.runs(filter);
    printJson(runs);
    if (runs.length === LIMITS.listedRuns) say(`these are the newest ${runs.length} runs`);
  });
}

function joinStates(state: string, earlier: string | undefined): string {
  return earlier === undefined ? state : `${earlier},${state}`;
}

function filterOf(word: string | undefined, options: Options): RunFilter {
  const batch = word === undefined ? undefined : parseTarget(word);
  if (batch?.kind === "run") {
    throw new InputError(`ls takes a batch such as b7; for one run, use snug show ${batch.id}`);
  }
  const { state, job, limit = String(options.json ? LIMITS.listedRuns : TABLE_RUNS) } = options;
  const states = listOf(choice(...RUN_STATES), 100, /[\s,]+/);
  return {
    batch: batch?.id,
    job,
    states: state === undefined ? undefined : [...new Set(parseFlag("--state", states, state))],
    limit: parseFlag("--limit", wholeNumber(1, LIMITS.listedRuns), limit),
  };
}

async function printTable(client: Client, filter: RunFilter, isGlance: boolean): Promise<void> {
  const runs = await client.runs(isGlance ? { ...filter, limit: TABLE_RUNS + 1 } : filter);
  const isFiltered = [filter.batch, filter.job, filter.states].some((part) => part !== undefined);
  if (runs.length === 0) {
    return say(isFiltered ? "no runs match" : "no runs yet; start one with snug run -- COMMAND");
  }
  if (!isGlance || runs.length <= TABLE_RUNS) return printLines(runTableLines(runs));
  const newest = runs.slice(1);
  // Behind a long queue the newest runs all wait, and those that run are the ones to see.
  const active = filter.states ? [] : await client.runs({ ...filter, states: ["running"] });
  const older = active.filter(({ id }) => id < (newest[0]?.id ?? 0));
  printLines(runTableLines([...older, ...newest]));
  const { running, waiting } = await client.status();
  say(
    `older runs are left out, so use --state or --limit; ` +
      `in all, ${running} running and ${waiting} waiting`,
  );
}
