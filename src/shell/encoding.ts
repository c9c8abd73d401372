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
  if (!args.some((arg) => arg.includes(REPLACEMENT))) return;
  const commandLine = orNull(() => readFileSync("/proc/self/cmdline"));
  const originals = commandLine && entriesOf(commandLine).slice(-args.length);
  for (const [index, arg] of args.entries()) {
    const original = originals?.[index];
    if (!arg.includes(REPLACEMENT) || (original !== undefined && isUtf8(original))) continue;
    throw new InputError(
      `the argument "${excerpt(arg)}" is not UTF-8; rename it, or let a shell find it with -c`,
    );
  }
}

/** This process's environment, exactly as it was given. */
export function exactEnvironment(): Record<string, string> {
  const env = { ...process.env } as Record<string, string>;
  // Node hides a variable whose name is not UTF-8, so the original is read even without a sign.
  const original = caller.environment ?? orNull(() => readFileSync("/proc/self/environ"));
  if (original !== null && isUtf8(original)) return env;
  const altered = original
    ? entriesOf(original)
        .find((entry) => !isUtf8(entry))
        ?.toString()
    : Object.keys(env).find((name) => env[name]?.includes(REPLACEMENT));
  if (altered === undefined) return env;
  const [name = ""] = altered.split("=");
  throw new InputError(`the variable ${excerpt(name)} is not UTF-8; unset it, as with env -u`);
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

/** The kernel ends each entry with a zero byte. */
function entriesOf(list: Buffer): Buffer[] {
  const entries = list.toString("latin1").split("\0").slice(0, -1);
  return entries.map((entry) => Buffer.from(entry, "latin1"));
}
