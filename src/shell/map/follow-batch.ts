import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { typedCommand } from "../../core/tool-commands.js";
import { count } from "../../core/units.js";
import { commandOf, lostOutputNotice } from "../../wording/run.js";
import { enclosingRun } from "../connect.js";
import type { Ended } from "../follow/attempt-output.js";
import type { Tally } from "../follow/tally.js";
import { WaitNotice } from "../follow/wait-notice.js";
import { unsaidOf } from "../output/notices.js";
import { STDOUT } from "../output/print.js";
import { blockedNotice, isWarned, summaryOf } from "../output/run-text.js";
import type { BatchOutput } from "./batch-output.js";
import { rowOf, type Submitted } from "./batch.js";
import { shellLine } from "./command.js";
import { Displays } from "./displays.js";
import { jobLogLine, type JobLog } from "./job-log.js";
import { RunOrder } from "./run-order.js";

/** How a batch is to be shown. */
export interface Showing {
  keepOrder?: boolean;
  tag?: boolean;
  lineBuffer?: boolean;
  jobLog?: JobLog;
}

/**
 * Shows each run's output: whole as the run ends or as its turn comes, or else line by line. Returns
 * how many runs lost some of theirs.
 */
export async function followBatch(
  client: Client,
  batch: Submitted & Showing,
  tally: Tally,
  output: BatchOutput,
): Promise<number> {
  const waitNotice = new WaitNotice(client, (message) => output.say(message));
  waitNotice.waiting(batch.receipts[0].first_id);
  const order = batch.keepOrder ? new RunOrder(batch.receipts) : null;
  const tagsOf = (run: RunView): string[] | undefined =>
    batch.tag ? rowOf(batch, run.id)?.values : undefined;
  const displays = new Displays({ client, output, tagsOf }, order?.nextId ?? null);
  const incomplete = new Set<number>();
  const show = async (runs: Ended[]): Promise<void> => {
    for (const ended of runs) {
      const { run } = ended;
      const isWhole = (await displays.finish(ended)) && !run.attempts.at(-1)?.output_lost;
      await report(batch, run, output);
      if (isWhole) incomplete.delete(run.id);
      else incomplete.add(run.id);
    }
    if (order?.nextId !== undefined) displays.giveTurn(order.nextId);
  };
  const request = {
    batches: [batch.id],
    attach: true,
    starts: batch.lineBuffer,
    from_run: enclosingRun(),
    count_pruned: true,
    retries: true,
  };
  for await (const event of client.watch(request)) {
    tally.count(event);
    if (event.event === "blocked" && tally.blocked === 1) {
      output.say(blockedNotice(event, `b${batch.id}`));
    }
    if (event.event === "done") await show(order?.rest() ?? []);
    if (!("run" in event)) continue;
    waitNotice.over();
    displays.changed(event.run);
    if (event.event === "ended") await show(order?.release(event) ?? [event]);
  }
  waitNotice.over();
  if (tally.pruned > 0)
    output.say(`pruning has removed the output of ${count(tally.pruned, "run")}`);
  return incomplete.size + tally.pruned;
}

async function report(
  batch: Submitted & Showing,
  run: RunView,
  output: BatchOutput,
): Promise<void> {
  const last = run.attempts.at(-1);
  for (const notice of unsaidOf(run)) output.say(notice);
  if (run.state === "failed" || isWarned(run))
    output.say(summaryOf(run, commandOf(run), () => siblingCommands(batch, run)));
  if (last?.output_lost) output.say(lostOutputNotice(run.id));

  const { jobLog } = batch;
  // A cancelled run gets no line, so that resuming runs it.
  const row = jobLog && run.state !== "cancelled" ? rowOf(batch, run.id) : undefined;
  if (jobLog === undefined || row === undefined) return;
  const line = jobLogLine(
    row.number,
    run,
    shellLine(batch.commandOf(row), last?.slot ?? undefined),
  );
  if (jobLog.isStdout) await output.write(STDOUT, Buffer.from(line));
  else jobLog.append(line);
}

/** A run parts from its neighbours at the last source's value, and from the ends at the first's. */
function siblingCommands(batch: Submitted, { id }: RunView): string[] {
  const { rows } = batch;
  const siblings = [
    rows.at(0),
    rowOf(batch, id - 1),
    rowOf(batch, id + 1),
    rows.at(rows.count - 1),
  ];
  return siblings.flatMap((row) => (row ? typedCommand(batch.commandOf(row).argv) : []));
}
