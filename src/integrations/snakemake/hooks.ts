/** The three commands of a Snakemake profile. */
import { resolve } from "node:path";
import type { RunState } from "../../api/views.js";
import { ApiError, ServerUnavailable } from "../../client/errors.js";
import { blaming } from "../../config/blame.js";
import { IGNORE_INCOMPLETE, jobScriptArgv } from "../../core/tool-commands.js";
import { MIB, MINUTE_MS } from "../../core/units.js";
import { readBounded } from "../../input/bytes.js";
import { connect } from "../../shell/connect.js";
import { print, say } from "../../shell/output/print.js";
import { isRemarkable, summaryOf } from "../../shell/output/run-text.js";
import { currentProject } from "../../shell/project.js";
import { parseIds, parseTarget } from "../../shell/selection.js";
import { addToolFlags, hookCommand, toolInvocation, toolSubmission } from "../tool-run.js";
import { parseJobScript, ruleJobName } from "./job-script.js";

const JOB_SCRIPT_MAX_BYTES = 64 * MIB;

type Status = "running" | "success" | "failed";

const STATUSES: Record<RunState, Status> = {
  waiting: "running",
  running: "running",
  succeeded: "success",
  failed: "failed",
  cancelled: "failed",
};

export async function submit(args: string[]): Promise<number> {
  const command = hookCommand("snug-submit").argument("<JOBSCRIPT>");
  const flags = addToolFlags(command);
  const [path = ""] = command.parse(args, { from: "user" }).args;
  const text = (await readBounded(path, JOB_SCRIPT_MAX_BYTES)).toString();
  const job = blaming(path, () => parseJobScript(text));
  const invocation = await toolInvocation({
    name: ruleJobName(job, currentProject().folder),
    command: jobScriptArgv(resolve(path)),
    flags: flags.read(),
    asked: {
      cpus: `auto..${job.threads}`,
      gpus: job.gpus ?? undefined,
      partition: job.partition ?? undefined,
      account: job.account ?? undefined,
      rerun: text.includes(IGNORE_INCOMPLETE) ? undefined : false,
      timeout: job.runtimeMinutes === null ? undefined : job.runtimeMinutes * MINUTE_MS,
    },
    guess: job.memoryMb === null ? undefined : { mib: job.memoryMb, floor: false },
  });
  const client = connect();
  const submission = await toolSubmission(client, invocation, {
    inputs: job.inputs,
    isAwaited: true,
  });
  print(`${(await client.submit(submission)).first_id}\n`);
  return 0;
}

export async function status([id = ""]: string[]): Promise<number> {
  print(`${await statusOf(parseTarget(id).id)}\n`);
  return 0;
}

export async function cancel(ids: string[]): Promise<number> {
  const client = connect();
  // One run that has been pruned must not save the others.
  const cancelling = parseIds(ids).runs.map((id) =>
    client.cancel({ runs: [id] }).catch((error: unknown) => {
      if (!isUnknownRun(error)) throw error;
    }),
  );
  await Promise.all(cancelling);
  return 0;
}

/** A status command that fails ends the whole workflow, though the run outlives an outage. */
async function statusOf(id: number): Promise<Status> {
  try {
    const run = await connect().run(id);
    // Snakemake asks no more once a run has ended.
    if (run.ended_at !== null && isRemarkable(run)) say(`${summaryOf(run)}; see snug logs ${id}`);
    return STATUSES[run.state];
  } catch (error) {
    const isPassing =
      error instanceof ServerUnavailable ||
      (error instanceof ApiError && ["internal", "not_leader"].includes(error.code));
    if (!isPassing && !isUnknownRun(error)) throw error;
    say((error as Error).message);
    return isPassing ? "running" : "failed";
  }
}

function isUnknownRun(error: unknown): boolean {
  return error instanceof ApiError && error.code === "not_found";
}
