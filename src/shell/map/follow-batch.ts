import type { Client } from "../../client/client.js";
import { typedCommand } from "../../core/tool-commands.js";
import { count } from "../../core/units.js";
import { enclosingRun } from "../connect.js";
import { attemptOutput, DESCRIPTORS, STREAMS, type Ended } from "../follow/attempt-output.js";
import type { Tally } from "../follow/tally.js";
import { WaitNotice } from "../follow/wait-notice.js";
import { unsaidOf } from "../output/notices.js";
import { blockedNotice, isWarned, lostOutputNotice, summaryOf } from "../output/run-text.js";
import type { BatchOutput } from "./batch-output.js";
import type { Submitted } from "./batch.js";
import { RunOrder } from "./run-order.js";

/**
 * Shows each run's output, whole, as the run ends or as its turn comes. Returns how many runs lost
 * some of theirs.
 */
export async function followBatch(
  client: Client,
  batch: Submitted & { keepOrder: boolean },
  tally: Tally,
  output: BatchOutput,
): Promise<number> {
  const waitNotice = new WaitNotice(client, (message) => output.say(message));
  waitNotice.waiting(batch.receipts[0].first_id);
  const order = batch.keepOrder ? new RunOrder(batch.receipts) : null;
  let incomplete = 0;
  const show = async (runs: Ended[]): Promise<void> => {
    for (const ended of runs) {
      await showRun(client, ended, output);
      if (!ended.run.attempts.at(-1)?.output_lost) continue;
      incomplete += 1;
      output.say(lostOutputNotice(ended.run.id));
    }
  };
  const request = {
    batches: [batch.id],
    attach: true,
    from_run: enclosingRun(),
    count_pruned: true,
  };
  for await (const event of client.watch(request)) {
    tally.count(event);
    if (event.event === "blocked" && tally.blocked === 1) {
      output.say(blockedNotice(event, `b${batch.id}`));
    }
    if (event.event === "done") await show(order?.rest() ?? []);
    if (event.event !== "ended") continue;
    waitNotice.over();
    await show(order?.release(event) ?? [event]);
  }
  waitNotice.over();
  if (tally.pruned > 0)
    output.say(`pruning has removed the output of ${count(tally.pruned, "run")}`);
  return incomplete + tally.pruned;
}

async function showRun(client: Client, ended: Ended, output: BatchOutput): Promise<void> {
  const { run } = ended;
  const last = run.attempts.at(-1);
  for (const stream of STREAMS) {
    if (last === undefined || last[`${stream}_bytes`] === 0) continue;
    for await (const bytes of attemptOutput(client, ended, last.number, stream)) {
      await output.write(DESCRIPTORS[stream], bytes);
    }
  }
  for (const notice of unsaidOf(run)) output.say(notice);
  if (run.state === "failed" || isWarned(run))
    output.say(summaryOf(run, typedCommand(run.command)));
}
