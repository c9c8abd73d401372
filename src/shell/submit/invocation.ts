/** From the words and flags of `run`, `submit` or `map` to a command, a job and its settings. */
import { dirname } from "node:path";
import type { Command } from "commander";
import { domainOptionsOf, wantsScratch, type DomainOptions } from "../../api/domains.js";
import type { JobRef } from "../../api/submission.js";
import { blaming } from "../../config/blame.js";
import { withArguments } from "../../config/command-line.js";
import {
  configuredJobs,
  fileWithCommand,
  loadConfig,
  resolveRunSettings,
  type Config,
} from "../../config/config.js";
import { checkJobName } from "../../config/job-name.js";
import { findProject, type Project } from "../../config/project.js";
import { RUN_SETTINGS, type RunSettings } from "../../config/run-settings.js";
import { valuesOf, type Layer } from "../../config/setting.js";
import { scratchDomainsOf } from "../../config/storage-settings.js";
import type { CommandLine } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import { THIS_PROCESS, type Caller } from "../caller.js";
import { addFlags } from "../flags.js";

export interface Invocation {
  caller: Caller;
  job: JobRef;
  command: CommandLine;
  cwd: string;
  settings: Partial<RunSettings>;
  /** The jobs that have a command, for a word about a mistyped one. */
  runnableJobs: string[];
  /** Given with `--scratch`. */
  domains?: DomainOptions[];
}

export type ReadInvocation = (
  words: string[],
  nameOf: (command: CommandLine) => string,
) => Promise<Invocation>;

interface Typed {
  words: string[];
  /** The words came after `--`, so the first is a program even if a job has its name. */
  isLiteral: boolean;
  job?: string;
  shell?: string;
  /** A folder whose project, if it is in one, the work belongs to. */
  near?: string;
}

/** Gives a command the run options, less some, and returns the function that reads them. */
export function addRunOptions(command: Command, without: (keyof RunSettings)[]): ReadInvocation {
  command
    .passThroughOptions()
    .option("-c, --shell <TEXT>", "run this shell text, in place of a command")
    .option("--job <NAME>", "the job that it learns as (named for the command)");
  const flags = addFlags(command, RUN_SETTINGS, { without });
  return (words, nameOf) => {
    const isLiteral = process.argv.at(-command.args.length - 1) === "--";
    const { job, shell } = command.opts<{ job?: string; shell?: string }>();
    return makeInvocation({ words, isLiteral, job, shell }, flags.read(), nameOf);
  };
}

/** `sources` says where each setting came from. */
export async function makeInvocation(
  typed: Typed,
  flags: Layer<RunSettings>,
  nameOf: (command: CommandLine) => string,
  caller: Caller = THIS_PROCESS,
): Promise<Invocation & { sources: Layer<RunSettings> }> {
  const { job } = typed;
  if (job !== undefined) blaming("--job", () => checkJobName(job));
  const here = caller.folder();
  const project = projectOf(here, flags.cwd?.value ?? typed.near, caller.env);
  const config = await loadConfig(project, here, caller.env);
  const { command, table, folder } = chooseCommand(typed, config);
  const name = job ?? table ?? nameOf(command);
  const sources = resolveRunSettings(config, table ?? name, flags);
  const settings = valuesOf(sources);
  return {
    caller,
    job: { project: config.project.folder, name },
    command,
    cwd: settings.cwd ?? folder ?? here,
    settings,
    sources,
    domains: wantsScratch(settings)
      ? scratchDomainsOf(config.files, caller.env).map(domainOptionsOf)
      : undefined,
    runnableJobs: configuredJobs(config).filter((other) => fileWithCommand(config, other)),
  };
}

/** Work sent into another project with `--cwd` belongs to that project. */
function projectOf(here: string, cwd: string | undefined, env: NodeJS.ProcessEnv): Project {
  const there = cwd === undefined ? null : findProject(cwd, env);
  return there?.folder ? there : findProject(here, env);
}

/** The command; and where a `[jobs.NAME]` table gave it, that name and the folder it starts in. */
function chooseCommand(
  typed: Typed,
  config: Config,
): { command: CommandLine; table?: string; folder?: string } {
  const [first, ...rest] = typed.words;
  if (typed.shell !== undefined) {
    if (first !== undefined) {
      throw new InputError(`-c takes one quoted text, but "${first}" follows it; quote all of it`);
    }
    return { command: blaming("-c", () => RUN_SETTINGS.command.kind.parse(typed.shell, "")) };
  }
  const table = first === undefined ? typed.job : typed.isLiteral ? undefined : first;
  const file = table === undefined ? undefined : fileWithCommand(config, table);
  const configured = table === undefined ? undefined : file?.jobs.get(table)?.command;
  if (file !== undefined && configured !== undefined) {
    const command = withArguments(configured.value, rest[0] === "--" ? rest.slice(1) : rest);
    return { command, table, folder: file.owner === "project" ? dirname(file.path) : undefined };
  }
  if (!first) {
    throw new InputError("no command; give one after --, shell text with -c, or a job's name");
  }
  return { command: typed.words };
}
