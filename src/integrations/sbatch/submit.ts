/** `snug sbatch`, and the shim of that name. */
import { resolve } from "node:path";
import type { Receipt, Submission } from "../../api/submission.js";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { blaming } from "../../config/blame.js";
import { checkJobName } from "../../config/job-name.js";
import type { RunSettings } from "../../config/run-settings.js";
import type { Layer } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import type { Amounts } from "../../core/sizing/facts.js";
import { batchJobArgv, scriptArgv, type JobLabel } from "../../core/tool-commands.js";
import { STDIN } from "../../input/bytes.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { currentFolder, refuseBinaryArguments } from "../../shell/encoding.js";
import { unsaidOf } from "../../shell/output/notices.js";
import { print, say } from "../../shell/output/print.js";
import { blockedNotice, isRemarkable, summaryOf } from "../../shell/output/run-text.js";
import { warnOfLogout } from "../../shell/submit/detached.js";
import { fileFinderFor } from "../../shell/submit/submission.js";
import { asksForDirect } from "../direct/arguments.js";
import {
  addToolFlags,
  hookCommand,
  sayBesideAnswer,
  toolInvocation,
  toolSubmission,
} from "../tool-run.js";
import { givenByVariables, readArguments } from "./arguments.js";
import { awaitingOf, type Awaiting } from "./dependencies.js";
import { requireFeatures } from "./features.js";
import { detailsOf, launcherVariables } from "./job-command.js";
import { batchJobName } from "./job-name.js";
import { launcherOf } from "./launcher.js";
import { nextflowTaskOf } from "./nextflow.js";
import { Options, requestOf, type BatchRequest } from "./request.js";
import { readScript, wrappedScript, type Script } from "./script.js";
import { applySlurmOptions } from "./slurm-options.js";
import { SBATCH_HELP } from "./usage.js";
import { clusterVersionLine, VERSION_LINE } from "./version.js";
import { isWorkerScript } from "./worker-script.js";

interface Launch {
  launcher: string;
  args: string[];
  awaiting: Awaiting;
  foundBytes: Amounts | undefined;
}

/** Behind a shim the tool makes its own retries, so snug starts nothing again unless asked to. */
export async function sbatch(args: string[], { isShim }: { isShim: boolean }): Promise<number> {
  if (asksForDirect(args)) return (await import("../direct/submit.js")).sbatchDirect(args, isShim);
  refuseBinaryArguments(args);
  const command = hookCommand("sbatch").option("--job <NAME>");
  const flags = addToolFlags(command);
  const { given, own, operands } = readArguments(args, "", command.options);
  const typed = new Options(given);
  const { job } = command.parse(own, { from: "user" }).opts<{ job?: string }>();
  if (await answersAboutItself(typed, flags.read())) return 0;
  if (job !== undefined) blaming("--job", () => checkJobName(job));
  const wrapped = typed.last("wrap")?.value;
  const script = await scriptOf(wrapped, operands[0]);
  const options = new Options([...script.directives, ...givenByVariables(process.env), ...given]);
  const request = requestOf(options, process.env);
  const task = nextflowTaskOf(script.text);

  const notify = (notice: string): void => sayBesideAnswer(notice, isShim);
  const client = connect(({ message }) => notify(`${message}; waiting`));
  const name = request.jobName ?? job ?? script.name;
  const awaiting = await awaitingOf(client, request, { isShim, name });
  const invocation = await toolInvocation({
    name: job ?? batchJobName(script, options),
    command: script.interpreter,
    flags: flags.read(),
    asked: settingsOf(request, isShim),
    guess: request.memoryMib === undefined ? undefined : { mib: request.memoryMib, floor: true },
  });
  const { isOnSlurm, notices, shape } = await applySlurmOptions(
    invocation,
    request,
    options,
    script,
  );
  if (!isOnSlurm) await requireFeatures(client, invocation, options);
  const waits = options.last("wait") !== undefined;
  const isAwaited = waits || task !== null;
  const base = await toolSubmission(client, invocation, { inputs: task?.inputs ?? [], isAwaited });
  if (base.options?.slurm) base.options.slurm.shape = shape;
  const label: JobLabel = {
    origin: task === null ? "sbatch" : "nextflow",
    name,
    partition: request.partition,
    task: null,
    ...detailsOf(request),
    isWorker: isWorkerScript(options, script.text) || undefined,
  };
  const scriptArgs = operands.slice(1);
  // Nextflow has named a task's inputs, and the rest of its script is Nextflow's own.
  const finder = task === null ? fileFinderFor(invocation, base) : null;
  const launch = {
    launcher: launcherOf(script, request, options, isOnSlurm),
    args: scriptArgs,
    awaiting,
    foundBytes: finder?.bytesOf({
      argv: scriptArgv(script.text, scriptArgs),
      stdin: request.files.input,
    }),
  };
  const submission = batchSubmission(base, request, label, launch);
  const isTest = options.last("test-only") !== undefined;
  if (isTest || isOnSlurm) {
    const commands = submission.commands.slice(0, 1);
    await client.call("POST /v1/runs/check", { ...submission, commands });
  }
  const receipt = isTest ? null : await client.submit(submission);

  const allNotices = [script, request, awaiting].flatMap((part) => part.notices);
  for (const notice of [...allNotices, ...invocation.overruled, ...notices]) notify(notice);
  if (receipt === null) {
    say("the job would be accepted; nothing was submitted");
    return 0;
  }
  if (!isShim) warnOfLogout();
  printId(receipt.first_id, options);
  return waits ? worstStatus(client, receipt) : 0;
}

