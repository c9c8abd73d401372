/** Partitions, from `scontrol show partitions` as text or JSON. */
import { textAt } from "../../input/json-values.js";
import { nameOf, readOutput, refusal, type TextRecord } from "./output.js";

export interface SlurmPartition {
  name: string;
  /** UP, DOWN, DRAIN or INACTIVE. Null where the output does not say, as JSON of 23.02. */
  state: string | null;
  /** Its keys as in slurm.conf. Empty for JSON, which leaves some out and rounds others. */
  settings: TextRecord;
}

export function readPartitions(text: string): SlurmPartition[] {
  const output = readOutput(text, "partitions");
  switch (output.form) {
    case "text":
      return Array.from(output.records, (settings) => ({
        name: settings.get("PartitionName") ?? "",
        state: settings.get("State")?.toUpperCase() ?? null,
        settings,
      }));
    case "json":
      return output.records.map((record, index) => {
        const state = textAt(record, "partition", "state") || textAt(record, "state");
        const name = nameOf(record, "name", index);
        return { name, state: state.toUpperCase() || null, settings: new Map() };
      });
    case "other":
      throw refusal("partitions", "holds no partitions");
  }
}

/** No new job starts in a closed partition, whatever its nodes have free. */
export function isClosed({ state }: SlurmPartition): boolean {
  return state !== null && state !== "UP";
}
