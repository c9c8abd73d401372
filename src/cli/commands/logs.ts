import type { Command } from "commander";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { wholeNumber } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { addExamples, parseFlag } from "../../shell/flags.js";
import { DESCRIPTORS, STREAMS, type Stream } from "../../shell/follow/attempt-output.js";
import { WaitNotice } from "../../shell/follow/wait-notice.js";
import { say, writeBytes } from "../../shell/output/print.js";
import {
  blockedNotice,
  missingOutputNotices,
  prunedNotice,
  retryNotice,
} from "../../shell/output/run-text.js";
import { parseTarget } from "../../shell/selection.js";

export function define(command: Command): void {
  command
    .description("Print a run's kept stdout on stdout and its stderr on stderr; or a batch's.")
    .argument("<ID>")
    .option("-f, --follow", "go on until it ends, through any retries")
    .option("--attempt <N>", "this attempt's, in place of the latest");
  addExamples(command, "snug logs -f 57", "snug logs 57 --attempt 1 2>&1 | less");
  command.action(async (word: string, options: { follow?: boolean; attempt?: string }) => {
    const { kind, id } = parseTarget(word);
    const follow = options.follow === true;
    const client = connect();
    if (options.attempt !== undefined) {
      if (kind === "batch") throw new InputError("--attempt picks from one run; give a run id");
      const number = parseFlag("--attempt", wholeNumber(1, 1_000_000), options.attempt);
      return printChosenAttempt(client, await client.run(id), number, follow);
    }
    await (kind === "run"
      ? printRun(client, await client.run(id), follow)
      : printBatch(client, id, follow));
  });
}

async function printRun(client: Client, run: RunView, follow: boolean): Promise<void> {
  if (!(await printLatest(client, run, follow))) say(notStartedNotice(run));
  for (const stream of STREAMS) {
    const file = run[`${stream}_file`];
    if (file !== null) say(`the ${stream} of run ${run.id} is not in the log, but in ${file}`);
  }
}

async function printBatch(client: Client, batch: number, follow: boolean): Promise<void> {
  for await (const runs of client.pagesOfRuns({ batch })) {
    for (const run of runs) await printLatest(client, run, follow);
  }
  const notice = prunedNotice(await client.batch(batch));
  if (notice === null) return;
  say(notice);
  process.exitCode = 1;
}

/** False if it has had no attempt to print. */
async function printLatest(client: Client, run: RunView, follow: boolean): Promise<boolean> {
  if (follow && run.ended_at === null) await followRun(client, run.id);
  else if (run.attempts.length > 0) await printAttempt(client, run, run.attempts.length, false);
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
  follow: boolean,
): Promise<void> {
  if (number <= run.attempts.length) return printAttempt(client, run, number, follow);
  const had = count(run.attempts.length, "attempt");
  throw new InputError(`--attempt ${number}: run ${run.id} has had ${had}`);
}

/** Prints the latest attempt, and each one that follows it. */
async function followRun(client: Client, id: number): Promise<void> {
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
      await printAttempt(client, run, printed, true);
    }
  }
}

async function printAttempt(
  client: Client,
  run: RunView,
  attempt: number,
  follow: boolean,
): Promise<void> {
  const view = run.attempts[attempt - 1];
  const readBytes = { stdout: 0, stderr: 0 };
  const copy = async (stream: Stream): Promise<void> => {
    if (view?.[`${stream}_bytes`] === 0) return;
    for await (const bytes of client.log({ run: run.id, attempt, stream, follow })) {
      await writeBytes(DESCRIPTORS[stream], bytes);
      readBytes[stream] += bytes.length;
    }
  };
  if (follow && view?.outcome === null) await Promise.all(STREAMS.map(copy));
  else for (const stream of STREAMS) await copy(stream);

  const isWhole = (stream: Stream, known = view): boolean =>
    readBytes[stream] === known?.[`${stream}_bytes`];
  if (STREAMS.every((stream) => isWhole(stream)) && !view?.output_lost) return;
  const latest = (await client.run(run.id)).attempts[attempt - 1];
  if (latest === undefined) return;
  // A reader who followed the run may have seen what the log has dropped since.
  for (const stream of STREAMS) if (isWhole(stream, latest)) latest[`${stream}_missing_bytes`] = 0;
  const notices = missingOutputNotices(run.id, latest);
  notices.forEach(say);
  if (notices.length > 0) process.exitCode = 1;
}
