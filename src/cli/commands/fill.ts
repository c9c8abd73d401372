import type { Command } from "commander";
import { SCHEDULE_LIMITS, withOverlap } from "../../api/schedules.js";
import { excerpt } from "../../config/blame.js";
import { RUN_SETTINGS, type RunSettings } from "../../config/run-settings.js";
import type { Layer } from "../../config/setting.js";
import { InputError } from "../../core/errors.js";
import { count, DAY_MS } from "../../core/units.js";
import { parseTime } from "../../input/time.js";
import { connect } from "../../shell/connect.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { warnOfLogout } from "../../shell/submit/detached.js";
import type { Periods } from "../../system/periods.js";
import { didYouMean } from "../../system/suggest.js";
import type { TimeZone } from "../../system/time-zone.js";
import { projectFile, readSchedule, scheduledJobs } from "../configured-schedules.js";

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

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** Both ends count, and a date is its whole day. Periods still to come are left to the schedule. */
export function periodsWithin(periods: Periods, from: string, to: string | undefined): number[] {
  const fromMs = spanOf("--from", from, periods.zone).firstMs;
  const toMs = to === undefined ? Infinity : spanOf("--to", to, periods.zone).lastMs;
  if (toMs < fromMs) throw new InputError(`--to ${to} is before --from ${from}`);
  const limit = SCHEDULE_LIMITS.periodsPerFill;
  const found = periods.first(limit + 1, fromMs - 1, Math.min(toMs, Date.now()));
  if (found.length <= limit) return found;
  const furthest = periods.zone.text(found[limit - 1] ?? fromMs);
  throw new InputError(`a fill takes at most ${limit} periods; begin with --to ${furthest}`);
}

function spanOf(flag: string, text: string, zone: TimeZone): { firstMs: number; lastMs: number } {
  const [, date, time, seconds = ":00", offset] = MOMENT.exec(text.trim()) ?? [];
  const readMs = parseTime(`${date}T${time ?? "00:00"}${seconds}${offset ?? "Z"}`);
  if (readMs === null || readMs < 0) {
    const forms = "give a date since 1970, such as 2026-03-01 or 2026-03-01T14:30";
    throw new InputError(`${flag} ${excerpt(text)}: ${forms}`);
  }
  const firstMs = offset === undefined ? zone.instantOf(readMs) : readMs;
  return { firstMs, lastMs: time === undefined ? zone.instantOf(readMs + DAY_MS) - 1 : firstMs };
}
