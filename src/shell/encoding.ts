/**
 * Node replaces bytes that are not UTF-8 with U+FFFD, which would silently change a command. Where
 * that character shows up, the original bytes tell whether it was really given.
 */
import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync } from "node:fs";
import { excerpt } from "../config/blame.js";
import { InputError } from "../core/errors.js";
import { REPLACEMENT } from "../input/lines.js";
import { caller } from "../system/caller.js";
import { orNull } from "../system/system-error.js";

export function refuseBinaryArguments(args: string[]): void {
  const [arg] = args.some((text) => text.includes(REPLACEMENT)) ? binaryArguments() : [];
  if (arg === undefined) return;
  throw new InputError(
    `the argument "${excerpt(arg.toString())}" is not UTF-8; rename it, or let a shell find it with -c`,
  );
}

/** This process's environment, exactly as it was given. */
export function exactEnvironment(): Record<string, string> {
  const [altered] = binaryVariables();
  if (altered === undefined) return { ...process.env } as Record<string, string>;
  const [name = ""] = altered.toString().split("=");
  throw new InputError(`the variable ${excerpt(name)} is not UTF-8; unset it, as with env -u`);
}

/** The arguments of this process that are not UTF-8. */
export function binaryArguments(): Buffer[] {
  return binaryEntries(
    orNull(() => readFileSync("/proc/self/cmdline")),
    process.argv,
  );
}

/** Each as `NAME=VALUE`. Node hides a variable whose name is not UTF-8, so there may be no sign of one. */
export function binaryVariables(): Buffer[] {
  const original = caller.environment ?? orNull(() => readFileSync("/proc/self/environ"));
  return binaryEntries(
    original,
    original ? [] : Object.entries(process.env).map((pair) => pair.join("=")),
  );
}

export function currentFolder(): string {
  let folder: string;
  try {
    folder = process.cwd();
  } catch {
    throw new InputError("the current folder no longer exists; change to another");
  }
  if (folder.includes(REPLACEMENT) && !isUtf8(realpathSync.native(".", "buffer"))) {
    throw new InputError(`the name of the current folder, ${folder}, is not UTF-8; rename it`);
  }
  return folder;
}

/** The kernel ends each entry of `list` with a zero byte. Without it, Node's `texts` must do. */
function binaryEntries(list: Buffer | null, texts: string[]): Buffer[] {
  if (list === null)
    return texts.filter((text) => text.includes(REPLACEMENT)).map((text) => Buffer.from(text));
  if (isUtf8(list)) return [];
  const entries = list.toString("latin1").split("\0");
  return entries.map((entry) => Buffer.from(entry, "latin1")).filter((entry) => !isUtf8(entry));
}
