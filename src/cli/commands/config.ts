import type { Command } from "commander";
import type { Command as RunCommand, JobRef } from "../../api/submission.js";
import type { JobView, LearnedView } from "../../api/views.js";
import { blaming } from "../../config/blame.js";
import { configuredJobs, resolveRunSettings, type Config } from "../../config/config.js";
import { checkJobName } from "../../config/job-name.js";
import { runFilesOf } from "../../config/run-options.js";
import { RUN_SETTINGS, type RunSettings } from "../../config/run-settings.js";
import { SCHEDULE_SETTINGS } from "../../config/schedule-settings.js";
import { resolveServerConfig } from "../../config/server-config.js";
import { SERVER_SETTINGS } from "../../config/server-settings.js";
import {
  rowsOf,
  showValue,
  valuesOf,
  type Layer,
  type SettingTable,
} from "../../config/setting.js";
import { askedMemoryText } from "../../core/sizing/guess.js";
import { mean } from "../../core/sizing/statistics.js";
import { formatMib } from "../../core/units.js";
import { connect } from "../../shell/connect.js";
import { currentFolder } from "../../shell/encoding.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { factLines, tableLines, type Cell } from "../../shell/output/table.js";
import { currentConfig, ignoredFileNotice } from "../../shell/project.js";
import { InputSizer } from "../../shell/submit/input-size.js";
import { fileFinderFor } from "../../shell/submit/submission.js";
import { isKnownJob, unknownJobText } from "../../shell/unknown-job.js";
import {
  askedRestText,
  clampedText,
  learnedOriginText,
  learnedState,
  learnedText,
  raiseText,
  unappliedText,
} from "../../wording/job.js";
import { sparkline } from "../text/sparkline.js";

export function define(command: Command): void {
  addExamples(command.description("Show the configuration."), "snug config show train");
  const show = command
    .command("show")
    .usage("[options] [JOB [-- COMMAND [ARG...]]]")
    .summary("show each setting and its source")
    .description(
      "Show each setting and its source; for a job, also what it learned. " +
        "With a command, the figures are those that a run of it would get. " +
        "The settings of snug run may be given, to see their effect. For shell text, give sh -c TEXT.",
    )
    .argument("[JOB...]")
    .option("--json", "print JSON");
  const flags = addFlags(show, RUN_SETTINGS, { hidden: true });
  addExamples(
    show,
    "snug config show",
    "snug config show train --sizing percentile",
    "snug config show sort -- sort small.txt",
  );
  show.action(async (words: string[], options: { json?: boolean }) => {
    const { job, argv } = splitCommand(words);
    const name = job.length === 0 ? null : blaming("the job", () => checkJobName(job.join(" ")));
    await showConfig(name, argv, flags.read(), options.json === true);
  });
}

/** With no word before it, `--` only lets a job's name begin with a dash. */
function splitCommand(words: string[]): { job: string[]; argv: string[] } {
  const dashes = process.argv.indexOf("--");
  const before = words.length - (dashes < 0 ? 0 : process.argv.length - dashes - 1);
  const at = before > 0 ? before : words.length;
  return { job: words.slice(0, at), argv: words.slice(at) };
}

async function showConfig(
  name: string | null,
  argv: string[],
  flags: Layer<RunSettings>,
  asJson: boolean,
): Promise<void> {
  const config = await currentConfig();
  const { folder: project, ignoredFile } = config.project;
  if (ignoredFile !== null) say(ignoredFileNotice(ignoredFile));
  const settings = resolveRunSettings(config, name, flags);
  const server = await resolveServerConfig({}, process.env);
  const view = name === null ? null : await jobView({ project, name }, argv, settings, config);
  const timing = config.files.map((file) => file.jobs.get(name ?? "")).find((job) => job?.schedule);
  const files = config.files.map(({ path }) => path);
  if (asJson) {
    return printJson({
      job: name,
      project,
      files,
      jobs: configuredJobs(config),
      settings: settingsJson(RUN_SETTINGS, settings),
      schedule: timing ? settingsJson(SCHEDULE_SETTINGS, timing) : null,
      server: settingsJson(SERVER_SETTINGS, server),
      learned: view?.learned ?? null,
    });
  }
  const facts = factLines([
    ["job", name],
    ["project", project || "none (no snug.toml or git root above this folder)"],
    ["files", files.join(", ") || "none"],
    ["jobs", (name === null && configuredJobs(config).join(", ")) || null],
  ]);
  printLines([...facts, "", ...settingsLines("SETTING", RUN_SETTINGS, settings)]);
  if (timing) printLines(["", ...settingsLines("SCHEDULE", SCHEDULE_SETTINGS, timing)]);
  if (name === null) printLines(["", ...settingsLines("SERVER", SERVER_SETTINGS, server)]);
  if (view !== null) printLines(["", ...factLines(learnedFacts(view))]);
}

