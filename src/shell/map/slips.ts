/** Points out braces that stay text, where their writer most likely meant a placeholder. */
import { excerpt } from "../../config/blame.js";
import { nearest } from "../../system/suggest.js";
import { orNull } from "../../system/system-error.js";
import { say } from "../output/print.js";
import type { Invocation } from "../submit/invocation.js";
import type { TypedPaths } from "./command.js";
import { placeholdersFor, unknownNames, type Columns } from "./placeholders.js";
import type { Rows } from "./sources.js";

/** How far below a title or a comment the real header is looked for. */
const HEADER_ROWS = 20;

export function mentionUnknownName(given: Invocation, typed: TypedPaths, rows: Rows): void {
  const { columns } = rows;
  const { stdout, stderr, input = [], creates = [], quiet } = given.settings;
  const words = [given.command].flat();
  const paths = [typed.cwd, typed.stdin, stdout, stderr, ...input, ...creates];
  const inPaths = unknownNames(paths.join(" "), columns);
  const usesValues = [...words, typed.cwd ?? "", typed.stdin ?? ""]
    .flatMap(placeholdersFor(columns))
    .some(({ kind }) => kind === "value");
  const firstCells = Array.from(
    { length: Math.min(rows.count, HEADER_ROWS) },
    (_, index) => rows.at(index).values,
  ).flat();
  for (const word of [...inPaths, ...unknownNames(words.join(" "), columns)]) {
    const name = word.replace(/[{}/.]/g, "");
    const isBelow = firstCells.includes(name);
    // A command has braces of its own, such as awk's `{print}`.
    const isLikely = isBelow || inPaths.includes(word) || nearest(name, columns.names) !== null;
    if (!isLikely && (usesValues || quiet)) continue;
    const names = excerpt(columns.names.map((known) => `{${known}}`).join(" "), 200);
    const remedy = isBelow ? `; a later row has ${name}, so remove any lines above the header` : "";
    return say(`${word} names no column, so it stays text; the header gives ${names}${remedy}`);
  }
}

/** The runs of a batch share one environment. */
export function mentionUnfilledVariable({ settings }: Invocation, columns: Columns): void {
  if (settings.quiet) return;
  const find = placeholdersFor(columns);
  for (const [name, value] of Object.entries(settings.env ?? {})) {
    const [found] = orNull(() => find(value)) ?? [];
    if (found === undefined) continue;
    const placeholder = value.slice(found.start, found.end);
    const remedy = `set it in the command, as in -c '${excerpt(`${name}=${value}`)} COMMAND'`;
    return say(`--env ${name}: ${placeholder} stays text there; ${remedy}`);
  }
}
