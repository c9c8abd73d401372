/** Writes the files through which another tool calls snug. */
import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../core/command-text.js";
import { InputError } from "../core/errors.js";
import { BATCH_VARIABLES } from "../core/tool-commands.js";
import { packagePath } from "../system/package-path.js";
import { systemCause } from "../system/system-error.js";
import type { Hook } from "./hook.js";

/** A comment in shell and in YAML alike. Only a file that has it is ever replaced. */
export const SIGNATURE =
  "# Written by snug, which replaces this file when asked to write it again.";
const LARGEST_OWN_BYTES = 1024 * 1024;

/** Each file's text by its name. Null removes the file, if snug wrote it. */
export type GeneratedFiles = Record<string, string | null>;

/** The script names Node and snug by path, as tools are often run with a PATH of their own. */
export function hookScript(hook: Hook, flags: string[] = []): string {
  const words = [process.execPath, "--", packagePath("dist/cli/hook.cjs"), hook, ...flags];
  const record = shellQuote(packagePath("dist/cli/record-caller.sh"));
  return `#!/bin/sh\n${SIGNATURE}\n. ${record}\nexec ${words.map(shellQuote).join(" ")} "$@"\n`;
}

/** `executor` is the folder's flag for one, if it has any. */
export function srunScript(executor = ""): string {
  const [node, hook] = [process.execPath, packagePath("dist/cli/hook.cjs")].map(shellQuote);
  const settings = `snug_node=${node} snug_hook=${hook} snug_executor=${shellQuote(executor)}`;
  return `#!/bin/sh\n${SIGNATURE}\n${settings}\n. "\${snug_hook%/*}/srun.sh"\n`;
}

/** A script for the package's own `dist/shims`, which must work wherever that is installed. */
export function relocatable(script: string): string {
  const inPackage = ["hook.cjs", "record-caller.sh"].reduce(
    (text, name) =>
      text.replaceAll(
        shellQuote(packagePath(`dist/cli/${name}`)),
        () => `"\${0%/*}/../cli/${name}"`,
      ),
    script,
  );
  return inPackage.replaceAll(
    shellQuote(process.execPath),
    () => `"\${${BATCH_VARIABLES.node}:-node}"`,
  );
}

/** Writes nothing if one of the names belongs to someone else's file. */
export function writeGenerated(folder: string, files: GeneratedFiles): void {
  try {
    const foreign = Object.keys(files).find(
      (name) => files[name] !== null && isForeign(join(folder, name)),
    );
    if (foreign !== undefined) {
      throw new InputError(`it has a ${foreign} that snug did not write; choose another folder`);
    }
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      if (text !== null) replaceFile(folder, name, text);
      else if (!isForeign(join(folder, name))) rmSync(join(folder, name), { force: true });
    }
  } catch (error) {
    const cause = error instanceof InputError ? error.message : systemCause(error);
    throw new InputError(`cannot write into ${folder}: ${cause}`);
  }
}

/** A tool may be calling the old script at this moment. */
function replaceFile(folder: string, name: string, text: string): void {
  const partial = join(folder, `.${name}.${process.pid}`);
  writeFileSync(partial, text, { mode: text.startsWith("#!") ? 0o755 : 0o644, flag: "wx" });
  renameSync(partial, join(folder, name));
}

function isForeign(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats === undefined) return false;
  return (
    !stats.isFile() || stats.size > LARGEST_OWN_BYTES || !readFileSync(path).includes(SIGNATURE)
  );
}
