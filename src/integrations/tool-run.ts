/** From what another tool asks for to an invocation and a submission. */
import { fstatSync } from "node:fs";
import { Command } from "commander";
import type { RunOptions, Submission } from "../api/submission.js";
import type { Client } from "../client/client.js";
import { templateName } from "../config/job-name.js";
import { RUN_SETTINGS, type RunSettings } from "../config/run-settings.js";
import type { Layer } from "../config/setting.js";
import type { CommandLine } from "../core/command-text.js";
import type { Caller } from "../shell/caller.js";
import { addFlags, type Flags } from "../shell/flags.js";
import { print, say, STDERR, STDOUT } from "../shell/output/print.js";
import { InputSizer } from "../shell/submit/input-size.js";
import { makeInvocation, type Invocation } from "../shell/submit/invocation.js";
import { singleSubmission } from "../shell/submit/submission.js";

/** The tool itself settles these for each run. */
const TOOL_SETTINGS: (keyof RunSettings)[] = [
  "after",
  "cancel_on_disconnect",
  "creates",
  "cwd",
  "detach",
  "hold",
  "in_scratch",
  "input",
  "key",
  "max_failures",
  "quiet",
  "stderr",
  "stdin",
  "stdout",
  "tty",
];

export interface ToolRun {
  name: string;
  command: CommandLine;
  /** snug's own flags. They and the job's table beat what the tool asks, which beats the defaults. */
  flags: Layer<RunSettings>;
  asked: Partial<RunSettings>;
  /** The tool's figure for memory. As a `floor`, it is lowered only under an explicit `auto`. */
  guess?: RunOptions["memory_guess"];
  /** A folder whose project, if it is in one, the run belongs to. */
  near?: string;
}

export interface ToolInvocation extends Invocation {
  guess: RunOptions["memory_guess"];
  /** A line for each thing that the tool asked for and the job's table sets otherwise. */
  overruled: string[];
}

export async function toolInvocation(run: ToolRun, caller?: Caller): Promise<ToolInvocation> {
  const { command } = run;
  const typed = typeof command === "string" ? { words: [], shell: command } : { words: command };
  const name = templateName(run.name);
  const { sources, ...invocation } = await makeInvocation(
    { ...typed, isLiteral: true, near: run.near },
    run.flags,
    () => name,
    caller,
  );
  const asked: Partial<RunSettings> = {
    cwd: invocation.caller.folder(),
    in_scratch: false,
    ...run.asked,
  };
  const allowsLowering = sources.memory?.value.startsWith("auto") === true;
  if (run.guess && !allowsLowering) asked.memory = "auto";

  const settings = { ...invocation.settings };
  const overruled: string[] = [];
  for (const [key, value] of Object.entries(asked)) {
    if (value === undefined) continue;
    const { source, place } = sources[key as keyof RunSettings] ?? {};
    if (source === "job") overruled.push(`${place} sets this job's ${key}, and that holds`);
    else if (source !== "flag") Object.assign(settings, { [key]: value });
  }
  const guess = run.guess && { mib: run.guess.mib, floor: run.guess.floor && !allowsLowering };
  return { ...invocation, cwd: settings.cwd ?? invocation.cwd, settings, guess, overruled };
}

/**
 * `inputs` are the files that the tool names, some of which may be elsewhere or yet to be made.
 * `isAwaited` says that the tool polls until the run ends, so a run that it is part of must lend.
 */
export async function toolSubmission(
  client: Client,
  invocation: ToolInvocation,
  { inputs, isAwaited }: { inputs: string[]; isAwaited: boolean },
): Promise<Submission> {
  const submission = await singleSubmission(client, invocation, "kept");
  const inputBytes = new InputSizer(invocation.cwd, true).totalBytes(inputs);
  return {
    ...submission,
    commands: submission.commands.map((command) => ({
      ...command,
      input_bytes: command.input_bytes ?? inputBytes,
    })),
    options: { ...submission.options, memory_guess: invocation.guess },
    parent: submission.parent && { ...submission.parent, tied: isAwaited },
  };
}

/**
 * Says a notice that goes with an answer, unless a tool reads both from one pipe. Such a tool takes
 * the first word or the last for the job's id.
 */
export function sayBesideAnswer(notice: string, isShim: boolean): void {
  const [answers, notices] = [fstatSync(STDOUT), fstatSync(STDERR)];
  const isOnePipe = answers.ino === notices.ino && (answers.isFIFO() || answers.isSocket());
  if (!isShim || !isOnePipe) say(notice);
}

/** A parser of one hook's arguments, whose complaints are one line like snug's others. */
export function hookCommand(name: string, tell = say): Command {
  return new Command(name).exitOverride().configureOutput({
    writeOut: print,
    outputError: (message) => tell(`${name}: ${message.replace(/^error: /, "").split("\n")[0]}`),
  });
}

/** Gives a command the run options that can hold for all the runs of a tool. */
export function addToolFlags(command: Command): Flags<RunSettings> {
  return addFlags(command, RUN_SETTINGS, { without: TOOL_SETTINGS, hidden: true });
}
