/** What is installed: a list, as `module -t avail` prints it, and a folder of module files. */
import { readdirSync } from "node:fs";
import { InputError } from "../../core/errors.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { baseName, recipeName, type StepNames } from "../../core/plans/names.js";
import { systemCause } from "../../system/system-error.js";
import { contentLines, type InputFile } from "./input-file.js";

/** A name may be quoted, and module tools mark some with `(default)` or `<L>`. */
const FIRST_NAME = /^"([^"]*)"|^'([^']*)'|^[^\s(<]+/;

export function installedInList(file: InputFile): string[] {
  return contentLines(file).flatMap(({ text }) => {
    const [bare, double, single] = FIRST_NAME.exec(text) ?? [];
    return (double ?? single ?? bare)?.replace(/[,;]+$/, "") ?? [];
  });
}

/** `Name/version`, for each `Name/version` or `Name/version.lua`. A hidden module counts too. */
export function installedInFolder(folder: string): string[] {
  let paths: string[];
  try {
    paths = readdirSync(folder, { recursive: true, encoding: "utf8" });
  } catch (error) {
    throw new InputError(`${folder}: ${systemCause(error)}`);
  }
  if (paths.length > STORAGE_LIMITS.lines) {
    throw new InputError(`${folder}: has more files than the limit of ${STORAGE_LIMITS.lines}`);
  }
  const modules = paths.filter((path) => path.includes("/") || path.endsWith(".lua"));
  return modules.map((path) => path.replace(/\.lua$/, "")).sort();
}

/** Tests an id or a recipe's name. A name that fits several steps proves nothing of any. */
export function installedTest(installed: string[], names: StepNames): (name: string) => boolean {
  const known = new Set<string>();
  for (const name of installed) {
    const ids = names.find(name);
    known.add(name).add(name.replace("/.", "/"));
    known.add(recipeName(name) ?? name);
    if (ids[0] !== undefined && ids.length === 1) known.add(ids[0]);
  }
  return (name) => known.has(name) || (name.endsWith(".eb") && known.has(baseName(name)));
}
