/** What is installed: lists, as `module -t avail` prints them, and folders of module files. */
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { baseName, isRecipe, recipeName, type StepNames } from "../../core/plans/names.js";
import { systemCause } from "../../system/system-error.js";
import { contentLines, type InputFile } from "./input-file.js";

/** A name may be quoted, and module tools mark some with `(default)` or `<L>`. */
const FIRST_NAME = /^"([^"]*)"|^'([^']*)'|^[^\s(<]+/;
/** In a hierarchy, EasyBuild's name for a module begins with the end of the heading above it. */
const HEADING = /^\/(?:.*\/(Core|(?:Compiler|MPI|Toolchain)(?:\/[^/]+\/\d[^/]*)+)|.*):$/;

export function installedInList(file: InputFile, isEasyBuild: boolean): string[] {
  let level: string | undefined;
  return contentLines(file).flatMap(({ text }) => {
    const heading = HEADING.exec(text);
    if (heading !== null) {
      level = isEasyBuild ? heading[1] : undefined;
      return [];
    }
    const [bare, double, single] = FIRST_NAME.exec(text) ?? [];
    const name = (double ?? single ?? bare)?.replace(/[,;]+$/, "");
    if (name === undefined) return [];
    return level === undefined ? name : [`${level}/${name}`, ...(level === "Core" ? [name] : [])];
  });
}

/** `Name/version`, for each file `Name/version` or `Name/version.lua`. */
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
  return paths
    .filter((path) => (path.includes("/") || path.endsWith(".lua")) && isFile(join(folder, path)))
    .map((path) => path.replace(/\.lua$/, ""))
    .sort();
}

/** A link that leads nowhere loads no module. */
function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * Tests an id or a recipe's name. A name that fits several steps proves nothing of any. A hidden
 * module, `Name/.version`, stands for the visible one too, except to EasyBuild.
 */
export function installedTest(
  installed: string[],
  names: StepNames,
  isEasyBuild: boolean,
): (name: string) => boolean {
  const known = new Set<string>();
  for (const name of installed) {
    const ids = names.find(name);
    known.add(name).add(recipeName(name) ?? name);
    if (!isEasyBuild) known.add(name.replace("/.", "/"));
    if (ids[0] !== undefined && ids.length === 1) known.add(ids[0]);
  }
  return (name) => known.has(name) || (isRecipe(name) && known.has(baseName(name)));
}
