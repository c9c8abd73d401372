import { isatty } from "node:tty";
import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { excerpt } from "../../config/blame.js";
import { templateName } from "../../config/job-name.js";
import { commandText, shellQuote } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { typedCommand } from "../../core/tool-commands.js";
import { formatDuration } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { MAP_FAILURE } from "../../shell/exit-status.js";
import { addExamples } from "../../shell/flags.js";
import { attach } from "../../shell/follow/attach.js";
import { Progress } from "../../shell/follow/progress.js";
import { Tally } from "../../shell/follow/tally.js";
import { BatchOutput } from "../../shell/map/batch-output.js";
import { parseJobs, prepareBatch, submitBatch, type Batch } from "../../shell/map/batch.js";
import { followBatch } from "../../shell/map/follow-batch.js";
import { rowsLeft } from "../../shell/map/resume.js";
import { readRows, readsStdin, splitSources } from "../../shell/map/sources.js";
import { print, printLines, say, STDOUT } from "../../shell/output/print.js";
import { warnOfLogout } from "../../shell/submit/detached.js";
import { addRunOptions, type Invocation } from "../../shell/submit/invocation.js";
import { mentionReceipt } from "../../shell/submit/receipt-notices.js";
import { mentionUnreadStdin, prepareStdin } from "../../shell/submit/stdin.js";
import { sharedPart } from "../../shell/submit/submission.js";

const MOST_COUNTED_FAILURES = 101;

interface Options {
  keepOrder?: boolean;
  jobs?: string;
  null?: boolean;
  dryRun?: boolean;
  resume?: boolean;
  resumeFailed?: boolean;
}

export function define(command: Command): void {
  command
    .usage("[options] (-- COMMAND [ARG...] | -c TEXT | JOB) [::: VALUE... | :::: FILE...]...")
    .description(
      "Run a command once per value, or per line of stdin, as many at once as fit. " +
        "The value replaces {}, or else is appended. As in GNU parallel, {.} drops its " +
        "extension, {/} is its file name, {//} its folder, {#} its number, and {1} and {2} pick " +
        "a source. Sources combine in every way, or in pairs after :::+ and ::::+. " +
        "Exit with the number of failures.",
    )
    .argument("[words...]")
    .option("-k, --keep-order", "show the outputs in the order of the values")
    .option(
      "-j, --jobs <N>",
      "N at once, memory allowing: 20, 50% of the CPUs, or 0 for all that fit",
    )
    .option("-0, --null", "values end in a zero byte, as from find -print0")
    .option("--dry-run", "print the commands and run nothing")
    .option("--resume", "leave out the commands that have run")
    .option("--resume-failed", "leave out the commands that have succeeded");
  const invocationOf = addRunOptions(command, ["tty"]);
  addExamples(
    command,
    "snug map --input {} -- gzip -k {} ::: data/*.csv",
    "find . -name '*.log' -print0 | snug map -0 -c 'grep -c ERROR {} > {.}.count'",
    "snug map -k -- python train.py --rate {1} --seed {2} ::: 0.1 0.01 ::: 1 2 3",
  );
  command.action(async (words: string[], options: Options) => {
    const { template, sources } = splitSources(words);
    const invocation = await invocationOf(template, templateName);
    refuseShellText(invocation);
    const atOnce = options.jobs === undefined ? undefined : parseJobs(options.jobs);
    if (options.jobs !== undefined) invocation.settings.max_running = atOnce;
    if (readsStdin(sources) && invocation.settings.stdin === "-") {
      throw new InputError("--stdin -: stdin already gives the values; list them after :::");
    }
    const client = connect();
    let rows = await readRows(sources, options.null === true);
    if (rows.count === 0) return say("no values, so there is nothing to run");
    if (options.resume || options.resumeFailed) {
      rows = await rowsLeft(client, invocation, rows, options.resumeFailed === true);
      if (rows.count === 0) return;
    }
    const shared = sharedPart(invocation, invocation.settings.detach ? "kept" : "held");
    shared.options = { ...shared.options, at_once: atOnce };
    const batch = prepareBatch(invocation, shared, rows);
    if (options.dryRun) return printCommands(batch);
    shared.stdin = await prepareStdin(client, invocation);
    if (!readsStdin(sources)) mentionUnreadStdin(invocation);
    if (invocation.settings.detach) await mapDetached(client, invocation, batch);
    else
      process.exitCode = await mapAttached(client, invocation, batch, options.keepOrder === true);
  });
}

