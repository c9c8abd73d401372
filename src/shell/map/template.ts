/** Puts values into a `map`'s template. */
import { withArguments } from "../../config/command-line.js";
import { argvOf, SHELL, shellQuote, type CommandLine } from "../../core/command-text.js";
import { SLOT_MARK, type FindPlaceholders, type Placeholder, type Row } from "./placeholders.js";
import { quotesAt } from "./quotes.js";

/** The function from a row to its command. With `appends`, one with no placeholder ends in the values. */
export function compileTemplate(
  template: CommandLine,
  find: FindPlaceholders,
  { shell = SHELL, appends = true } = {},
): (row: Row) => string[] {
  if (appends && [template].flat().every((part) => find(part).length === 0)) {
    return ({ values }) => argvOf(withArguments(template, values), shell);
  }
  if (typeof template !== "string") return compileWords(template, find);
  const found = find(template);
  const quotes = quotesAt(template, new Set(found.map(({ start }) => start)), shell !== SHELL);
  // In a comment, a value with a line break would become a command.
  const placeholders = found.filter(({ start }) => quotes.has(start));
  return (row) => {
    let text = template.slice(0, placeholders[0]?.start);
    for (const [index, { kind, start, end, wordsOf }] of placeholders.entries()) {
      // The user's own quotes are closed before each value and opened again after it.
      const quote = quotes.get(start) ?? "";
      const quoted = (word: string): string => `${quote.slice(-1)}${shellQuote(word)}${quote}`;
      text += kind === "slot" ? SLOT_MARK : wordsOf(row).map(quoted).join(" ");
      text += template.slice(end, placeholders[index + 1]?.start);
    }
    return argvOf(text, shell);
  };
}

/** A placeholder that stands for several columns gives a word for each. */
export function compileWords(words: string[], find: FindPlaceholders): (row: Row) => string[] {
  const parsed = words.map((word) => ({ word, placeholders: find(word) }));
  return (row) => parsed.flatMap(({ word, placeholders }) => fillWord(word, placeholders, row));
}

/** A word that is nothing but columns which the row lacks is left out, as a shell would leave it. */
function fillWord(word: string, placeholders: Placeholder[], row: Row): string[] {
  const filled: string[] = [];
  let current = word.slice(0, placeholders[0]?.start);
  let isLacking = placeholders.length > 0;
  for (const [index, placeholder] of placeholders.entries()) {
    const [first, ...others] = placeholder.wordsOf(row);
    isLacking &&= first === undefined;
    current += first ?? "";
    for (const other of others) {
      filled.push(current);
      current = other;
    }
    current += word.slice(placeholder.end, placeholders[index + 1]?.start);
  }
  return isLacking && current === "" ? [] : [...filled, current];
}
