import { dirname, join } from "node:path";
import type { Command } from "commander";
import type { ReceiptView } from "../../api/plans.js";
import type { AttemptView, BatchView, RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { PausedRuns } from "../../core/pause-text.js";
import { Reruns } from "../../core/reruns.js";
import { safeText } from "../../core/safe-text.js";
import { formatDuration } from "../../core/units.js";
import { RECEIPTS_FOLDER } from "../../plans/format/folder.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printJsonArray, printLines, say } from "../../shell/output/print.js";
import { missingOutputNotices, STATE_STYLES } from "../../shell/output/run-text.js";
import { factLines, tableLines, type Cell, type Column } from "../../shell/output/table.js";
import {
  batchCountsText,
  batchEndedText,
  batchPriorityText,
  prunedNotice,
  timeLeftText,
} from "../../wording/batch.js";
import { labelsText } from "../../wording/labels.js";
import * as words from "../../wording/run.js";
import { glanceAtRuns } from "../glance-at-runs.js";
import { TARGET_HELP, targetOrLatest } from "../latest-run.js";
import { bytesCell, runTableLines } from "../text/run-table.js";
import { timeText } from "../text/time.js";

interface Options {
  env?: boolean;
  json?: boolean;
}

const ATTEMPT_COLUMNS: Column[] = [
  { title: "ATTEMPT" },
  { title: "OUTCOME" },
  { title: "TIME", align: "right" },
  { title: "MEMORY", align: "right" },
  { title: "CPUS" },
  { title: "WORKER", shrinks: true },
  { title: "MEASURED" },
];

export function define(command: Command): void {
  command
    .description("Show a run and each of its attempts, or a batch's progress and its runs.")
    .argument("[ID]", TARGET_HELP)
    .option("--env", "include the run's environment, which may hold secrets")
    .option("--json", "print JSON; for a batch, an array of runs");
  addExamples(command, "snug show 57", "snug show 57 --json | jq .attempts[-1].peak_memory_bytes");
  command.action(async (word: string | undefined, options: Options) => {
    const client = connect(failIfHalted);
    const { kind, id } = await targetOrLatest(client, word);
    await (kind === "run" ? showRun : showBatch)(client, id, options);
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
    const rows = run.attempts.map((attempt) => attemptRow(attempt, run));
    printLines(["", ...tableLines(ATTEMPT_COLUMNS, rows)]);
    printLines(run.attempts.flatMap((attempt) => attemptNotes(attempt, run)).map(safeText));
  }
  if (receipt !== null) printLines([safeText(`receipt: ${receiptText(receipt)}`)]);
  if (receipt?.kept_home) printLines([safeText(`kept home: ${receipt.kept_home}`)]);
  if (run.env !== undefined) {
    const variables = Object.entries(run.env).map(([name, value]) => safeText(`${name}=${value}`));
    printLines(["", ...variables.sort()]);
  }
}

async function showBatch(client: Client, batch: number, options: Options): Promise<void> {
  if (options.env) throw new InputError("--env shows one run's environment; give a run id");
  const known = await client.batch(batch);
  if (options.json) await printJsonArray(client.pagesOfRuns({ batch }));
  else await printBatch(client, batch, known);
  const notice = prunedNotice(known);
  if (notice === null) return;
  say(notice);
  // A script must not take the runs that are left for a batch that succeeded.
  if (options.json && known.pruned.failed + known.pruned.cancelled > 0) process.exitCode = 1;
}

async function printBatch(client: Client, batch: number, known: BatchView): Promise<void> {
  const { rows, isPartial } = await glanceAtRuns(client, { batch });
  const reruns = new Reruns();
  const paused = new PausedRuns();
  // A sum over some of the runs would be taken for that of all.
  for (const { run } of isPartial ? [] : rows) {
    reruns.add(run);
    paused.add(run);
  }
  if (known.run !== null) printLines([...batchFacts(known, known.run), ""]);
  if (rows.length > 0) printLines([...runTableLines(rows), ""]);
  printLines([`batch ${known.id}: ${batchCountsText(known)}${reruns.clause()}${paused.clause()}`]);
  if (isPartial) say(`older runs are left out; snug ls ${known.id} takes --state and --limit`);
}

/** `run` stands for all the runs of the batch. */
function batchFacts(batch: BatchView, run: RunView): string[] {
  const timeLeft = timeLeftText(batch);
  return factLines([
    ["batch", batch.id],
    ["progress", `${batchEndedText(batch)}${timeLeft === null ? "" : `, ${timeLeft}`}`],
    ["job", run.job],
    ["project", run.project || null],
    ["request", words.askedText(run)],
    ["timeout", timeoutText(run)],
    ["at once", batch.at_once],
    ["on end", words.onEndText(run)],
    ["priority", batchPriorityText(batch)],
    ["submitted", timeText(run.submitted_at)],
  ]);
}

function runFacts(run: RunView, reason: string | null): string[] {
  return factLines([
    ["run", run.batch === null ? run.id : `${run.id}, of batch ${run.batch}`],
    ["state", { text: reason ?? words.stateText(run), style: STATE_STYLES[words.shownState(run)] }],
    ["exit status", run.exit_code === 0 ? null : words.exitStatusText(run)],
    ["message", run.message],
    ["pid", run.attempts.at(-1)?.pid ?? null],
    ["job", run.job],
    ["project", run.project || null],
    ["command", words.commandOf(run)],
    ["folder", run.cwd],
    ["stdout", run.stdout_file],
    ["stderr", run.stderr_file],
    ["creates", run.creates.join(", ") || null],
    ["request", requestText(run)],
    ["timeout", timeoutText(run)],
    ["labels", labelsText(run.labels) === "pool=default" ? null : labelsText(run.labels)],
    ["gpus", run.attempts.at(-1)?.granted_gpus.join(", ") || null],
    ["input", bytesCell(run.input_bytes)],
    ["files", words.foundFilesText(run)],
    ["priority", run.priority || null],
    ["after", run.after.join(", ") || null],
    ["parent", run.parent],
    ["on end", words.onEndText(run)],
    ["follows", run.end_of && `the end of ${run.end_of}`],
    ["submitted", timeText(run.submitted_at)],
    ["ended", run.ended_at === null ? null : timeText(run.ended_at)],
  ]);
}

function requestText(run: RunView): string {
  const source = run.request_source === "declared" ? null : words.requestSourceText(run);
  return words.askedText(run) + (source === null ? "" : ` (${source})`);
}

function timeoutText({ timeout_ms: ms }: RunView): string | null {
  return ms === null ? null : formatDuration(ms);
}

function attemptRow(attempt: AttemptView, run: RunView): Cell[] {
  return [
    attempt.number,
    words.outcomeText(attempt),
    words.elapsedText(attempt),
    words.memoryText(attempt, run),
    words.cpusText(attempt),
    attempt.worker,
    attempt.measured_by,
  ];
}

function attemptNotes(attempt: AttemptView, run: RunView): string[] {
  const notes = [...words.attemptNotes(attempt, run), ...missingOutputNotices(run.id, attempt)];
  return notes.map((note) => `attempt ${attempt.number}: ${note}`);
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