/** GNU parallel takes shell text as a command, and here every run would fail to find that program. */
function refuseShellText({ command }: Invocation): void {
  const [program = ""] = typeof command === "string" ? [] : command;
  if (!/^[\w.=-]+\s/.test(program)) return;
  throw new InputError(`"${excerpt(program)}" looks like shell text; put -c before it`);
}

/** A pipe gets text that a shell can run, so only a terminal has control characters spelled out. */
function printCommands(batch: Batch): void {
  for (const part of batch.parts) {
    const lines = part().map(({ argv, stdout, stderr }) => {
      const out = stdout === undefined ? "" : ` >${shellQuote(stdout)}`;
      const err = stderr === undefined ? "" : ` 2>${stderr === stdout ? "&1" : shellQuote(stderr)}`;
      return out + err === "" ? typedCommand(argv) : commandText(argv) + out + err;
    });
    printLines(isatty(STDOUT) ? lines.map(safeText) : lines);
  }
}

async function mapDetached(client: Client, invocation: Invocation, batch: Batch): Promise<void> {
  const { id, receipts } = await submitBatch(client, batch, () => false);
  mentionReceipt(invocation, receipts[0]);
  warnOfLogout();
  print(`b${id}\n`);
}

async function mapAttached(
  client: Client,
  invocation: Invocation,
  batch: Batch,
  keepOrder: boolean,
): Promise<number> {
  const startedAt = Date.now();
  const tally = new Tally();
  const progress = await Progress.start(tally, !invocation.settings.quiet);
  return attach(client, {
    clearLine: () => progress.clear(),
    async submit(isInterrupted) {
      const submitted = await submitBatch(client, batch, isInterrupted);
      mentionReceipt(invocation, submitted.receipts[0]);
      const id = `b${submitted.id}`;
      return { id, name: `batch ${id}`, selection: { batches: [submitted.id] }, submitted };
    },
    async follow({ id, submitted }) {
      const output = new BatchOutput(progress);
      const following = followBatch(client, { ...submitted, keepOrder }, tally, output);
      const incomplete = await Promise.race([following, output.failed]).finally(() =>
        progress.stop(),
      );
      const status = incomplete > 0 ? MAP_FAILURE : statusOf(tally, batch);
      if (status !== 0 || !invocation.settings.quiet || tally.reruns.any) {
        const took = formatDuration(Date.now() - startedAt);
        const job = excerpt(invocation.job.name, 80);
        output.say(
          `batch ${id} of "${job}": ${tally.text()} in ${took}${tally.remarks()}${advice(id, tally, batch)}`,
        );
      }
      await output.flush();
      return status;
    },
  });
}

/** Runs that someone cancelled did not do their work either; those that the limit spared do not count. */
function statusOf(tally: Tally, batch: Batch): number {
  if (tally.blocked > 0) return MAP_FAILURE;
  const failures = tally.failed + (isStoppedByFailures(tally, batch) ? 0 : tally.cancelled);
  return Math.min(failures, MOST_COUNTED_FAILURES);
}

function isStoppedByFailures(tally: Tally, { maxFailures = Infinity }: Batch): boolean {
  return tally.cancelled > 0 && tally.failed >= maxFailures;
}

function advice(id: string, tally: Tally, batch: Batch): string {
  if (tally.failed + tally.cancelled === 0) return "";
  const stopped = isStoppedByFailures(tally, batch) ? "; stopped by --max-failures" : "";
  return `${stopped}; snug retry ${id} runs the rest again`;
}
