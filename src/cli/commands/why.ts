import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines } from "../../shell/output/print.js";
import { tallyText } from "../../shell/output/run-text.js";
import { parseTarget } from "../../shell/selection.js";

const MOST_TELLING_FIRST = ["waiting", "running", "failed", "cancelled", "succeeded"] as const;

export function define(command: Command): void {
  command
    .description("Say why a run waits or how it ended, and how its request was reached.")
    .argument("<ID>")
    .option("--json", "print JSON, with the reason's numbers");
  addExamples(command, "snug why 57", "snug why b7    # its first run that waits");
  command.action(async (word: string, options: { json?: boolean }) => {
    const { kind, id } = parseTarget(word);
    const client = connect(failIfHalted);
    const subject = kind === "run" ? { id, heading: null } : await tellingRun(client, id);
    const why = await client.why(subject.id);
    if (options.json) return printJson(why);
    const lines = [subject.heading, why.text, why.sizing];
    printLines(lines.filter((line) => line !== null).map(safeText));
  });
}

/** The run that says most about why a batch is not done. */
async function tellingRun(client: Client, batch: number): Promise<{ id: number; heading: string }> {
  const known = await client.batch(batch);
  const heading = `batch ${known.id}: ${tallyText(known.counts)}`;
  for (const state of MOST_TELLING_FIRST) {
    const [run] = await client.runs({ batch, states: [state], above: 0, limit: 1 });
    if (run !== undefined) return { id: run.id, heading: `${heading}; its run ${run.id}:` };
  }
  throw new InputError(`${heading}; pruning has removed its runs, so no more is known`);
}
