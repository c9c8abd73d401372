/** The schedules that a project's snug.toml describes. */
import { createHash } from "node:crypto";
import type { PeriodRun, Schedule } from "../api/schedules.js";
import { blaming, excerpt } from "../config/blame.js";
import type { ConfigFile, JobLayer } from "../config/file.js";
import { jobNameOf } from "../config/job-name.js";
import { runFilesOf } from "../config/run-options.js";
import type { RunSettings } from "../config/run-settings.js";
import { SCHEDULE_DEFAULTS } from "../config/schedule-settings.js";
import type { Layer } from "../config/setting.js";
import { argvOf } from "../core/command-text.js";
import { InputError } from "../core/errors.js";
import { currentConfig } from "../shell/project.js";
import { makeInvocation } from "../shell/submit/invocation.js";
import { checkArguments, environmentBytes, sharedPart } from "../shell/submit/submission.js";
import { Periods } from "../system/periods.js";
import { localZoneName, TimeZone } from "../system/time-zone.js";

/** The current project's own file, if it has one. */
export async function projectFile(): Promise<ConfigFile | undefined> {
  const config = await currentConfig();
  return config.files.find((file) => file.owner === "project");
}

export function scheduledJobs(file: ConfigFile): string[] {
  return [...file.jobs].filter(([, table]) => table.schedule !== undefined).map(([name]) => name);
}

/** `name` must be one of the file's `scheduledJobs`. */
export async function readSchedule(
  file: ConfigFile,
  name: string,
  flags: Layer<RunSettings> = {},
): Promise<{ schedule: Schedule; periods: Periods }> {
  const table: JobLayer = file.jobs.get(name) ?? {};
  const { value: pattern = "", place = file.path } = table.schedule ?? {};
  if (table.command === undefined) {
    throw new InputError(`${place}: a job with a schedule needs a command in its table`);
  }
  const timezone = table.timezone?.value ?? localZoneName();
  const zone = blaming(
    `${table.timezone?.place ?? "TZ"}: timezone = "${excerpt(timezone)}"`,
    () => new TimeZone(timezone),
  );
  const periods = blaming(`${place}: schedule = "${excerpt(pattern)}"`, () =>
    possiblePeriods(pattern, zone),
  );
  const timing = {
    schedule: pattern,
    timezone,
    overlap: table.overlap?.value ?? SCHEDULE_DEFAULTS.overlap,
    catch_up: table.catch_up?.value ?? SCHEDULE_DEFAULTS.catch_up,
  };
  const run = await periodRun(name, flags);
  // The environment differs from shell to shell, and that is no change of the schedule.
  const described = JSON.stringify([
    timing,
    { ...run, env: null, umask: null, surroundings: undefined },
  ]);
  const revision = createHash("sha256").update(described).digest("hex").slice(0, 16);
  return { schedule: { ...timing, run, revision }, periods };
}

function possiblePeriods(pattern: string, zone: TimeZone): Periods {
  const periods = new Periods(pattern, zone);
  if (periods.after(Date.now()) === null) throw new InputError("no date matches it");
  return periods;
}

/** What `snug submit NAME` would send, so that scheduled and manual runs are one job. */
async function periodRun(name: string, flags: Layer<RunSettings>): Promise<PeriodRun> {
  const invocation = await makeInvocation({ words: [name], isLiteral: false }, flags, jobNameOf);
  const { after, key, stdin } = invocation.sources;
  const single = after ?? key;
  if (single) throw new InputError(`${single.place}: a scheduled job cannot have after or key`);
  if (stdin?.value === "-") throw new InputError(`${stdin.place}: a scheduled job needs a file`);

  const { job, options, cwd, env, extra_env, umask, surroundings } = sharedPart(invocation, "kept");
  const argv = argvOf(invocation.command, invocation.settings.use_shell);
  checkArguments(argv, environmentBytes(env));
  return {
    job,
    commands: [{ argv, ...runFilesOf(invocation.settings, cwd) }],
    options,
    cwd,
    env,
    extra_env,
    umask,
    surroundings,
    stdin: stdin?.value,
  };
}
