import type { Command } from "commander";
import type { QueueView } from "../../api/views.js";
import { formatDuration } from "../../core/units.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";
import { labelsText } from "../text/run-table.js";

const COLUMNS: ColumnOf<QueueView>[] = [
  { title: "HASH", align: "right", cell: (queue) => queue.hash },
  { title: "LABELS", shrinks: true, cell: (queue) => labelsText(queue.labels) },
  { title: "WAITING", align: "right", cell: (queue) => queue.waiting },
  { title: "RUNNING", align: "right", cell: (queue) => queue.running },
  {
    title: "OLDEST",
    align: "right",
    cell: ({ oldest_wait_ms: ms }) => (ms === null ? null : formatDuration(ms)),
  },
  { title: "WORKERS", shrinks: true, cell: workersCell },
];

export function define(command: Command): void {
  command
    .description(
      "List the queues. Each set of labels that runs ask for makes one; none is defined.",
    )
    .option("--json", "print JSON");
  addExamples(command, "snug queues");
  command.action(async (options: { json?: boolean }) => {
    const queues = await connect(failIfHalted).queues();
    if (options.json) return printJson(queues);
    if (queues.length === 0) return say("no queues yet; snug submit --on KEY=VALUE makes one");
    printLines(listLines(COLUMNS, queues));
  });
}

function workersCell({ workers, worker_names: names }: QueueView): Cell {
  if (workers === 0) return { text: "none", style: "red" };
  return `${workers}: ${names.join(", ")}${workers > names.length ? ", …" : ""}`;
}
