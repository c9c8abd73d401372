import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import type { Schedule, ScheduleView } from "../../api/schedules.js";
import type { ConfigFile } from "../../config/file.js";
import { InputError } from "../../core/errors.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { STATE_STYLES } from "../../shell/output/run-text.js";
import { listLines, type Cell, type ColumnOf } from "../../shell/output/table.js";
import { currentProject, ignoredFileNotice } from "../../shell/project.js";
import { warnOfLogout } from "../../shell/submit/detached.js";
import { shownState, stateText } from "../../wording/run.js";
import { projectFile, readSchedule, scheduledJobs } from "../configured-schedules.js";

const HOW = 'give a [jobs.NAME] table of snug.toml a command and schedule = "30 2 * * *"';

const COLUMNS: ColumnOf<ScheduleView>[] = [
  { title: "JOB", shrinks: true, cell: (view) => view.job },
  { title: "SCHEDULE", cell: (view) => view.schedule },
  { title: "NEXT", cell: (view) => view.next_at },
  { title: "LAST", shrinks: true, cell: lastCell },
  { title: "PROJECT", shrinks: true, cell: (view) => view.project },
];

export function define(command: Command): void {
  command.description(
    `Run jobs by the clock: ${HOW}, then apply it. Schedules fire only while the server runs.`,
  );
  addExamples(command, "snug schedule apply");

  addExamples(command.command("apply"), "snug schedule apply")
    .description(
      "Make the server's schedules for this project match its snug.toml: add, change and " +
        "remove. Their runs get this shell's environment.",
    )
    .summary("send this project's schedules to the server")
    .option("--json", "print JSON")
    .action(apply);

  addExamples(command.command("ls"), "snug schedule ls --json")
    .description("List the schedules of every project, and say if this one's are out of date.")
    .summary("list the server's schedules")
    .option("--json", "print JSON")
    .action(list);

  addExamples(command.command("rm"), "snug schedule rm report")
    .description("Stop a schedule until the next apply. Runs that it has submitted go on.")
    .summary("stop one")
    .argument("<JOB>")
    .option("--project <DIR>", "the job's project, if it is not this one")
    .option("--json", "print JSON")
    .action(remove);
}

async function apply(options: { json?: boolean }): Promise<void> {
  const file = await projectFile();
  if (file === undefined) {
    const { ignoredFile } = currentProject();
    throw new InputError(ignoredFile ? ignoredFileNotice(ignoredFile) : `no snug.toml; ${HOW}`);
  }
  const schedules = await schedulesOf(file);
  const applied = await connect().applySchedules({ project: dirname(file.path), schedules });
  if (options.json) return printJson(applied);
  for (const { name } of applied.removed) say(`removed the schedule of "${name}"`);
  if (schedules.length === 0) return say(`this project has no schedules; ${HOW}`);
  printLines(listLines(COLUMNS, applied.schedules));
  say("schedules fire only while the server runs; after a reboot, run snug server start");
  warnOfLogout();
}

async function list(options: { json?: boolean }): Promise<void> {
  const views = await connect().schedules();
  if (options.json) printJson(views);
  else if (views.length > 0) printLines(listLines(COLUMNS, views));
  // A mistake in the file must not hide what the server has.
  const notice = await driftNotice(views).catch((error: Error) => error.message);
  if (notice !== null) say(notice);
  else if (views.length === 0 && !options.json) say(`no schedules; ${HOW}, and apply it`);
}

async function remove(name: string, options: { project?: string; json?: boolean }): Promise<void> {
  const project =
    options.project === undefined ? currentProject().folder : resolve(options.project);
  const removed = await connect().removeSchedule({ project, name });
  if (options.json) printJson(removed);
  else say(`removed the schedule of "${name}"; apply brings it back while snug.toml has it`);
}

async function schedulesOf(file: ConfigFile): Promise<Schedule[]> {
  const schedules: Schedule[] = [];
  for (const name of scheduledJobs(file)) schedules.push((await readSchedule(file, name)).schedule);
  return schedules;
}

async function driftNotice(views: ScheduleView[]): Promise<string | null> {
  const file = await projectFile();
  if (file === undefined) return null;
  const own = views.filter((view) => view.project === dirname(file.path));
  const applied = new Map(own.map((view) => [view.job, view.revision]));
  const wanted = new Map((await schedulesOf(file)).map((one) => [one.run.job.name, one.revision]));
  const names = new Set([...applied.keys(), ...wanted.keys()]);
  const differing = [...names].filter((name) => applied.get(name) !== wanted.get(name));
  if (differing.length === 0) return null;
  return `snug.toml differs from the server for ${differing.join(", ")}; run snug schedule apply`;
}

function lastCell({ last, last_run: run }: ScheduleView): Cell {
  if (last === null) return null;
  if (last.run === null) {
    // The run that was in the way may have ended since.
    const before = run === null ? "" : `; run ${run.id} ${stateText(run)}`;
    return { text: `skipped: ${last.skipped}${before}`, style: "red" };
  }
  if (run === null) return `run ${last.run}, pruned`;
  return { text: `run ${run.id} ${stateText(run)}`, style: STATE_STYLES[shownState(run)] };
}
