import type { Command } from "commander";
import type { WorkerView } from "../../api/views.js";
import { ApiError } from "../../client/errors.js";
import { safeText } from "../../core/safe-text.js";
import { count } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { reportFailure } from "../../shell/failure.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { listLines, type ColumnOf } from "../../shell/output/table.js";
import { labelsText } from "../../wording/labels.js";
import { workerFreeText, workerNote } from "../../wording/worker.js";

const COLUMNS: ColumnOf<WorkerView>[] = [
  { title: "NAME", shrinks: true, cell: (worker) => worker.name },
  {
    title: "STATE",
    cell: ({ state }) => ({ text: state, style: state === "ready" ? undefined : "yellow" }),
  },
  { title: "RUNNING", align: "right", cell: (worker) => worker.running },
  { title: "FREE CPUS", align: "right", cell: (worker) => workerFreeText(worker, "cpus") },
  { title: "FREE MEMORY", align: "right", cell: (worker) => workerFreeText(worker, "memory") },
  { title: "FREE GPUS", align: "right", cell: (worker) => workerFreeText(worker, "gpus") },
  { title: "LABELS", shrinks: true, cell: (worker) => labelsText(worker.labels, "id") },
];

const ACTIONS = {
  drain: {
    help: "let workers' running work end, and start no more there",
    done: (worker: WorkerView) => `is draining, with ${count(worker.running, "run")} left`,
  },
  resume: { help: "end workers' drain or quarantine", done: () => "takes work again" },
  remove: { help: "forget workers that are gone for good", done: () => "is forgotten" },
};

export function define(command: Command): void {
  command.description("List the workers, or steer some.").option("--json", "print JSON");
  addExamples(command, "snug workers", "snug workers drain build-3");
  command.action(listWorkers);

  for (const action of ["drain", "resume", "remove"] as const) {
    addExamples(command.command(action), `snug workers ${action} build-3 build-4`)
      .description(ACTIONS[action].help)
      .argument("<NAME...>")
      .option("--json", "print them as a JSON list")
      .action((names: string[], options: { json?: boolean }) => steer(action, names, options));
  }
}

/** A name that is refused does not hold up the others. */
async function steer(
  action: keyof typeof ACTIONS,
  names: string[],
  options: { json?: boolean },
): Promise<void> {
  const client = connect();
  const steered: WorkerView[] = [];
  for (const name of new Set(names)) {
    try {
      const worker = await client.steerWorker(action, name);
      steered.push(worker);
      if (!options.json) say(`${worker.name} ${ACTIONS[action].done(worker)}`);
    } catch (error) {
      const isAboutName =
        error instanceof ApiError && ["not_found", "refused"].includes(error.code);
      if (!isAboutName) throw error;
      process.exitCode = reportFailure(error, undefined);
    }
  }
  if (options.json) printJson(steered);
}

async function listWorkers(options: { json?: boolean }): Promise<void> {
  const workers = await connect().workers();
  if (options.json) return printJson(workers);
  if (workers.length === 0) return say("no workers yet; snug token create --role worker adds one");
  printLines(listLines(COLUMNS, workers));
  const notes = workers.flatMap((worker) => workerNote(worker) ?? []);
  if (notes.length > 0) printLines(["", ...notes.map(safeText)]);
}
