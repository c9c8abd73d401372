/** A TOML file as entries that know their lines. */
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { parse, TomlError } from "smol-toml";
import { InputError } from "../core/errors.js";
import { readBoundedSync } from "../input/bytes.js";
import { exactText } from "../input/exact-text.js";
import { orNull } from "../system/system-error.js";
import { excerpt } from "./blame.js";
import { keyLines } from "./key-lines.js";
import { isTable } from "./kinds.js";

export const CONFIG_FILE_MAX_BYTES = 1024 * 1024;

/** A value of the document, with the keys that lead to it. */
export interface Entry {
  keys: string[];
  name: string;
  raw: unknown;
  /** `file:line`. */
  place: string;
  /** Where its relative paths start. */
  folder: string;
  /** The entries within it; null unless it is a table. */
  children(): Entry[] | null;
}

/** The whole document, as an entry with no keys. */
export function readTomlFile(path: string): Entry {
  // A pipe in its place would hold up every command.
  if (orNull(() => statSync(path))?.isFile() === false) {
    throw new InputError(`${path}: is not a regular file`);
  }
  const text = exactText(readBoundedSync(path, CONFIG_FILE_MAX_BYTES, "r"), path);
  const document = parseToml(text, path);
  const lineOf = keyLines(text);
  const entryOf = (keys: string[], raw: unknown): Entry => ({
    keys,
    name: keys.at(-1) ?? "",
    raw,
    place: `${path}:${lineOf(keys)}`,
    folder: dirname(path),
    children() {
      if (!isTable(raw)) return null;
      return Object.entries(raw).map(([name, value]) => entryOf([...keys, name], value));
    },
  });
  return entryOf([], document);
}

function parseToml(text: string, path: string): unknown {
  try {
    return parse(text, { maxDepth: 16 });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split("\n")[0]?.replace(/^Invalid TOML document: /, "");
    const line = text.split("\n")[error.line - 1] ?? "";
    throw new InputError(`${path}:${error.line}: not valid TOML: ${cause}${syntaxRemedy(line)}`);
  }
}

/** The usual slips are a size, duration or name without quotes, and a word processor's marks. */
function syntaxRemedy(line: string): string {
  if (/[“”‘’]/.test(line)) return '; use straight quotes (")';
  if (/[^\S \t]/.test(line)) return "; the line holds an unusual space, so type it again";
  const job = /^\s*\[jobs\.([^"'\]]*[^\w"'\]-][^"'\]]*)\]/i.exec(excerpt(line, 200))?.[1];
  if (job !== undefined) return `; write [jobs."${job}"]`;
  const bare = /^\s*([\w-]+)\s*[=:]\s*([^\s"'[{#][^"#]*?)\s*(#.*)?$/.exec(excerpt(line, 200));
  const [, key, value] = bare ?? [];
  if (key === undefined || value === undefined || /^(\d+|true|false)$/.test(value)) return "";
  return `; write ${key} = "${value}"`;
}
