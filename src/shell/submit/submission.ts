/** Builds what is sent to the server, and refuses what the system could not start. */
import { statSync } from "node:fs";
import { LIMITS } from "../../api/limits.js";
import type { Command, OutputMode, Submission } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { excerpt } from "../../config/blame.js";
import { runFilesOf, runOptionsOf } from "../../config/run-options.js";
import { argvOf } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import { formatBytes } from "../../core/units.js";
import { FileFinder, type SharedPlaces } from "../../system/file-finder.js";
import { bootId, identify } from "../../system/process-identity.js";
import { callerSurroundings } from "../../system/surroundings.js";
import { orNull, systemCause } from "../../system/system-error.js";
import { THIS_PROCESS, type Caller } from "../caller.js";
import { enclosingRun, remoteOptions } from "../connect.js";
import { parseIds } from "../selection.js";
import { InputSizer } from "./input-size.js";
import type { Invocation } from "./invocation.js";
import { prepareStdin } from "./stdin.js";

/** All of a submission that its runs share. */
export type Shared = Omit<Submission, "commands">;

/** They are the same for every caller that this process acts for. */
let surroundings: Submission["surroundings"];

export function sharedPart(invocation: Invocation, output: OutputMode): Shared {
  const { caller, settings } = invocation;
  const remote = remoteOptions() !== null;
  checkFolder(invocation, invocation.cwd);
  const after = parseIds(settings.after ?? []);
  const parent = enclosingRun(caller.env);
  return {
    job: invocation.job,
    options: {
      ...runOptionsOf(settings),
      scratch_domains: remote ? undefined : invocation.domains,
    },
    cwd: invocation.cwd,
    env: remote ? undefined : environmentOf(invocation),
    extra_env: settings.env,
    umask: process.umask(),
    surroundings: (surroundings ??= callerSurroundings()),
    output,
    reader: output === "kept" ? undefined : readerOf(caller),
    after: after.runs,
    after_batches: after.batches,
    key: settings.key,
    parent: parent === undefined ? undefined : { run: parent, tied: output !== "kept" },
  };
}

/** The submission of one run, with its standard input stored if that is a stream. */
export async function singleSubmission(
  client: Client,
  invocation: Invocation,
  output: OutputMode,
): Promise<Submission> {
  const { caller, cwd } = invocation;
  const shared = sharedPart(invocation, output);
  const argv = argvOf(invocation.command, invocation.settings.use_shell);
  checkArguments(argv, environmentBytes(shared.env), caller);
  const sizer = new InputSizer(cwd, waitsForOthers(invocation), (notice) => caller.say(notice));
  const inputBytes = sizer.totalBytes(invocation.settings.input ?? []);
  const command: Command = {
    argv,
    input_bytes: inputBytes,
    ...runFilesOf(invocation.settings, cwd),
  };
  return { ...shared, commands: [command], stdin: await prepareStdin(client, invocation) };
}

/** Null if the inputs were declared, or if an awaited run may yet write them anew. */
export function fileFinderFor(
  invocation: Pick<Invocation, "settings">,
  shared: SharedPlaces,
): FileFinder | null {
  const isWanted = invocation.settings.input === undefined && !waitsForOthers(invocation);
  return isWanted ? new FileFinder(shared) : null;
}

/** Gives the one command of a submission the sizes of its files. Its input must be settled by now. */
export function withFoundFiles(invocation: Invocation, submission: Submission): Submission {
  const finder = fileFinderFor(invocation, submission);
  const commands = submission.commands.map((command) => ({
    ...command,
    found_bytes: finder?.bytesOf(command),
  }));
  return { ...submission, commands };
}

export function waitsForOthers(invocation: Pick<Invocation, "settings">): boolean {
  return (invocation.settings.after ?? []).length > 0;
}

/** Checks each variable against the limit, and returns their size together. */
export function environmentBytes(env: Record<string, string> = {}): number {
  let totalBytes = 0;
  for (const [name, value] of Object.entries(env)) {
    totalBytes += checkedBytes(`${name}=${value}`, () => `the variable ${excerpt(name)}`);
  }
  return totalBytes;
}

/** Checks a command against the limits, and returns the size of its arguments. */
export function checkArguments(argv: string[], envBytes: number, caller = THIS_PROCESS): number {
  let argvBytes = 0;
  for (const argument of argv) {
    refuseOwnPipe(argument, caller);
    argvBytes += checkedBytes(argument, () => `the argument "${excerpt(argument, 24)}"`);
  }
  if (argvBytes + envBytes <= LIMITS.commandBytes) return argvBytes;
  throw new InputError(
    `the arguments and environment take ${formatBytes(argvBytes + envBytes)}, over the limit ` +
      `of ${formatBytes(LIMITS.commandBytes)}; pass some in a file, or use snug map`,
  );
}

/** A shell's `<(…)` is a descriptor of the caller alone, from 10 up, which no run could open. */
function refuseOwnPipe(argument: string, caller: Caller): void {
  const [, fd] = /^(?:[\w-]+=)?\/(?:dev|proc\/self)\/fd\/(\d{2,4})$/.exec(argument) ?? [];
  if (fd === undefined || !orNull(() => caller.stat(Number(fd)).isFIFO())) return;
  throw new InputError(
    `${argument} is a pipe that only snug itself has; put the <( ) inside --use-shell bash -c '...'`,
  );
}

function checkedBytes(text: string, name: () => string): number {
  const bytes = Buffer.byteLength(text) + 1;
  if (bytes <= LIMITS.argumentBytes) return bytes;
  throw new InputError(
    `${name()} is too long: ${bytes} bytes, where the system takes ` +
      `${formatBytes(LIMITS.argumentBytes)}; pass it in a file`,
  );
}

function readerOf(caller: Caller): Submission["reader"] {
  const [boot, identity] = [bootId(), identify(caller.pid)];
  return boot === null || identity === null ? undefined : { boot, ...identity };
}

function environmentOf({ caller, cwd, settings }: Invocation): Record<string, string> {
  const env = caller.exactEnvironment();
  if (env.PWD !== undefined && cwd !== caller.folder()) env.PWD = cwd;
  return Object.assign(env, settings.env);
}

export function checkFolder(invocation: Invocation, folder: string): void {
  // A run that this one waits for may yet make its folder, and another machine may have it.
  if (waitsForOthers(invocation) || invocation.settings.on?.length || remoteOptions()) return;
  let cause = "it is not a folder";
  try {
    if (statSync(folder).isDirectory()) return;
  } catch (error) {
    cause = systemCause(error);
  }
  throw new InputError(`cannot run in ${folder}: ${cause}`);
}
