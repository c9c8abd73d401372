import type { Command } from "commander";
import { jobNameOf } from "../../config/job-name.js";
import { InputError } from "../../core/errors.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { runAttached } from "../../shell/run-attached.js";
import { addRunOptions } from "../../shell/submit/invocation.js";

export function define(command: Command): void {
  command
    .usage("[options] (-- COMMAND [ARG...] | -c TEXT | JOB [ARG...])")
    .description("Run a command when it fits, show its output, and exit with its status.")
    .argument("[words...]");
  const invocationOf = addRunOptions(command, ["max_failures"]);
  addExamples(
    command,
    "snug run -- python train.py",
    "snug run --memory 8G --timeout 2h -c 'sort big.txt | uniq -c > counts'",
  );
  command.action(async (words: string[]) => {
    const invocation = await invocationOf(words, jobNameOf);
    const { tty, detach, hold } = invocation.settings;
    if (tty && (detach || hold)) {
      throw new InputError(
        `--tty shows output as it comes, so it cannot go with --${detach ? "detach" : "hold"}`,
      );
    }
    if (detach) {
      const { submitDetached } = await import("../../shell/submit/detached.js");
      await submitDetached(invocation, false);
    } else {
      process.exitCode = await runAttached(connect(), invocation);
    }
  });
}
