import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines } from "../../shell/output/print.js";
import { batchCountsText } from "../../wording/batch.js";
import { TARGET_HELP, targetOrLatest } from "../latest-run.js";

const MOST_TELLING_FIRST = ["running", "failed", "cancelled", "succeeded"] as const;

export function define(command: Command): void {
  command
    .description("Say why a run waits or how it ended, and how its request was reached.")
    .argument("[ID]", TARGET_HELP)
    .option("--json", "print JSON, with the reason's numbers");
  addExamples(command, "snug why 57", "snug why b7    # the next of its runs to start");
  command.action(async (word: string | undefined, options: { json?: boolean }) => {
    const client = connect(failIfHalted);
    const { kind, id } = await targetOrLatest(client, word);
    const heading = word === undefined ? `run ${id}, the latest:` : null;
    const subject = kind === "run" ? { id, heading } : await tellingRun(client, id);
    const why = await client.why(subject.id);
    if (options.json) return printJson(why);
    const lines = [subject.heading, why.text, why.sizing];
    printLines(lines.filter((line) => line !== null).map(safeText));
  });
}

/** The run that says most about why a batch is not done. */
async function tellingRun(client: Client, batch: number): Promise<{ id: number; heading: string }> {
  const known = await client.batch(batch);
  const heading = `batch ${known.id}: ${batchCountsText(known)}`;
  const told = (id: number): { id: number; heading: string } => ({
    id,
    heading: `${heading}; its run ${id}:`,
  });
  if (known.run?.state === "waiting") return told(known.run.id);
  for (const state of MOST_TELLING_FIRST) {
    const [run] = await client.runs({ batch, states: [state], above: 0, limit: 1 });
    if (run !== undefined) return told(run.id);
  }
  throw new InputError(`${heading}; pruning has removed its runs, so no more is known`);
}
