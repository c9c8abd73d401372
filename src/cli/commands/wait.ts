import type { Command } from "commander";
import type { Selection } from "../../api/submission.js";
import type { RunView } from "../../api/views.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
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
import { parseSelection } from "../../shell/selection.js";

interface Options {
  all?: boolean;
  quiet?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .usage("[options] (ID... | --all)")
    .description("Wait for runs or batches to end. Exit 0 only if all succeeded.")
    .argument("[ids...]")
    .option("--all", "every run that has not ended")
    .option("-q, --quiet", "say nothing if all goes well")
    .option("--json", "print the ended runs as JSON");
  addExamples(command, "snug wait 57 b7 && echo done");
  command.action(async (ids: string[], options: Options) => {
    const tally = await waitFor(parseSelection(ids, options.all), options);
    const isSuccess = tally.succeeded === tally.ended;
    if (tally.total === 0 && !options.quiet) say("nothing is waiting or running");
    const hasNews = !isSuccess || !options.quiet || tally.reruns.any;
    const pruned = tally.pruned === 0 ? "" : `; pruning has removed ${tally.pruned} of them`;
    if ((tally.total > 1 || pruned) && hasNews) say(tally.text() + tally.remarks() + pruned);
    process.exitCode = isSuccess ? 0 : 1;
  });
}

async function waitFor(selection: Selection, options: Options): Promise<Tally> {
  const client = connect();
  const tally = new Tally();
  const progress = await Progress.start(tally, !options.quiet);
  const tell = (message: string): void => {
    progress.clear();
    say(message);
  };
  const waitNotice = new WaitNotice(client, tell);
  const blockers = new Set<number>();
  const ended: RunView[] = [];
  try {
    const request = { ...selection, from_run: enclosingRun(), count_pruned: true };
    for await (const event of client.watch(request)) {
      tally.count(event);
      if (event.event === "waiting" && !options.quiet) waitNotice.waiting(event.run.id);
      if (event.event === "paused" && !options.quiet) tell(pausedNotice(event));
      if (event.event === "blocked" && !blockers.has(event.on)) {
        blockers.add(event.on);
        tell(blockedNotice(event));
      }
      if (event.event !== "ended") continue;
      if (options.json) ended.push(event.run);
      unsaidOf(event.run).forEach(tell);
      const isWorthALine = tally.total === 1 && (!options.quiet || isRemarkable(event.run));
      if (event.run.state === "failed" || isWorthALine) tell(summaryOf(event.run));
    }
  } finally {
    waitNotice.over();
    progress.stop();
  }
  if (options.json) printJson(ended.sort((a, b) => a.id - b.id));
  return tally;
}
