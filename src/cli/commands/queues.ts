import type { Command } from "commander";
import type { QueueView } from "../../api/views.js";
import { SERVER_PAUSED } from "../../core/pause-text.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";
import { labelsText } from "../../wording/labels.js";
import { oldestWaitText, servedByText } from "../../wording/queue.js";

const COLUMNS: ColumnOf<QueueView>[] = [
  { title: "HASH", align: "right", cell: (queue) => queue.hash },
  { title: "LABELS", shrinks: true, cell: (queue) => labelsText(queue.labels) },
  { title: "WAITING", align: "right", cell: (queue) => queue.waiting },
  { title: "RUNNING", align: "right", cell: (queue) => queue.running },
  { title: "OLDEST", align: "right", cell: (queue) => oldestWaitText(queue) },
  { title: "SERVED BY", shrinks: true, cell: servedByCell },
];

export function define(command: Command): void {
  command
    .description(
      "List the queues. Each set of labels that runs ask for makes one; none is defined.",
    )
    .option("--json", "print JSON");
  addExamples(command, "snug queues");
  command.action(async (options: { json?: boolean }) => {
    const client = connect(failIfHalted);
    const queues = await client.queues();
    if (options.json) return printJson(queues);
    if ((await client.status()).paused) say(SERVER_PAUSED);
    if (queues.length === 0) return say("no queues yet; snug submit --on KEY=VALUE makes one");
    printLines(listLines(COLUMNS, queues));
  });
}

function servedByCell(queue: QueueView): Cell {
  return { text: servedByText(queue), style: queue.serving_workers === 0 ? "red" : undefined };
}
