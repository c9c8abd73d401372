/** `snug capacity` and `snug shard` under the command lines of eb-stack, which prints only JSON. */
import type { Command } from "commander";
import { addExamples } from "../../shell/flags.js";
import * as capacity from "./capacity.js";
import * as shard from "./shard.js";

export function define(command: Command): void {
  command.description("Take the command lines of eb-stack stack, and print JSON as it does.");
  addExamples(command, "snug stack capacity --snapshot s.json --partition main --memory-mib 4096");
  for (const [name, original] of Object.entries({ capacity, shard })) {
    const twin = command.command(name).summary(`snug ${name} --json`);
    original.define(twin);
    twin.description(`${twin.description()} The output is always JSON.`);
    twin.setOptionValue("json", true);
  }
}
