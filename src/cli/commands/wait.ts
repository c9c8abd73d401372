import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { LIMITS } from "../../api/limits.js";
import type { Selection } from "../../api/submission.js";
import type { RunView } from "../../api/views.js";
import { duration } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { count, formatDuration } from "../../core/units.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { TIMED_OUT } from "../../shell/exit-status.js";
import { addExamples, flagParser } from "../../shell/flags.js";
import { Progress } from "../../shell/follow/progress.js";
import { Tally } from "../../shell/follow/tally.js";
import { WaitNotice } from "../../shell/follow/wait-notice.js";
import { unsaidOf } from "../../shell/output/notices.js";
import { printJson, say } from "../../shell/output/print.js";
import {
  blockedNotice,
  isRemarkable,
  pausedNotice,
  summaryOf,
} from "../../shell/output/run-text.js";
import { isRange, parseRange, parseSelection } from "../../shell/selection.js";

interface Options {
  all?: boolean;
  timeout?: number;
  quiet?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .usage("[options] (ID... | --all)")
    .description("Wait for runs or batches to end. Exit 0 only if all succeeded.")
    .argument("[ids...]", "runs (57), ranges (5-9) or batches (b7)")
    .option("--all", "every run that has not ended")
    .option(
      "--timeout <DURATION>",
      `give up after 90s, 2h, ..., and exit ${TIMED_OUT}; the runs go on`,
      flagParser("--timeout", duration(1, LIMITS.waitMs)),
    )
    .option("-q, --quiet", "say nothing if all goes well")
    .option("--json", "print the ended runs as JSON");
  addExamples(command, "snug wait 57 b7 && echo done");
  command.action(async (ids: string[], options: Options) => {
    const tally = new Tally();
    if (!(await waitFor(parseSelection(spelledOut(ids), options.all), tally, options))) {
      say(timeoutNotice(tally, options.timeout ?? 0));
      process.exitCode = TIMED_OUT;
      return;
    }
    const isSuccess = tally.succeeded === tally.ended;
    if (tally.total === 0 && !options.quiet) say("nothing is waiting or running");
    const hasNews = !isSuccess || !options.quiet || tally.reruns.any;
    const pruned = tally.pruned === 0 ? "" : `; pruning has removed ${tally.pruned} of them`;
    if ((tally.total > 1 || pruned) && hasNews) say(tally.text() + tally.remarks() + pruned);
    process.exitCode = isSuccess ? 0 : 1;
  });
}

/** Each id of a range must be a run's, as a verdict that passed over a pruned one could be wrong. */
function spelledOut(words: string[]): string[] {
  let total = 0;
  return words.flatMap((word) => {
    if (!isRange(word)) return word;
    const [first, last] = parseRange(word);
    total += last - first + 1;
    if (total > LIMITS.idsPerCall) {
      throw new InputError(`the ranges hold over ${LIMITS.idsPerCall} ids; give a batch, or --all`);
    }
    return Array.from({ length: last - first + 1 }, (_, index) => String(first + index));
  });
}

function timeoutNotice(tally: Tally, timeoutMs: number): string {
  const left = tally.total - tally.ended;
  const open = left > 0 && `${count(left, "run")} ${left === 1 ? "goes" : "go"} on`;
  const parts = [`gave up after ${formatDuration(timeoutMs)}`, tally.text(), open];
  return parts.filter(Boolean).join("; ");
}

/** False if the time ran out first. */
async function waitFor(selection: Selection, tally: Tally, options: Options): Promise<boolean> {
  const client = connect();
  const progress = await Progress.start(tally, !options.quiet);
  const tell = (message: string): void => {
    progress.clear();
    say(message);
  };
  const waitNotice = new WaitNotice(client, tell);
  const blockers = new Set<number>();
  const ended = new Map<number, RunView>();
  const watch = async (): Promise<true> => {
    const request = { ...selection, from_run: enclosingRun(), count_pruned: true, retries: true };
    for await (const event of client.watch(request)) {
      tally.count(event);
      if (event.event === "waiting" && !options.quiet) waitNotice.waiting(event.run.id);
      if (event.event === "paused" && !options.quiet) tell(pausedNotice(event));
      if (event.event === "blocked" && !blockers.has(event.on)) {
        blockers.add(event.on);
        tell(blockedNotice(event));
      }
      if (event.event !== "ended") continue;
      if (options.json) ended.set(event.run.id, event.run);
      unsaidOf(event.run).forEach(tell);
      const isWorthALine = tally.total === 1 && (!options.quiet || isRemarkable(event.run));
      if (event.run.state === "failed" || isWorthALine) tell(summaryOf(event.run));
    }
    return true;
  };
  // A race and not a signal, so that the limit also holds while the server is silent or away.
  const limit = options.timeout === undefined ? [] : [sleep(options.timeout, false)];
  const isOver = await Promise.race([watch(), ...limit]).finally(() => {
    waitNotice.over();
    progress.stop();
  });
  if (options.json) printJson([...ended.values()].sort((a, b) => a.id - b.id));
  return isOver;
}