/** Prints the help or the version if either was asked for, and says whether it did. */
async function answersAboutItself(typed: Options, flags: Layer<RunSettings>): Promise<boolean> {
  if (typed.last("help", "usage")) print(SBATCH_HELP);
  else if (typed.last("version")) print(await versionLine(flags));
  else return false;
  return true;
}

async function versionLine(flags: Layer<RunSettings>): Promise<string> {
  const { settings } = await toolInvocation({ name: "sbatch", command: ["sh"], flags, asked: {} });
  return settings.executor === "slurm" ? clusterVersionLine() : VERSION_LINE;
}

function printId(id: number, options: Options): void {
  if (options.last("parsable")) print(`${id}\n`);
  else if (!options.last("quiet")) print(`Submitted batch job ${id}\n`);
}

async function scriptOf(wrapped: string | undefined, path: string | undefined): Promise<Script> {
  if (wrapped === undefined) return readScript(path ?? STDIN);
  if (path !== undefined) throw new InputError("give either --wrap or a script, not both");
  return wrappedScript(wrapped);
}

function settingsOf(request: BatchRequest, isShim: boolean): Partial<RunSettings> {
  return {
    cpus: request.cpus?.toString(),
    gpus: request.gpus,
    timeout: request.timeoutMs,
    priority: request.priority,
    rerun: request.requeue ?? (isShim ? false : undefined),
    max_running: request.dependencies.singleton ? 1 : request.array?.maxRunning,
    // These only say that other jobs may yet make its folder. `Awaiting` takes their place.
    after: request.dependencies.conditions.map(({ id }) => String(parseInt(id))),
    cwd: resolve(currentFolder(), request.folder ?? ""),
  };
}

function batchSubmission(
  base: Submission,
  { array, exports, isHeld, cancelIfStuck, warning }: BatchRequest,
  label: JobLabel,
  { launcher, args, awaiting, foundBytes }: Launch,
): Submission {
  const variables = launcherVariables(launcher);
  const tasks = array?.indexes.map((index, position) => ({ index, position })) ?? [null];
  return {
    ...base,
    ...awaiting.shared,
    commands: tasks.map((task) => ({
      ...base.commands[0],
      argv: batchJobArgv(Object.keys(variables), { ...label, task }, args),
      found_bytes: foundBytes,
      after: task ? awaiting.byIndex.get(task.index) : undefined,
    })),
    env: exports.all ? base.env : undefined,
    extra_env: { ...base.extra_env, ...exports.named, ...variables },
    batch: array && {},
    cancel_if_stuck: cancelIfStuck || undefined,
    held: isHeld || undefined,
    // On a cluster it is Slurm that warns.
    warning:
      warning && base.options?.executor !== "slurm"
        ? { signal: warning.signal, to: warning.to, before_ms: warning.beforeMs }
        : undefined,
  };
}

/** `sbatch --wait`: the highest exit status of the job's tasks, once all have ended. */
async function worstStatus(client: Client, receipt: Receipt): Promise<number> {
  const { first_id: id, batch_id: batch } = receipt;
  const selection = batch === null ? { runs: [id] } : { batches: [batch] };
  const statuses = new Map<number, number>();
  const request = { ...selection, from_run: enclosingRun(), retries: true };
  for await (const event of client.watch(request)) {
    if (event.event === "blocked") throw new Error(blockedNotice(event));
    if (event.event !== "ended") continue;
    // A task that is retried meanwhile counts by its last end.
    statuses.set(event.run.id, event.run.state === "succeeded" ? 0 : failureStatus(event.run));
    unsaidOf(event.run).forEach(say);
    if (!isRemarkable(event.run)) continue;
    // The script's own output goes to its files, so the log holds only why it could not begin.
    const hasLog = (event.run.attempts.at(-1)?.stderr_bytes ?? 0) > 0;
    say(`${summaryOf(event.run)}${hasLog ? `; see snug logs ${event.run.id}` : ""}`);
  }
  return [...statuses.values()].reduce((worst, status) => Math.max(worst, status), 0);
}

/** sbatch passes on only a status that the script exited with. */
function failureStatus({ exit_code: status, attempts }: RunView): number {
  const last = attempts.at(-1);
  if (last?.signal || last?.outcome === "timed_out") return 1;
  return status || 1;
}