/** Settings that nothing here gives are taken from the job's latest submission. */
async function jobView(
  job: JobRef,
  argv: string[],
  settings: Layer<RunSettings>,
  config: Config,
): Promise<JobView> {
  const client = connect();
  const values = valuesOf(settings);
  const { cpus, memory, sizing, learn, input = [], cwd = currentFolder() } = values;
  // A file's inputs may not exist yet, or hold a placeholder. One given as a flag must exist.
  const sizer = new InputSizer(cwd, settings.input?.source !== "flag");
  const inputBytes = sizer.totalBytes(input);
  const options = { cpus, memory, sizing, learn };
  const asking =
    argv.length === 0
      ? client.job(job, { ...options, input_bytes: inputBytes })
      : client.callRepeatably("POST /v1/job/size", {
          ...job,
          ...options,
          command: { ...measuredCommand(argv, values, cwd), input_bytes: inputBytes },
          cwd,
          extra_env: values.env,
        });
  const [view, known] = await Promise.all([asking, client.jobs()]);
  const configured = configuredJobs(config);
  if (!isKnownJob(job, known) && !configured.includes(job.name)) {
    say(unknownJobText(job, known, configured));
  }
  return view;
}

function measuredCommand(argv: string[], settings: Partial<RunSettings>, cwd: string): RunCommand {
  const stdin = settings.stdin === "-" ? undefined : settings.stdin;
  const command = { argv, stdin, ...runFilesOf(settings, cwd) };
  const finder = fileFinderFor({ settings }, { cwd, options: settings });
  return { ...command, found_bytes: finder?.bytesOf(command) };
}

function learnedFacts(job: JobView): [string, Cell][] {
  const { learned } = job;
  const { like_latest: latest } = learned;
  const figures = learnedText(job);
  const origin = learnedOriginText(job);
  return [
    ["learned", figures === null ? origin : `${figures}, ${origin}`],
    ["how", figures === null ? null : learned.source],
    [
      "latest",
      latest ? `${formatMib(latest.memory_mb)} for a run like it: ${latest.source}` : null,
    ],
    ["under", `${askedMemoryText(job)} memory, ${askedRestText(job)}`],
    ["clamped", clampedText(job)],
    ["status", [learnedState(job), unappliedText(job)].filter(Boolean).join("; ")],
    ["killed", raiseText(job)],
    ["need", needText(learned)],
    ["scratch", learned.scratch_text],
    ...learned.notes.map((note): [string, Cell] => ["note", note]),
  ];
}

/** `700 MB; its shape is ▁▁▂▅█▃, 310 MB on average`. */
function needText({ need_memory_mib: needMib, shape_memory_mib: shape }: LearnedView): Cell {
  if (needMib === null) return null;
  if (shape === null) return `${formatMib(needMib)}; it has no shape yet`;
  const meanMib = Math.round(mean(shape) ?? 0);
  return `${formatMib(needMib)}; its shape is ${sparkline(shape)}, ${formatMib(meanMib)} on average`;
}

const BUILT_IN = "built-in";

/** Settings with their sources, for people and for scripts. */
function settingsJson<Values>(
  table: SettingTable<Values>,
  layer: Layer<Values>,
): Record<string, { value: unknown; source: string; place: string | null }> {
  return Object.fromEntries(
    rowsOf(table).map(({ key, kind, builtIn }) => {
      const given = layer[key];
      const plain = given?.value ?? builtIn ?? null;
      const value = kind.secret && plain !== null ? showValue(kind, plain) : plain;
      const entry = { value, source: given?.source ?? BUILT_IN, place: given?.place ?? null };
      return [kind.unit === undefined ? key : `${key}_${kind.unit}`, entry];
    }),
  );
}

function settingsLines<Values>(
  title: string,
  table: SettingTable<Values>,
  layer: Layer<Values>,
): string[] {
  const rows = rowsOf(table).map(({ key, kind, builtIn }): Cell[] => {
    const given = layer[key];
    const value = given?.value ?? builtIn;
    const shown = value === undefined ? null : showValue(kind, value);
    return [key, shown, given?.place ?? { text: BUILT_IN, style: "dim" }];
  });
  return tableLines([{ title }, { title: "VALUE", shrinks: true }, { title: "SOURCE" }], rows);
}
