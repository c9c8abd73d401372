import { isatty } from "node:tty";
import type { Command } from "commander";
import { LIMITS } from "../../api/limits.js";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { wholeNumber } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { addExamples, flagParser, parseFlag } from "../../shell/flags.js";
import { DESCRIPTORS, STREAMS, type Stream } from "../../shell/follow/attempt-output.js";
import { WaitNotice } from "../../shell/follow/wait-notice.js";
import { say, STDERR, writeBytes } from "../../shell/output/print.js";
import { blockedNotice, missingOutputNotices, retryNotice } from "../../shell/output/run-text.js";
import { prunedNotice } from "../../wording/batch.js";
import { TARGET_HELP, targetOrLatest } from "../latest-run.js";

interface Reading {
  follow?: boolean;
  /** Of what each stream holds already, only so many lines. */
  tail?: number;
}

export function define(command: Command): void {
  command
    .description("Print a run's kept stdout on stdout and its stderr on stderr; or a batch's.")
    .argument("[ID]", TARGET_HELP)
    .option("-f, --follow", "go on until it ends, through any retries")
    .option("-n, --tail <N>", "begin with the last N lines of each stream", parseTail)
    .option(
      "--attempt <N>",
      "this attempt's, in place of the latest",
      flagParser("--attempt", wholeNumber(1, 1_000_000)),
    );
  addExamples(command, "snug logs -f --tail 20 57", "snug logs 57 --attempt 1 2>&1 | less");
  command.action(async (word: string | undefined, options: Reading & { attempt?: number }) => {
    const client = connect();
    const { kind, id } = await targetOrLatest(client, word);
    if (word === undefined && isatty(STDERR)) say(`run ${id} is the latest`);
    if (options.attempt !== undefined) {
      if (kind === "batch") throw new InputError("--attempt picks from one run; give a run id");
      return printChosenAttempt(client, await client.run(id), options.attempt, options);
    }
    await (kind === "run"
      ? printRun(client, await client.run(id), options)
      : printBatch(client, id, options));
  });
}

/** To `tail`, `+7` means from the seventh line. */
function parseTail(text: string): number {
  const lines = parseFlag("--tail", wholeNumber(0, LIMITS.tailLines), text);
  if (!text.includes("+")) return lines;
  const remedy = `to begin at line ${lines}, pipe into tail -n +${lines}`;
  throw new InputError(`--tail +${lines}: give a number of last lines; ${remedy}`);
}

async function printRun(client: Client, run: RunView, reading: Reading): Promise<void> {
  if (!(await printLatest(client, run, reading))) say(notStartedNotice(run));
  for (const stream of STREAMS) {
    const file = run[`${stream}_file`];
    if (file !== null) say(`the ${stream} of run ${run.id} is not in the log, but in ${file}`);
  }
}

async function printBatch(client: Client, batch: number, reading: Reading): Promise<void> {
  for await (const runs of client.pagesOfRuns({ batch })) {
    for (const run of runs) await printLatest(client, run, reading);
  }
  const notice = prunedNotice(await client.batch(batch));
  if (notice === null) return;
  say(notice);
  process.exitCode = 1;
}

/** False if it has had no attempt to print. */
async function printLatest(client: Client, run: RunView, reading: Reading): Promise<boolean> {
  if (reading.follow && run.ended_at === null) await followRun(client, run, reading);
  else if (run.attempts.length > 0) await printAttempt(client, run, run.attempts.length, reading);
  else return false;
  return true;
}

function notStartedNotice({ id, state }: RunView): string {
  if (state !== "waiting") return `run ${id} never started, so it has no output`;
  return `run ${id} has not started; wait for its output with snug logs -f ${id}`;
}

function printChosenAttempt(
  client: Client,
  run: RunView,
  number: number,
  reading: Reading,
): Promise<void> {
  if (number <= run.attempts.length) return printAttempt(client, run, number, reading);
  const had = count(run.attempts.length, "attempt");
  throw new InputError(`--attempt ${number}: run ${run.id} has had ${had}`);
}

/** Prints the latest attempt, and each one that follows it. */
async function followRun(
  client: Client,
  { id, attempts }: RunView,
  reading: Reading,
): Promise<void> {
  const waitNotice = new WaitNotice(client, say);
  let printed = 0;
  for await (const event of client.watch({ runs: [id], from_run: enclosingRun() })) {
    if (event.event === "blocked") throw new Error(blockedNotice(event));
    if (event.event === "waiting") waitNotice.waiting(id);
    if (event.event !== "started" && event.event !== "ended") continue;
    waitNotice.over();
    const { run } = event;
    while (printed < run.attempts.length) {
      const previous = run.attempts[printed - 1];
      if (previous !== undefined) say(retryNotice(run, previous));
      printed = previous === undefined ? run.attempts.length : printed + 1;
      await printAttempt(
        client,
        run,
        printed,
        printed > attempts.length ? { follow: true } : reading,
      );
    }
  }
}

async function printAttempt(
  client: Client,
  run: RunView,
  attempt: number,
  { follow, tail: lines }: Reading,
): Promise<void> {
  const view = run.attempts[attempt - 1];
  const passedBytes = { stdout: 0, stderr: 0 };
  const copy = async (stream: Stream): Promise<void> => {
    if (view?.[`${stream}_bytes`] === 0) return;
    const log = { attempt, stream };
    const { offset } =
      lines === undefined
        ? { offset: 0 }
        : await client.callRepeatably("GET /v1/runs/:id/log/tail", { ...log, id: run.id, lines });
    passedBytes[stream] = offset;
    for await (const bytes of client.log({ ...log, run: run.id, offset, follow })) {
      await writeBytes(DESCRIPTORS[stream], bytes);
      passedBytes[stream] += bytes.length;
    }
  };
  if (follow && view?.outcome === null) await Promise.all(STREAMS.map(copy));
  else for (const stream of STREAMS) await copy(stream);

  const isWhole = (stream: Stream, known = view): boolean =>
    passedBytes[stream] === known?.[`${stream}_bytes`];
  if (STREAMS.every((stream) => isWhole(stream)) && !view?.output_lost) return;
  // The size of a growing log is unknown, and what it has dropped may lie before its last lines.
  if (lines !== undefined && !follow && view?.outcome === null) return;
  const latest = (await client.run(run.id)).attempts[attempt - 1];
  if (latest === undefined) return;
  // A reader who followed the run may have seen what the log has dropped since.
  for (const stream of STREAMS) if (isWhole(stream, latest)) latest[`${stream}_missing_bytes`] = 0;
  const notices = missingOutputNotices(run.id, latest);
  notices.forEach(say);
  if (notices.length > 0) process.exitCode = 1;
}
