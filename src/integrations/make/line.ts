/** One line of a build as a run: a recipe's text for a shell, or a command for a compiler's launcher. */
import { statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import type { Command } from "commander";
import { jobNameOf } from "../../config/job-name.js";
import { findProject } from "../../config/project.js";
import { RUN_SETTINGS, type RunSettings } from "../../config/run-settings.js";
import type { Layer } from "../../config/setting.js";
import { commandText } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import { THIS_PROCESS, type Caller } from "../../shell/caller.js";
import { connect } from "../../shell/connect.js";
import { addExamples, addFlags, type Flags } from "../../shell/flags.js";
import { Destination } from "../../shell/follow/destination.js";
import { shareNotices } from "../../shell/output/notices.js";
import { STDOUT } from "../../shell/output/print.js";
import { runAttached } from "../../shell/run-attached.js";
import type { Invocation } from "../../shell/submit/invocation.js";
import { isStreamInput } from "../../shell/submit/stdin.js";
import { isPrivateFolder } from "../../system/owner.js";
import { orNull } from "../../system/system-error.js";
import { hookCommand, toolInvocation, type ToolRun } from "../tool-run.js";
import { compilationOf, CompilerOutput, isProbe, reportsEarly, RustcOutput } from "./compiler.js";

const STDIN = 0;
const NO_INPUT = "/dev/null";
const JOB_OPTION = "--job=";
const PIPED_NOTICE =
  "recipes will not see what is piped into make; give it a file with <, or </dev/null";

export interface Line {
  /** A shell's flags and its text, or a program and its arguments. */
  words: string[];
  isRecipe: boolean;
  /** It needs no queue. */
  isProbe: boolean;
  target: string | undefined;
  flags: Layer<RunSettings>;
}

/** Runs a line that has no helper. */
export async function runLineHere(args: string[]): Promise<number> {
  const line = readLine(args, THIS_PROCESS) ?? lineCommand().command.help();
  if (line.isProbe) {
    const { Foreground } = await import("../../shell/child.js");
    leaveJobServer(process.env);
    return new Foreground().run(line.words, process.env, "inherit");
  }
  const folder = placesFolder();
  if (isPrivateFolder(folder)) shareNotices(folder, process.ppid);
  const { invocation, destination } = await lineRun(line, THIS_PROCESS, process.ppid);
  return runAttached(connect(), invocation, { destination });
}

/** Null if it asks for help. */
export function readLine(args: string[], caller: Caller): Line | null {
  const start = args.findIndex((word) => !word.startsWith("--"));
  const isRecipe = /^[-+]/.test(args[start] ?? "-");
  // A shell's flags may stand among snug's options.
  const leading = args.slice(0, isRecipe ? -1 : start);
  const shellFlags = leading.filter((word) => !word.startsWith("--"));
  if (isRecipe && !shellFlags.some((flag) => /^-[a-z]*c[a-z]*$/i.test(flag))) {
    if (args.includes("--help") || args.includes("-h")) return null;
    throw new InputError("snug-sh takes -c TEXT, or a compiler's command; see snug-sh --help");
  }
  const options = leading.filter((word) => word.startsWith("--") && word !== "--");
  if (options.includes("--help")) return null;
  const words = [...shellFlags, ...args.slice(leading.length)];
  const settings = options.filter((word) => !word.startsWith(JOB_OPTION));
  return {
    words,
    isRecipe,
    isProbe: !isRecipe && isProbe(words),
    target: options.findLast((word) => word.startsWith(JOB_OPTION))?.slice(JOB_OPTION.length),
    flags: settings.length === 0 ? {} : flagsOf(settings, caller).read(caller.folder()),
  };
}

export async function lineRun(
  line: Line,
  caller: Caller,
  parentPid: number,
): Promise<{ invocation: Invocation; destination: Destination }> {
  leaveJobServer(caller.env);
  const { words, isRecipe, flags } = line;
  const isRecursive = isRecipe && callsMake(words.at(-1) ?? "");
  const isLive = !isRecipe && reportsEarly(words);
  const asked: ToolRun["asked"] = {
    quiet: true,
    tty: false,
    stdin: flags.stdin?.value ?? lineInput(caller, isRecipe ? parentPid : null),
    // Lines share one stdout, from which a killed attempt's part could not be taken back.
    hold: !caller.isTerminal(STDOUT) && !isRecursive && !isLive,
    // A make that is started again takes the files that were being written for finished targets.
    rerun: isRecursive ? false : undefined,
  };
  const work = isRecipe ? recipeWork(line, caller) : compilerWork(line, caller);
  const Output = isRecipe ? Destination : isLive ? RustcOutput : CompilerOutput;
  return {
    invocation: await toolInvocation({ ...work, flags, asked }, caller),
    destination: new Output(caller),
  };
}

/** A helper has no way to read a line's input. */
export function needsOwnProcess(invocation: Invocation): boolean {
  const { tty, stdin = "-" } = invocation.settings;
  return (
    tty === true || stdin === "-" || stdin === "/dev/stdin" || isStreamInput(invocation, stdin)
  );
}

function lineCommand(caller = THIS_PROCESS): { command: Command; flags: Flags<RunSettings> } {
  const command = hookCommand("snug-sh", (message) => caller.say(message))
    .usage("[--job=TARGET] [--OPTION[=VALUE]...] ([SHELL FLAG...] -c TEXT | COMPILER [ARG...])")
    .description(
      "A shell for make and a launcher for compilers, which runs each line as snug run would, with its options.",
    )
    .option("--job <TARGET>", "the target that the line learns as");
  addExamples(
    command,
    "make -j SHELL=snug-sh",
    "make -j SHELL='snug-sh --job=$@ --priority=-1'",
    "cmake -G Ninja -DCMAKE_C_COMPILER_LAUNCHER=snug-sh ..",
    "RUSTC_WRAPPER=snug-sh cargo build",
  );
  const without: (keyof RunSettings)[] = ["max_failures", "detach", "tty"];
  return { command, flags: addFlags(command, RUN_SETTINGS, { without, hidden: true }) };
}

/** The lines of a build have the same options, and a parser is slow to make. */
let lastParsed: { text: string; flags: Flags<RunSettings> } | null = null;

function flagsOf(options: string[], caller: Caller): Flags<RunSettings> {
  const text = options.join("\0");
  if (lastParsed?.text === text) return lastParsed.flags;
  const { command, flags } = lineCommand(caller);
  command.parse(options, { from: "user" });
  lastParsed = { text, flags };
  return flags;
}

/** The script `snug-sh` makes it. */
function placesFolder(): string {
  const { XDG_RUNTIME_DIR, TMPDIR } = process.env;
  return `${XDG_RUNTIME_DIR || TMPDIR || "/tmp"}/snug-sh-${process.getuid?.()}`;
}

/** The job server is out of the run's reach. Without one, a make in it starts its own. */
function leaveJobServer(env: NodeJS.ProcessEnv): void {
  for (const name of ["MAKEFLAGS", "MFLAGS", "CARGO_MAKEFLAGS"]) {
    const flags = env[name];
    if (flags !== undefined) env[name] = flags.replace(/ --jobserver-(auth|fds)=\S+/g, "");
  }
}

/** Every line can read a file. A pipe could go to one line only, and may never end. */
function lineInput(caller: Caller, makePid: number | null): string {
  const stats = caller.stat(STDIN);
  if (stats.isFile() && stats.nlink > 0) return caller.realPath(STDIN);
  if (makePid === null || (!stats.isFIFO() && !stats.isFile())) return NO_INPUT;
  // make gives its own input to one line at a time, and an empty pipe to the others.
  const isMakes = stats.ino === orNull(() => statSync(`/proc/${makePid}/fd/${STDIN}`).ino);
  if (isMakes && caller.unsaid([PIPED_NOTICE]).length > 0) caller.say(PIPED_NOTICE);
  return NO_INPUT;
}

const OUTPUT_OPTION = /\s-o\s+([\w./+@][\w./+@-]*)(?=[\s;&|)]|$)/;
const REDIRECTION = /(?<![02-9>])>\s*(?!\/dev\/)([\w./+@-]+)(?=[\s;&|)]|$)/;

