/** One run in the foreground: its input, its output and its exit status are the caller's. */
import type { RunView } from "../api/views.js";
import type { Client } from "../client/client.js";
import { jobNameOf } from "../config/job-name.js";
import { KeptInputs } from "../config/kept-inputs.js";
import { nearest } from "../system/suggest.js";
import { lostOutputNotice } from "../wording/run.js";
import { NOT_FOUND, OUT_OF_MEMORY, RUN_FAILURE } from "./exit-status.js";
import { attach, type Attachment, type Work } from "./follow/attach.js";
import { Destination } from "./follow/destination.js";
import { CannotRewind, RunOutput } from "./follow/run-output.js";
import { unsaidOf } from "./output/notices.js";
import { isRemarkable, summaryOf } from "./output/run-text.js";
import type { Invocation } from "./submit/invocation.js";
import { mentionReceipt } from "./submit/receipt-notices.js";
import { foregroundInput } from "./submit/stdin.js";
import { singleSubmission, withFoundFiles } from "./submit/submission.js";

export interface Attending {
  destination?: Destination;
  onSubmitted?: (id: number) => void;
}

export async function runAttached(
  client: Client,
  invocation: Invocation,
  { destination = new Destination(invocation.caller), onSubmitted }: Attending = {},
): Promise<number> {
  const mode = destination.outputMode(invocation.settings);
  const submission = await singleSubmission(client, invocation, mode);
  Object.assign(submission, await foregroundInput(client, invocation, destination));
  // `< file` is known to be the run's input only now.
  new KeptInputs().check({ ...submission.commands[0], stdin: submission.stdin }, invocation.cwd);
  const attachment: Attachment<Work> = {
    terminal: destination.rawTerminal,
    async submit() {
      const receipt = await client.submit(withFoundFiles(invocation, submission));
      mentionReceipt(invocation, receipt);
      const id = receipt.first_id;
      onSubmitted?.(id);
      return { id: String(id), name: `run ${id}`, selection: { runs: [id] } };
    },
    async follow({ id }) {
      try {
        const run = await new RunOutput(client, destination, mode).follow(Number(id));
        return await conclude(run, invocation, destination);
      } catch (error) {
        if (!(error instanceof CannotRewind)) throw error;
        return await refuseRetry(client, error, destination);
      }
    },
  };
  return attach(client, attachment, invocation.caller);
}

async function conclude(
  run: RunView,
  invocation: Invocation,
  destination: Destination,
): Promise<number> {
  const status = run.exit_code ?? RUN_FAILURE;
  const notices = unsaidOf(run, (all) => invocation.caller.unsaid(all));
  for (const notice of notices) await destination.say(notice);
  if (isRemarkable(run) || !invocation.settings.quiet) {
    const hint = status === NOT_FOUND ? jobHint(invocation) : launcherHint(run, invocation);
    await destination.say(summaryOf(run) + hint);
  }
  if (!run.attempts.at(-1)?.output_lost) return status;
  await destination.say(lostOutputNotice(run.id));
  return status || RUN_FAILURE;
}

/** A program that is not found may be a mistyped job. */
function jobHint({ command, runnableJobs }: Invocation): string {
  const job = typeof command === "string" ? null : nearest(command[0] ?? "", runnableJobs);
  if (job === null) return "";
  return job === command[0]
    ? `; for the job ${job}, leave out --`
    : `; did you mean the job ${job}?`;
}

/** Under `snug run`, all that CMake compiles is one job. Only that job's first runs say so. */
function launcherHint(
  { command, job, request_source: source }: RunView,
  { settings }: Invocation,
): string {
  const isCMakes = /(^|\/)CMakeFiles\/[^/]+\.dir\//.test(command[command.indexOf("-o") + 1] ?? "");
  if (!isCMakes || source !== "default" || settings.quiet || job !== jobNameOf(command)) return "";
  return "; with snug-sh as CMake's launcher, each file learns for itself and starts sooner";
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
