/** Turns a table of settings into a command's flags, and reads them back. */
import { Option, type Command } from "commander";
import { LIMITS } from "../api/limits.js";
import { blaming, excerpt } from "../config/blame.js";
import { path, type Kind } from "../config/kinds.js";
import {
  flagOf,
  rowsOf,
  showValue,
  type Layer,
  type Row,
  type SettingTable,
  type Sourced,
} from "../config/setting.js";
import { currentFolder } from "./encoding.js";

export interface Flags<Values> {
  /** The settings that were given as flags. Paths start in `folder`, else in the current one. */
  read(folder?: string): Layer<Values>;
  /** The same flags as arguments for another process. */
  args(): string[];
}

export function addFlags<Values>(
  command: Command,
  table: SettingTable<Values>,
  options: { without?: (keyof Values)[]; hidden?: boolean } = {},
): Flags<Values> {
  const given = new Map<Row<Values>, string[]>();
  const args: string[] = [];
  for (const row of rowsOf(table)) {
    const flag = flagOf(row);
    if (flag === null || options.without?.includes(row.key)) continue;
    for (const option of optionsOf(row, flag)) {
      if (row.heading !== undefined) option.helpGroup(row.heading);
      command.addOption(option.hideHelp(options.hidden || option.hidden));
      command.on(`option:${option.name()}`, (value: string | undefined) => {
        const texts = [...(given.get(row) ?? []), value ?? String(!option.negate)];
        given.set(row, option.negate && row.kind.repeatable ? [] : texts);
        args.push(value === undefined ? `--${option.name()}` : `${flag}=${value}`);
      });
    }
  }
  return {
    args: () => args,
    read(folder) {
      const entries = [...given].map(([row, texts]) => [row.key, readFlag(row, texts, folder)]);
      return Object.fromEntries(entries) as Layer<Values>;
    },
  };
}

/** Ends a command's help with examples. */
export function addExamples(command: Command, ...examples: string[]): Command {
  const heading = examples.length === 1 ? "Example:" : "Examples:";
  return command.addHelpText("after", `\n${[heading, ...examples].join("\n  ")}`);
}

/** Reads the value of a flag that is not a setting. */
export function parseFlag<Value>(flag: string, kind: Kind<Value>, text: string): Value {
  return blaming(`${flag} ${excerpt(text)}`, () => kind.parse(text, "/"));
}

/** The same as a parser for commander, so that the option arrives as its value. */
export function flagParser<Value>(flag: string, kind: Kind<Value>): (text: string) => Value {
  return (text) => parseFlag(flag, kind, text);
}

/** A parser for commander that keeps every value of a repeated flag. */
export function everyValue(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Reads an argument as an absolute path. A complaint begins with `name`. */
export function parsePath(name: string, text: string): string {
  return blaming(name, () => path(LIMITS.pathLength).parse(text, currentFolder()));
}

/** A switch has both forms, so that a flag can undo a file. Help lists the one that does something. */
function optionsOf<Values>(row: Row<Values>, flag: string): Option[] {
  const names = row.short ? `${row.short}, ${flag}` : flag;
  const opposite = `--no-${flag.slice(2)}`;
  if (row.argument === undefined) {
    return [
      new Option(names, row.help).hideHelp(row.builtIn === true),
      new Option(opposite, row.help).hideHelp(row.builtIn !== true),
    ];
  }
  let help = row.help;
  if (row.kind.repeatable) help += " (repeatable)";
  if (row.builtIn !== undefined) help += ` (${showValue(row.kind, row.builtIn)})`;
  const option = new Option(`${names} <${row.argument}>`, help);
  return row.emptyHelp === undefined ? [option] : [option, new Option(opposite, row.emptyHelp)];
}

function readFlag<Values>(
  row: Row<Values>,
  texts: string[],
  folder = currentFolder(),
): Sourced<unknown> {
  const place = flagOf(row) ?? row.key;
  const parse = (raw: string | string[], typed: string): unknown =>
    blaming(`${place} ${excerpt(typed)}`.trimEnd(), () => row.kind.parse(raw, folder));
  // Each value is read alone first, so that a complaint quotes the one at fault.
  const values = texts.map((text) => parse(text, text));
  return { value: row.kind.repeatable ? parse(texts, "") : values.at(-1), source: "flag", place };
}
