import { dirname, join } from "node:path";
import type { Command } from "commander";
import type { ReceiptView } from "../../api/plans.js";
import type { AttemptView, BatchView, RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { PausedRuns, pausesText } from "../../core/pause-text.js";
import { Reruns } from "../../core/reruns.js";
import { safeText } from "../../core/safe-text.js";
import { askedMemoryText } from "../../core/sizing/guess.js";
import { typedCommand } from "../../core/tool-commands.js";
import { count, formatDuration, formatMib } from "../../core/units.js";
import { RECEIPTS_FOLDER } from "../../plans/format/folder.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printJsonArray, printLines, say } from "../../shell/output/print.js";
import * as words from "../../shell/output/run-text.js";
import { factLines, tableLines, type Cell, type Column } from "../../shell/output/table.js";
import { parseTarget } from "../../shell/selection.js";
import { bytesCell, labelsText, runTableLines, stateText } from "../text/run-table.js";
import { timeText } from "../text/time.js";

interface Options {
  env?: boolean;
  json?: boolean;
}

const ATTEMPT_COLUMNS: Column[] = [
  { title: "ATTEMPT" },
  { title: "OUTCOME" },
  { title: "TIME", align: "right" },
  { title: "PEAK", align: "right" },
  { title: "GRANT", align: "right" },
  { title: "CPUS" },
  { title: "WORKER", shrinks: true },
  { title: "MEASURED" },
];

export function define(command: Command): void {
  command
    .description("Show a run and each of its attempts, or the runs of a batch.")
    .argument("<ID>")
    .option("--env", "include the run's environment, which may hold secrets")
    .option("--json", "print JSON; for a batch, an array of runs");
  addExamples(command, "snug show 57", "snug show 57 --json | jq .attempts[-1].peak_memory_bytes");
  command.action(async (word: string, options: Options) => {
    const { kind, id } = parseTarget(word);
    await (kind === "run" ? showRun : showBatch)(connect(failIfHalted), id, options);
  });
}

async function showRun(client: Client, id: number, options: Options): Promise<void> {
  const run = await client.run(id, { env: options.env });
  const receipt = await receiptOf(client, run);
  if (options.json) return printJson(receipt === null ? run : { ...run, receipt });
  const isHeldUp = run.state === "waiting" || run.attempts.at(-1)?.pauses?.is_paused;
  const reason = isHeldUp ? (await client.why(id)).text : null;
  printLines(runFacts(run, reason));
  if (run.attempts.length > 0) {
    printLines(["", ...tableLines(ATTEMPT_COLUMNS, run.attempts.map(attemptRow))]);
    printLines(run.attempts.flatMap((attempt) => attemptNotes(run, attempt)).map(safeText));
  }
  if (receipt !== null) printLines([safeText(`receipt: ${receiptText(receipt)}`)]);
  if (run.env !== undefined) {
    const variables = Object.entries(run.env).map(([name, value]) => safeText(`${name}=${value}`));
    printLines(["", ...variables.sort()]);
  }
}

async function showBatch(client: Client, batch: number, options: Options): Promise<void> {
  if (options.env) throw new InputError("--env shows one run's environment; give a run id");
  const known = await client.batch(batch);
  const pages = client.pagesOfRuns({ batch });
  if (options.json) await printJsonArray(pages);
  else await printRuns(known, pages);
  const notice = words.prunedNotice(known);
  if (notice === null) return;
  say(notice);
  // A script must not take the runs that are left for a batch that succeeded.
  if (options.json && known.pruned.failed + known.pruned.cancelled > 0) process.exitCode = 1;
}

async function printRuns(
  { id, pruned }: BatchView,
  pages: AsyncIterable<RunView[]>,
): Promise<void> {
  const runs: RunView[] = [];
  for await (const page of pages) runs.push(...page);
  const counts = { ...pruned, running: 0, waiting: 0 };
  const reruns = new Reruns();
  const paused = new PausedRuns();
  for (const run of runs) {
    counts[run.state] += 1;
    reruns.add(run);
    paused.add(run);
  }
  if (runs.length > 0) printLines([...runTableLines(runs), ""]);
  printLines([`batch ${id}: ${words.tallyText(counts)}${reruns.clause()}${paused.clause()}`]);
}

function runFacts(run: RunView, reason: string | null): string[] {
  return factLines([
    ["run", run.batch === null ? run.id : `${run.id}, of batch ${run.batch}`],
    ["state", { text: reason ?? stateText(run), style: words.STATE_STYLES[run.state] }],
    ["message", run.message],
    ["job", run.job],
    ["project", run.project || null],
    ["command", typedCommand(run.command)],
    ["folder", run.cwd],
    ["stdout", run.stdout_file],
    ["stderr", run.stderr_file],
    ["creates", run.creates.join(", ") || null],
    ["request", requestText(run)],
    ["labels", labelsText(run.labels) === "pool=default" ? null : labelsText(run.labels)],
    ["gpus", run.attempts.at(-1)?.granted_gpus.join(", ") || run.gpus || null],
    ["input", bytesCell(run.input_bytes)],
    ["priority", run.priority || null],
    ["after", run.after.join(", ") || null],
    ["parent", run.parent],
    ["submitted", timeText(run.submitted_at)],
    ["ended", run.ended_at === null ? null : timeText(run.ended_at)],
  ]);
}

function requestText(run: RunView): string {
  const declared = `memory ${askedMemoryText(run)}, cpus ${run.cpus}`;
  if (run.request_source === "default") return `${declared} (a default: nothing learned yet)`;
  if (run.request_source !== "learned") return declared;
  const origin = run.request_runs ? count(run.request_runs, "run") : "an out-of-memory kill";
  return `${declared} (learned from ${origin}, ${run.sizing})`;
}

function attemptRow(attempt: AttemptView): Cell[] {
  const ms = words.elapsedMs(attempt);
  const used = attempt.peak_cpus === null ? "" : `${words.cpusUsedText(attempt.peak_cpus)} of `;
  const status = attempt.outcome === "failed" ? (attempt.signal ?? attempt.exit_code) : null;
  const outcome = attempt.outcome?.replaceAll("_", " ") ?? "running";
  return [
    attempt.number,
    status === null ? outcome : `${outcome} (${status})`,
    ms === null ? null : formatDuration(ms),
    bytesCell(attempt.peak_memory_bytes),
    formatMib(attempt.granted_memory_mib),
    `${used}${attempt.cpu_share}`,
    attempt.worker,
    attempt.measured_by,
  ];
}

function attemptNotes(run: RunView, attempt: AttemptView): string[] {
  const notes = [
    attempt.slurm_job && `Slurm job ${attempt.slurm_job.id} on ${attempt.slurm_job.node}`,
    attempt.message === run.message ? null : attempt.message,
    ...attempt.notices,
    attempt.grown_to_mib === null ? null : `grew in place to ${formatMib(attempt.grown_to_mib)}`,
    attempt.pauses && pausesText(attempt.pauses),
    words.mappedText(attempt),
    words.doubtOf(attempt),
    words.scratchText(attempt),
    ...words.missingOutputNotices(run.id, attempt),
  ];
  return notes.filter((note) => note !== null).map((note) => `attempt ${attempt.number}: ${note}`);
}

/** The receipt of the run's latest attempt, if it is a phase of a plan and passed the contract. */
async function receiptOf(client: Client, run: RunView): Promise<ReceiptView | null> {
  const isPhase = run.command.some((word) => word.startsWith("--plan-sha256"));
  return isPhase ? (await client.runDetail(run.id)).receipt : null;
}

function receiptText({ plan, phase_id, placement, host, run }: ReceiptView): string {
  const storage = placement === null ? "" : `, on ${placement} storage`;
  const copy = join(dirname(plan), RECEIPTS_FOLDER);
  return `${phase_id} was verified on ${host}${storage}; see \`snug logs ${run}\`, or ${copy}`;
}
