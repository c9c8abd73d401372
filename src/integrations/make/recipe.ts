/** One recipe line of a Makefile as a run. The script `snug-sh` hands it over. */
import { fstatSync, realpathSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isatty } from "node:tty";
import { jobNameOf } from "../../config/job-name.js";
import { RUN_SETTINGS } from "../../config/run-settings.js";
import { InputError } from "../../core/errors.js";
import { connect } from "../../shell/connect.js";
import { currentFolder } from "../../shell/encoding.js";
import { addExamples, addFlags } from "../../shell/flags.js";
import { shareNotices } from "../../shell/output/notices.js";
import { say, STDOUT } from "../../shell/output/print.js";
import { currentProject } from "../../shell/project.js";
import { runAttached } from "../../shell/run-attached.js";
import { isPrivateFolder } from "../../system/owner.js";
import { hookCommand, toolInvocation } from "../tool-run.js";

const STDIN = 0;
const NO_INPUT = "/dev/null";

export async function runRecipeLine(args: string[]): Promise<number> {
  const command = hookCommand("snug-sh")
    .usage("[--job=TARGET] [--OPTION[=VALUE]...] [SHELL FLAG...] -c TEXT")
    .description("A shell for make, which runs each line as snug run would, with its options.")
    .option("--job <TARGET>", "the target that the line learns as");
  addExamples(command, "make -j SHELL=snug-sh", "make -j SHELL='snug-sh --job=$@ --priority=-1'");
  const flags = addFlags(command, RUN_SETTINGS, {
    without: ["max_failures", "detach", "tty"],
    hidden: true,
  });
  const text = args.at(-1) ?? "";
  const leading = args.slice(0, -1);
  const shellFlags = leading.filter((word) => !word.startsWith("--"));
  if (!shellFlags.some((flag) => /^-[a-z]*c[a-z]*$/i.test(flag))) {
    if (args.includes("--help") || args.includes("-h")) command.help();
    throw new InputError("snug-sh takes -c TEXT, as make gives it; see snug-sh --help");
  }
  command.parse(
    leading.filter((word) => word.startsWith("--")),
    { from: "user" },
  );

  leaveJobServer();
  const folder = placesFolder();
  if (isPrivateFolder(folder)) shareNotices(folder, process.ppid);
  const given = flags.read();
  const isRecursive = callsMake(text);
  const invocation = await toolInvocation({
    name: recipeName(text, command.opts<{ job?: string }>().job),
    command: [
      given.use_shell?.value ?? (process.env.SNUG_SH_SHELL || "/bin/sh"),
      ...shellFlags,
      text,
    ],
    flags: given,
    asked: {
      quiet: true,
      tty: false,
      stdin: given.stdin?.value ?? recipeInput(),
      // Lines share one stdout, from which a killed attempt's part could not be taken back.
      hold: !isatty(STDOUT) && !isRecursive,
      // A make that is started again takes the files that were being written for finished targets.
      rerun: isRecursive ? false : undefined,
    },
  });
  return runAttached(connect(), invocation);
}

/** The script `snug-sh` makes it. */
function placesFolder(): string {
  const { XDG_RUNTIME_DIR, TMPDIR } = process.env;
  return `${XDG_RUNTIME_DIR || TMPDIR || "/tmp"}/snug-sh-${process.getuid?.()}`;
}

/** The job server is out of the run's reach. Without one, a make in it starts its own. */
function leaveJobServer(): void {
  const { MAKEFLAGS: makeFlags } = process.env;
  if (makeFlags === undefined) return;
  process.env.MAKEFLAGS = makeFlags.replace(/ --jobserver-(auth|fds)=\S+/, "");
}

/** Every line can read a file. A pipe could go to one line only, and may never end. */
function recipeInput(): string {
  const stats = fstatSync(STDIN);
  if (stats.isFile() && stats.nlink > 0) return realpathSync("/dev/stdin");
  if (!stats.isFIFO() && !stats.isFile()) return NO_INPUT;
  // make gives its own input to one line at a time, and an empty pipe to the others.
  const makes = statSync(`/proc/${process.ppid}/fd/${STDIN}`, { throwIfNoEntry: false });
  if (stats.ino === makes?.ino) {
    say("recipes will not see what is piped into make; give it a file with <, or </dev/null");
  }
  return NO_INPUT;
}

const OUTPUT_OPTION = /\s-o\s+([\w./+@][\w./+@-]*)(?=[\s;&|)]|$)/;
const REDIRECTION = /(?<![02-9>])>\s*(?!\/dev\/)([\w./+@-]+)(?=[\s;&|)]|$)/;

/**
 * `TARGET: PROGRAM`, so that a target's `mkdir` and its `cc` do not share a history. Where make has
 * not named the target, it is the file that the line writes; failing that, the line is its own name.
 */
function recipeName(text: string, given: string | undefined): string {
  const target = given || (OUTPUT_OPTION.exec(text) ?? REDIRECTION.exec(text))?.[1];
  if (target === undefined) return text;
  const here = currentFolder();
  return `${relative(currentProject().folder || here, resolve(here, target))}: ${jobNameOf(text)}`;
}

function callsMake(text: string): boolean {
  return jobNameOf(text)
    .split(" + ")
    .some((name) => /^g?make( |$)/.test(name));
}