type Work = Pick<ToolRun, "name" | "command" | "near">;

/** Where make has not named the target, it is the file that the line writes. */
function recipeWork({ words, target: given, flags }: Line, caller: Caller): Work {
  const text = words.at(-1) ?? "";
  const target = given || (OUTPUT_OPTION.exec(text) ?? REDIRECTION.exec(text))?.[1];
  return {
    name: target === undefined ? text : lineName(caller, target, jobNameOf(text)),
    command: [flags.use_shell?.value ?? (caller.env.SNUG_SH_SHELL || "/bin/sh"), ...words],
  };
}

/** It belongs to the project of its output, as Cargo compiles a dependency in a folder of its own. */
function compilerWork({ words, target: given }: Line, caller: Caller): Work {
  const { output, program } = compilationOf(words);
  const target = given || output;
  if (target === null) return { name: commandText(words), command: words };
  const near = dirname(resolve(caller.folder(), target));
  return { name: lineName(caller, target, program, near), command: words, near };
}

/** `TARGET: PROGRAM`, so that a target's `mkdir` and its `cc` do not share a history. */
function lineName(caller: Caller, target: string, program: string, near?: string): string {
  const here = caller.folder();
  const rootOf = (folder: string): string => findProject(folder, caller.env).folder;
  const root = (near && rootOf(near)) || rootOf(here) || here;
  return `${relative(root, resolve(here, target))}: ${program}`;
}

function callsMake(text: string): boolean {
  if (!text.includes("make")) return false;
  return jobNameOf(text)
    .split(" + ")
    .some((name) => /^g?make( |$)/.test(name));
}
