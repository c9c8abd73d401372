/** Makes the command of each row of a `map`, with the paths that are its own. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { LIMITS } from "../../api/limits.js";
import type { Command } from "../../api/submission.js";
import { runFilesOf } from "../../config/run-options.js";
import { commandText, shellQuote } from "../../core/command-text.js";
import { InputError } from "../../core/errors.js";
import type { SlotPlace } from "../../core/scheduler/run.js";
import { SLOT_TEXT, withSlot } from "../../core/scheduler/slots.js";
import { typedCommand } from "../../core/tool-commands.js";
import { currentFolder } from "../encoding.js";
import type { Invocation } from "../submit/invocation.js";
import {
  placeholdersFor,
  SLOT_MARK,
  type Columns,
  type FindPlaceholders,
  type Row,
} from "./placeholders.js";
import { compileTemplate, compileWords } from "./template.js";

/** `--cwd` and `--stdin` as they were typed. Resolving them would fold `{//}`, and spoil an absolute value. */
export type TypedPaths = Pick<Command, "cwd" | "stdin">;

export interface Commands {
  /** What the runs share: without a `--cwd` or `--stdin` that differs from run to run. */
  invocation: Invocation;
  hasOwnStdin: boolean;
  commandOf: (row: Row) => Command;
  inputsOf: (row: Row) => string[];
}

export function compileCommands(given: Invocation, typed: TypedPaths, columns: Columns): Commands {
  const { settings } = given;
  const find = placeholdersFor(columns);
  const findInPath = withoutSlots(find);
  const cwd = pathTemplate(typed.cwd, findInPath);
  const stdin = pathTemplate(typed.stdin, findInPath);
  const here = currentFolder();
  const invocation: Invocation = {
    ...given,
    cwd: cwd === undefined ? given.cwd : here,
    settings: { ...settings, stdin: stdin === undefined ? settings.stdin : undefined },
  };
  // In `--cwd {} -- git pull`, the value has had its use.
  const appends = [cwd ?? "", stdin ?? ""].flatMap(find).every(({ kind }) => kind !== "value");
  const argvOf = compileTemplate(given.command, find, { shell: settings.use_shell, appends });
  const cwdOf = compilePath("--cwd", cwd, findInPath);
  const stdinOf = compilePath("--stdin", stdin, findInPath);
  const stdoutOf = compilePath("--stdout", settings.stdout, findInPath);
  const stderrOf = compilePath("--stderr", settings.stderr, findInPath);
  const createsOf = settings.creates && compileWords(settings.creates, findInPath);
  const absolute = (path: string | undefined): string | undefined => path && resolve(here, path);
  const commandOf = (row: Row): Command => {
    const folder = absolute(cwdOf(row)) ?? invocation.cwd;
    const creates = createsOf?.(row);
    if (creates?.includes("")) throw new InputError("--creates: it makes an empty path");
    const files = runFilesOf({ stdout: stdoutOf(row), stderr: stderrOf(row), creates }, folder);
    const { argv, slot_places } = placingSlots(argvOf(row));
    if (argv.length === 0) throw new InputError("it makes an empty command");
    const own = folder === invocation.cwd ? undefined : folder;
    return { argv, slot_places, cwd: own, stdin: absolute(stdinOf(row)), ...files };
  };
  const inputsOf = compileWords(settings.input ?? [], findInPath);
  return { invocation, hasOwnStdin: stdin !== undefined, commandOf, inputsOf };
}

/** Text with which a shell would do what the run does. Without a slot, `{%}` is 1. */
export function shellLine(command: Command, slot?: number): string {
  const { cwd, stdin, stdout, stderr } = command;
  const argv = withSlot(command.argv, command.slot_places, slot);
  if ((cwd ?? stdin ?? stdout ?? stderr) === undefined) return typedCommand(argv);
  let line = commandText(argv);
  if (stdin !== undefined) line += ` <${shellQuote(stdin)}`;
  if (stdout !== undefined) line += ` >${shellQuote(stdout)}`;
  if (stderr !== undefined) line += ` 2>${stderr === stdout ? "&1" : shellQuote(stderr)}`;
  return cwd === undefined ? line : `(cd ${shellQuote(cwd)} && ${line})`;
}

/** Undefined if all runs have the same path: it has no placeholder, or exists just as it is written. */
function pathTemplate(typed: string | undefined, find: FindPlaceholders): string | undefined {
  const path = typed?.replace(/^~(?=\/)/, () => homedir());
  return path === undefined || existsSync(path) || find(path).length === 0 ? undefined : path;
}

function compilePath(
  flag: string,
  template: string | undefined,
  find: FindPlaceholders,
): (row: Row) => string | undefined {
  if (template === undefined) return () => undefined;
  const pathsOf = compileWords([template], find);
  return (row) => {
    const [path, other] = pathsOf(row);
    if (other !== undefined) {
      throw new InputError(`{} stands for several values, and ${flag} takes one; use {1}, {2}`);
    }
    if (!path) throw new InputError(`${flag}: it makes an empty path`);
    return path;
  };
}

function withoutSlots(find: FindPlaceholders): FindPlaceholders {
  return (path) => {
    const found = find(path);
    if (found.every(({ kind }) => kind !== "slot")) return found;
    throw new InputError(
      `${path}: a path is settled before there is a slot; use {%} in the command`,
    );
  };
}

/** Turns each mark of a slot into `{%}`, and notes where it is. */
function placingSlots(marked: string[]): Pick<Command, "argv" | "slot_places"> {
  const places: SlotPlace[] = [];
  const argv = marked.map((argument, index) => {
    if (!argument.includes(SLOT_MARK)) return argument;
    return argument.split(SLOT_MARK).reduce((before, after) => {
      places.push([index, before.length]);
      return before + SLOT_TEXT + after;
    });
  });
  if (places.length > LIMITS.slotPlaces) {
    throw new InputError(`give {%} at most ${LIMITS.slotPlaces} times`);
  }
  return { argv, slot_places: places.length > 0 ? places : undefined };
}
