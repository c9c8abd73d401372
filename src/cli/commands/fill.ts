import type { Command } from "commander";
import { withOverlap } from "../../api/schedules.js";
import { excerpt } from "../../config/blame.js";
import { RUN_SETTINGS, type RunSettings } from "../../config/run-settings.js";
import type { Layer } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { didYouMean } from "../../system/suggest.js";
import { connect } from "../../shell/connect.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { projectFile, readSchedule, scheduledJobs } from "../schedules/configured.js";
import { periodsWithin } from "../schedules/span.js";
import { warnOfLogout } from "../../shell/submit/detached.js";

interface FillOptions {
  from: string;
  to?: string;
  again?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description(
      "Queue a run for each past period of a job's schedule that has none. " +
        "Print the batch, and then the runs that the other periods had. " +
        "Times are by the schedule's clock, and both ends count.",
    )
    .argument("<JOB>", "a job that has a schedule in snug.toml")
    .requiredOption("--from <TIME>", "such as 2026-03-01 or 2026-03-01T14:30")
    .option("--to <TIME>", "the same (now)")
    .option("--again", "also the periods that have a run")
    .option("--dry-run", "print the periods, and queue nothing");
  const { cpus, memory, priority, max_running } = RUN_SETTINGS;
  const flags = addFlags<Pick<RunSettings, "cpus" | "memory" | "priority" | "max_running">>(
    command,
    { cpus, memory, priority, max_running },
  );
  command.option("--json", "print JSON");
  addExamples(command, "snug wait $(snug fill report --from 2026-03-01 --to 2026-03-31)");
  command.action((name: string, options: FillOptions) => fill(name, options, flags.read()));
}

async function fill(name: string, options: FillOptions, flags: Layer<RunSettings>): Promise<void> {
  const file = await projectFile();
  const known = file === undefined ? [] : scheduledJobs(file);
  if (file === undefined || !known.includes(name)) {
    const remedy = didYouMean(name, known, "give its table in snug.toml one");
    throw new InputError(`the job "${excerpt(name)}" has no schedule; ${remedy}`);
  }
  const { schedule, periods } = await readSchedule(file, name, flags);
  const times = periodsWithin(periods, options.from, options.to).map((ms) => periods.zone.text(ms));
  if (times.length === 0) throw new InputError(`"${name}" has no past period in that time`);
  if (options.dryRun) return options.json ? printJson({ periods: times }) : printLines(times);

  const { run, overlap, timezone } = schedule;
  const filled = await connect().fill({
    run: { ...run, options: withOverlap(run.options, overlap) },
    timezone,
    periods: times,
    again: options.again,
  });
  warnOfLogout();
  if (options.json) return printJson(filled);
  const existing = filled.existing.length;
  const left = `; ${count(existing, "period")} had a run already, which --again would repeat`;
  say(`queued ${count(filled.submitted, "run")} of "${name}"${existing > 0 ? left : ""}`);
  // Together these name every period, so `wait` on them means the same however often it is repeated.
  const ids = [filled.batch, ...filled.existing.map(({ run }) => run)];
  printLines([ids.filter((id) => id !== null).join(" ")]);
}
