import { statSync, writeFileSync } from "node:fs";
import { Option, type Command } from "commander";
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { parseSizeBytes } from "../../core/sizing/request.js";
import { advise, warningLines, type Advice } from "../../history/advice/advise.js";
import { headline } from "../../history/advice/figures.js";
import { adviceJson } from "../../history/advice/json.js";
import {
  SETTINGS_LANGUAGES,
  writeSettings,
  type SettingsLanguage,
} from "../../history/advice/settings.js";
import { SACCT_COLUMNS } from "../../history/formats/sacct-job.js";
import { isOwnReport } from "../../history/report/own-report.js";
import { reportHtml } from "../../history/report/report.js";
import { addExamples } from "../../shell/flags.js";
import { print, printJson, printLines, say } from "../../shell/output/print.js";
import { systemCause } from "../../system/system-error.js";
import { adviceTable } from "../text/advice-table.js";
import { addReading, readOptions, sayTally, type ReadingFlags } from "../text/history-reading.js";

interface Flags extends ReadingFlags {
  emit?: SettingsLanguage;
  html?: string;
  requested?: string;
}

const WARNINGS_SHOWN = 10;

export function define(command: Command): void {
  const emit = new Option("--emit <LANGUAGE>", "print the advice as settings");
  command
    .description(
      "Suggest each job's memory, CPUs and time from other tools' records. It stores nothing.",
    )
    .addOption(emit.choices(SETTINGS_LANGUAGES).conflicts("json"))
    .option("--html <FILE>", "also write a report with plots, as one file")
    .option("--requested <SIZE>", "what runs asked for, where their records do not say");
  addReading(command);
  addExamples(
    command,
    "snug advise results/pipeline_info --html advice.html",
    "snug advise trace.txt --emit nextflow > sized.config",
    `job=${SACCT_COLUMNS[0]}`,
    `use=${SACCT_COLUMNS[1]}`,
    "sacct -P -S now-30days -o $job,$use | snug advise -",
  );
  command.action(run);
}

async function run(paths: string[], flags: Flags): Promise<void> {
  const { emit, html } = flags;
  const requestedBytes = flags.requested === undefined ? undefined : requested(flags.requested);
  if (html !== undefined) refuseToOverwrite(html);
  const advice = await advise(paths, { ...readOptions(flags), requestedBytes });
  const isEmpty = advice.jobs.length === 0;
  if (isEmpty && (emit ?? html) !== undefined) {
    sayTally(advice.tally);
    throw new InputError("no successful run has a memory peak, so there is no advice to write");
  }
  if (html !== undefined) await writeReport(html, advice, paths);
  if (flags.json) printJson(adviceJson(advice));
  else if (emit !== undefined) printSettings(emit, advice);
  else if (!isEmpty) printLines([...adviceTable(advice.jobs), "", headline(advice)]);
  sayRemarks(advice);
  if (html !== undefined) say(`wrote ${html}`);
}

function requested(text: string): number {
  return blaming(`--requested ${excerpt(text)}`, () => {
    const bytes = parseSizeBytes(text);
    if (bytes === 0) throw new InputError("give a size above 0");
    return bytes;
  });
}

/** `--html *.txt` would take the first trace for the report's name, and `report.html` is Nextflow's. */
function refuseToOverwrite(file: string): void {
  const isFree = onReportFile(file, () => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats === undefined || !stats.isFile() || stats.size === 0 || isOwnReport(file);
  });
  if (isFree) return;
  throw new InputError(
    `--html ${file}: that would overwrite a file that is not snug's report; give a new name`,
  );
}

async function writeReport(file: string, advice: Advice, paths: readonly string[]): Promise<void> {
  const page = await reportHtml(advice, paths);
  onReportFile(file, () => writeFileSync(file, page));
}

function onReportFile<Result>(file: string, act: () => Result): Result {
  try {
    return act();
  } catch (error) {
    throw new InputError(`--html ${file}: ${systemCause(error)}`);
  }
}

function printSettings(language: SettingsLanguage, advice: Advice): void {
  const { text, omitted, remarks } = writeSettings(language, advice);
  if (omitted.length === advice.jobs.length) {
    throw new InputError(`${remarks.join("; ")}; that leaves nothing to write`);
  }
  print(text);
  remarks.forEach(say);
}

function sayRemarks({ jobs, tally, total }: Advice): void {
  sayTally(tally);
  const warnings = warningLines(jobs);
  warnings.slice(0, WARNINGS_SHOWN).forEach(say);
  if (warnings.length > WARNINGS_SHOWN) {
    say(`and ${warnings.length - WARNINGS_SHOWN} more warnings, which --json lists`);
  }
  if (jobs.length === 0) {
    say("no successful run has a memory peak, so there is no advice");
  } else if (total.savedGibHours === null && total.usedGibHours !== null) {
    say("to see the saving, give what the runs asked for, as in --requested 8G");
  }
}
