import { isatty } from "node:tty";
import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { excerpt } from "../../config/blame.js";
import { templateName } from "../../config/job-name.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { formatDuration } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { MAP_FAILURE } from "../../shell/exit-status.js";
import { addExamples } from "../../shell/flags.js";
import { attach } from "../../shell/follow/attach.js";
import { Progress } from "../../shell/follow/progress.js";
import { Tally } from "../../shell/follow/tally.js";
import { BatchOutput } from "../../shell/map/batch-output.js";
import { parseJobs, prepareBatch, submitBatch, type Batch } from "../../shell/map/batch.js";
import { parseColsep, TABS } from "../../shell/map/columns.js";
import { compileCommands, shellLine, type TypedPaths } from "../../shell/map/command.js";
import { followBatch, type Showing } from "../../shell/map/follow-batch.js";
import { JobLog } from "../../shell/map/job-log.js";
import { tagOf } from "../../shell/map/line-writer.js";
import { rowsLeft } from "../../shell/map/resume.js";
import { mentionUnfilledVariable, mentionUnknownName } from "../../shell/map/slips.js";
import { readRows, readsStdin, splitSources } from "../../shell/map/sources.js";
import type { Format } from "../../shell/map/table.js";
import { print, printLines, say, STDOUT } from "../../shell/output/print.js";
import { warnOfLogout } from "../../shell/submit/detached.js";
import { addRunOptions, type Invocation } from "../../shell/submit/invocation.js";
import { mentionReceipt } from "../../shell/submit/receipt-notices.js";
import { mentionUnreadStdin, prepareStdin } from "../../shell/submit/stdin.js";
import { sharedPart } from "../../shell/submit/submission.js";

const MOST_COUNTED_FAILURES = 101;
const LINES_PER_WRITE = 100;

interface Options extends TypedPaths {
  env?: string;
  keepOrder?: boolean;
  tag?: boolean;
  lineBuffer?: boolean;
  colsep?: string;
  header?: string;
  joblog?: string;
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
        "extension, {/} is its file name, {//} its folder, {#} its number, {%} its slot, and " +
        "{1} and {2} pick a source or a column. Sources combine in every way, or in pairs after :::+ and ::::+. " +
        "Exit with the number of failures.",
    )
    .argument("[words...]")
    .option("-k, --keep-order", "show the outputs in the order of the values")
    .option(
      "-j, --jobs <N>",
      "N at once, memory allowing: 20, 50% of the CPUs, or 0 for all that fit",
    )
    .option("-0, --null", "values end in a zero byte, as from find -print0")
    .option("-C, --colsep <REGEXP>", "split each value into the columns {1}, {2} and so on")
    .option("--header <:>", "the first row names the columns, for {name}")
    .option("--tag", "begin each line of output with its values and a tab")
    .option("--lb, --line-buffer", "show lines as they come, not each output whole at its end")
    .option("--joblog <FILE>", "write a line for each command that ends; +FILE adds to it")
    .option("--dry-run", "print the commands and run nothing")
    .option("--resume", "leave out the commands that have run")
    .option("--resume-failed", "leave out the commands that have succeeded");
  const invocationOf = addRunOptions(command, ["tty"]);
  addExamples(
    command,
    "snug map -- gzip -k {} ::: data/*.csv",
    "find . -name '*.log' -print0 | snug map -0 -c 'grep -c ERROR {} > {.}.count'",
    "snug map -k -- python train.py --rate {1} --seed {2} ::: 0.1 0.01 ::: 1 2 3",
    "snug map --tag --colsep , --header : -- align {reads} {genome} :::: samples.csv",
  );
  command.action(async (words: string[], options: Options) => {
    const { template, sources } = splitSources(words);
    const given = await invocationOf(template, templateName);
    refuseShellText(given);
    if (given.settings.detach) refuseUnattended(options);
    const atOnce = options.jobs === undefined ? undefined : parseJobs(options.jobs);
    if (options.jobs !== undefined) given.settings.max_running = atOnce;
    if (readsStdin(sources) && given.settings.stdin === "-") {
      throw new InputError("--stdin -: stdin already gives the values; list them after :::");
    }
    const { resume = false, resumeFailed: failedToo = false, joblog } = options;
    const jobLog = joblog === undefined ? undefined : new JobLog(joblog, resume || failedToo);
    const client = connect();
    let rows = await readRows(sources, formatOf(options));
    if (!options.dryRun) jobLog?.open();
    if (rows.count === 0) {
      if (!options.dryRun) jobLog?.begin();
      say("no values, so there is nothing to run");
      return mentionNoEnd(given);
    }
    if (options.header !== undefined) mentionUnknownName(given, options, rows);
    if (options.env !== undefined) mentionUnfilledVariable(given, rows.columns);
    const commands = compileCommands(given, options, rows.columns);
    const { invocation } = commands;
    if (resume || failedToo) {
      rows = await rowsLeft(client, commands, rows, { failedToo, jobLog });
      if (rows.count === 0) return mentionNoEnd(given);
    }
    const shared = sharedPart(invocation, invocation.settings.detach ? "kept" : "held");
    shared.options = { ...shared.options, at_once: atOnce };
    const batch = prepareBatch(commands, shared, rows);
    if (options.dryRun) return printCommands(batch, options.tag === true);
    shared.stdin = await prepareStdin(client, invocation);
    if (!readsStdin(sources)) mentionUnreadStdin(given);
    if (invocation.settings.detach) await mapDetached(client, invocation, batch);
    else process.exitCode = await mapAttached(client, invocation, batch, { ...options, jobLog });
  });
}

