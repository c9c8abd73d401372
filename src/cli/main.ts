import { refuseBinaryArguments } from "../shell/encoding.js";
import { reportFailure } from "../shell/failure.js";
import { restoreCaller } from "../system/caller.js";
import { outlastHangUp } from "../system/hang-up.js";
import { COMMANDS } from "./command-table.js";
import { createProgram } from "./program.js";

async function main(args: string[]): Promise<void> {
  const name = args[0] === "help" ? args[1] : args[0];
  const chosen = COMMANDS.find((entry) => entry.name === name);
  try {
    // sbatch decides for itself, since under --direct it passes any bytes on.
    if (name !== "sbatch") refuseBinaryArguments(args);
    const program = await createProgram(COMMANDS, chosen);
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    process.exitCode = reportFailure(error, chosen?.failureStatus);
  }
  // All output has been written by now, and an idle connection must not delay the end.
  process.exit();
}

restoreCaller();
outlastHangUp();
void main(process.argv.slice(2));
