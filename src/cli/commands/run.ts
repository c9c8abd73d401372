import type { Command } from "commander";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { jobNameOf } from "../../config/job-name.js";
import { InputError } from "../../core/errors.js";
import { nearest } from "../../system/suggest.js";
import { connect } from "../../shell/connect.js";
import { NOT_FOUND, OUT_OF_MEMORY, RUN_FAILURE } from "../../shell/exit-status.js";
import { attach } from "../../shell/follow/attach.js";
import { Destination } from "../../shell/follow/destination.js";
import { CannotRewind, RunFollower } from "../../shell/follow/run-output.js";
import { unsaidOf } from "../../shell/output/notices.js";
import { isRemarkable, lostOutputNotice, summaryOf } from "../../shell/output/run-text.js";
import { addExamples } from "../program.js";
import { addRunOptions, type Plan } from "../../shell/submit/invocation.js";
import { mentionReceipt } from "../../shell/submit/receipt-notices.js";
import { foregroundInput } from "../../shell/submit/stdin.js";
import { singleSubmission } from "../../shell/submit/submission.js";

export function define(command: Command): void {
  command
    .usage("[options] (-- COMMAND [ARG...] | -c TEXT | JOB [ARG...])")
    .description("Run a command when it fits, show its output, and exit with its status.")
    .argument("[words...]");
  const planOf = addRunOptions(command, ["max_failures"]);
  addExamples(
    command,
    "snug run -- python train.py",
    "snug run --memory 8G --timeout 2h -c 'sort big.txt | uniq -c > counts'",
  );
  command.action(async (words: string[]) => {
    const plan = await planOf(words, jobNameOf);
    const { tty, detach, hold } = plan.settings;
    if (tty && (detach || hold)) {
      throw new InputError(
        `--tty shows output as it comes, so it cannot go with --${detach ? "detach" : "hold"}`,
      );
    }
    if (detach) {
      const { submitDetached } = await import("../../shell/submit/detached.js");
      await submitDetached(plan, false);
    } else {
      process.exitCode = await runAttached(connect(), plan);
    }
  });
}

export async function runAttached(client: Client, plan: Plan): Promise<number> {
  const destination = new Destination();
  const mode = destination.outputMode(plan.settings);
  const submission = await singleSubmission(client, plan, mode);
  Object.assign(submission, await foregroundInput(client, plan, destination));
  return attach(client, {
    async submit() {
      const receipt = await client.submit(submission);
      mentionReceipt(plan, receipt);
      const id = receipt.first_id;
      return { id: String(id), name: `run ${id}`, selection: { runs: [id] } };
    },
    async follow({ id }) {
      try {
        const run = await new RunFollower(client, destination, mode).follow(Number(id));
        return await conclude(run, plan, destination);
      } catch (error) {
        if (!(error instanceof CannotRewind)) throw error;
        return await refuseRetry(client, error, destination);
      }
    },
  });
}

async function conclude(run: RunView, plan: Plan, destination: Destination): Promise<number> {
  const status = run.exit_code ?? RUN_FAILURE;
  for (const notice of unsaidOf(run)) await destination.say(notice);
  if (isRemarkable(run) || !plan.settings.quiet) {
    await destination.say(summaryOf(run) + (status === NOT_FOUND ? jobHint(plan) : ""));
  }
  if (!run.attempts.at(-1)?.output_lost) return status;
  await destination.say(lostOutputNotice(run.id));
  return status || RUN_FAILURE;
}

/** A program that is not found may be a mistyped job. */
function jobHint({ command, runnableJobs }: Plan): string {
  const job = typeof command === "string" ? null : nearest(command[0] ?? "", runnableJobs);
  if (job === null) return "";
  return job === command[0]
    ? `; for the job ${job}, leave out --`
    : `; did you mean the job ${job}?`;
}

async function refuseRetry(
  client: Client,
  { run, message }: CannotRewind,
  destination: Destination,
): Promise<number> {
  await client.cancel({ runs: [run.id], grace_ms: 0 });
  const isMemory = run.attempts.some(({ outcome }) => outcome === "out_of_memory");
  await destination.say(
    `run ${run.id} ${isMemory ? "ran out of memory" : "was lost"}, and ${message}`,
  );
  return isMemory ? OUT_OF_MEMORY : RUN_FAILURE;
}
