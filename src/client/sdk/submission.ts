import { resolve } from "node:path";
import type { RunOptions, Submission } from "../../api/submission.js";
import { blaming } from "../../config/blame.js";
import { commandLine } from "../../config/command-line.js";
import { loadConfig, resolveRunSettings } from "../../config/config.js";
import { checkJobName, jobNameOf } from "../../config/job-name.js";
import { findProject } from "../../config/project.js";
import { posixShell } from "../../config/run-kinds.js";
import { runFilesOf, runOptionsOf } from "../../config/run-options.js";
import { valuesOf } from "../../config/setting.js";
import { argvOf, SHELL } from "../../core/command-text.js";
import { FileFinder } from "../../system/file-finder.js";
import { callerSurroundings } from "../../system/surroundings.js";

/** What is left out comes from snug.toml, as for `snug submit`, or is built in. */
export interface SubmitOptions extends Omit<RunOptions, "cpus"> {
  /** The job that it learns as. By default it is named for the command. */
  job?: string;
  /** The shell for a command that is text, such as `bash`. By default `/bin/sh`. */
  use_shell?: string;
  /** A number, `MIN..MAX`, `auto` or `auto..MAX`. */
  cpus?: number | string;
  /** By default this process's folder. It also decides the project. */
  cwd?: string;
  /** Variables on top of this process's own, or on a remote server of the worker's. */
  env?: Record<string, string>;
  /** Its standard input. */
  stdin?: string | Uint8Array | AsyncIterable<Uint8Array>;
  /** Files that take a whole stream in place of the log. Paths are relative to `cwd`. */
  stdout?: string;
  stderr?: string;
  /** Paths that are removed before a rerun, if an earlier attempt made them. */
  creates?: string[];
  /** The size of its input, which predicts its needs. Without it, the files that it names are measured. */
  input_bytes?: number;
  /** Runs that must succeed first. */
  after?: number[];
  /** A repeat with this key returns the first run. */
  key?: string;
  /** Aborting it cancels the run. */
  signal?: AbortSignal;
}

/** Only a `local` server is sent this process's environment. */
export async function submissionOf(
  given: string | readonly string[],
  options: Omit<SubmitOptions, "stdin" | "signal">,
  local: boolean,
): Promise<Submission> {
  const {
    job,
    use_shell,
    cpus,
    cwd: folder,
    env,
    input_bytes,
    after,
    key,
    stdout,
    stderr,
    creates,
    ...rest
  } = options;
  const command = blaming("the command", () => commandLine.parse(given, "/"));
  const name = job === undefined ? jobNameOf(command) : blaming("job", () => checkJobName(job));
  const here = resolve(folder ?? ".");
  const config = await loadConfig(findProject(here, process.env), here, process.env);
  const settings = valuesOf(resolveRunSettings(config, name, {}));
  const cwd = folder === undefined ? (settings.cwd ?? here) : here;
  const shell = blaming("use_shell", () =>
    posixShell.parse(use_shell ?? settings.use_shell ?? SHELL, here),
  );
  const files = runFilesOf({ ...settings, ...defined({ stdout, stderr, creates }) }, cwd);
  const extraEnv = { ...settings.env, ...env };
  const argv = argvOf(command, shell);
  const runOptions = { ...runOptionsOf(settings), ...defined({ ...rest, cpus: cpus?.toString() }) };
  const findsFiles = input_bytes === undefined && settings.input?.length !== 0 && !after?.length;
  const finder = findsFiles ? new FileFinder({ cwd, options: runOptions }) : null;
  return {
    job: { project: config.project.folder, name },
    commands: [{ argv, input_bytes, found_bytes: finder?.bytesOf({ argv, ...files }), ...files }],
    options: runOptions,
    cwd,
    env: local ? { ...(process.env as Record<string, string>), PWD: cwd, ...extraEnv } : undefined,
    extra_env: extraEnv,
    umask: process.umask(),
    surroundings: callerSurroundings(),
    after,
    key,
  };
}

/** An option that is undefined must not hide the file's. */
function defined<Options extends object>(options: Options): Partial<Options> {
  const entries = Object.entries(options).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries) as Partial<Options>;
}
