/** `--export-file`, whose variables take the place of the submitter's. */
import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import { LIMITS } from "../../api/limits.js";
import { InputError } from "../../core/errors.js";
import { readBoundedSync } from "../../input/bytes.js";

/** `name` is a path, or the number of an open descriptor. A value is taken byte for byte. */
export function readExportFile(name: string): Record<string, string> {
  const path = /^\d+$/.test(name) ? `/dev/fd/${name}` : name;
  const bytes = readBoundedSync(path, LIMITS.commandBytes, constants.O_RDONLY);
  if (!isUtf8(bytes)) throw new InputError("is not UTF-8 text; convert it, as with iconv");
  const text = bytes.toString().replace(/^\uFEFF/, "");
  const entries = text.split(text.includes("\0") ? "\0" : /\r\n?|\n/);
  const variables = entries.flatMap((entry, index) => {
    if (entry.trim() === "") return [];
    const [, variable, value = ""] = /^([^=\s]+)=([^]*)$/.exec(entry) ?? [];
    if (variable !== undefined) return [[variable, value] as const];
    throw new InputError(`entry ${index + 1} is not NAME=VALUE; write the file as env -0 does`);
  });
  return Object.fromEntries(variables);
}
