import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../core/errors.js";
import { asInputError, STDIN } from "../input/bytes.js";
import { HISTORY_LIMITS, limitText } from "./limits.js";

export interface InputFile {
  path: string;
  /** The folder that the user named, if the file was found in one. */
  folder: string | null;
}

/** The file itself, or all files below a folder in order of name, but for hidden ones. */
export function listFiles(path: string): InputFile[] {
  try {
    if (path === STDIN || !statSync(path).isDirectory()) return [{ path, folder: null }];
    const files: InputFile[] = [];
    for (const found of walk(path)) {
      if (files.push({ path: found, folder: path }) <= HISTORY_LIMITS.files) continue;
      const limit = limitText(HISTORY_LIMITS.files);
      throw new InputError(`${path}: more than ${limit} files; name a smaller folder`);
    }
    return files;
  } catch (error) {
    throw asInputError(error, path);
  }
}

/** Links to files count. Links to folders are not followed, since they can form a loop. */
function* walk(folder: string): Generator<string> {
  const entries = readdirSync(folder, { withFileTypes: true });
  entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const entry of entries) {
    if (entry.name.startsWith(".")) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* walk(path);
    else if (entry.isFile() || statSync(path, { throwIfNoEntry: false })?.isFile()) yield path;
  }
}