function formatOf({ null: nullSeparated = false, colsep, header }: Options): Format {
  const hasHeader = header !== undefined;
  if (hasHeader && header !== ":" && header !== "1") {
    throw new InputError(
      `--header ${excerpt(header)}: give --header :, for names in the first row`,
    );
  }
  if (colsep !== undefined) return { nullSeparated, hasHeader, separator: parseColsep(colsep) };
  return { nullSeparated, hasHeader, separator: hasHeader ? TABS : null };
}

/** These three are the work of this command, which `--detach` ends at once. */
function refuseUnattended({ tag, lineBuffer, joblog }: Options): void {
  const flag = (tag && "--tag") || (lineBuffer && "--line-buffer") || (joblog && "--joblog");
  if (!flag) return;
  const later =
    flag === "--joblog" ? "snug show --json has how runs ended" : "snug logs shows output";
  throw new InputError(`${flag} needs snug map to stay, so not --detach; ${later} later`);
}

function mentionNoEnd({ settings }: Invocation): void {
  if (settings.on_end !== undefined) say("--on-end is not called, as no batch was submitted");
}

/** GNU parallel takes shell text as a command, and here every run would fail to find that program. */
function refuseShellText({ command }: Invocation): void {
  const [program = ""] = typeof command === "string" ? [] : command;
  if (!/^[\w.=-]+\s/.test(program)) return;
  throw new InputError(`"${excerpt(program)}" looks like shell text; put -c before it`);
}

/** A pipe gets text that a shell can run, so only a terminal has control characters spelled out. */
function printCommands({ rows, commandOf }: Batch, isTagged: boolean): void {
  const shown = isatty(STDOUT) ? safeText : String;
  const lineAt = (index: number): string => {
    const row = rows.at(index);
    return (isTagged ? tagOf(row.values, STDOUT) : "") + shown(shellLine(commandOf(row)));
  };
  for (let start = 0; start < rows.count; start += LINES_PER_WRITE) {
    const length = Math.min(LINES_PER_WRITE, rows.count - start);
    printLines(Array.from({ length }, (_, offset) => lineAt(start + offset)));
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
  showing: Showing,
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
      showing.jobLog?.begin();
      const output = new BatchOutput(progress);
      const following = followBatch(client, { ...submitted, ...showing }, tally, output);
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
