/** What the commands that read other tools' history have in common. */
import { Option, type Command } from "commander";
import type { ReadOptions } from "../../history/record.js";
import type { Tally } from "../../history/tally.js";
import { say } from "../../shell/output/print.js";

export type ReadingFlags = Omit<ReadOptions, "times"> & { json?: boolean };

export function addReading(command: Command): Command {
  const decimal = new Option("--decimal <MARK>", "the decimal mark, if a file leaves it in doubt");
  return command
    .argument(
      "<FILE...>",
      "Nextflow reports or traces, sacct output, Snakemake benchmarks, or a folder; - for stdin",
    )
    .addOption(decimal.choices(["point", "comma"]))
    .option("--rule-from <PATTERN>", "where a benchmark's path has its rule: '{rule}/{sample}.tsv'")
    .option("--json", "print JSON");
}

export function readOptions({ decimal, ruleFrom }: ReadingFlags): Omit<ReadOptions, "times"> {
  return { decimal, ruleFrom };
}

export function sayTally(tally: Tally): void {
  if (tally.skipped.length > 0) say(tally.skippedText());
  tally.notes.forEach(say);
}
