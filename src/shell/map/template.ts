/** Puts values into a `map`'s template. */
import { withArguments } from "../../config/command-line.js";
import { argvOf, SHELL, shellQuote, type CommandLine } from "../../core/command-text.js";
import { placeholdersIn, type Placeholder, type Row } from "./placeholders.js";
import { quotesAt } from "./quotes.js";

/** The function from a row to its command. With no placeholder the values are appended. */
export function compileTemplate(
  template: CommandLine,
  sources: number,
  { find = placeholdersIn, shell = SHELL } = {},
): (row: Row) => string[] {
  if ([template].flat().every((part) => find(part, sources).length === 0)) {
    return ({ values }) => argvOf(withArguments(template, values), shell);
  }
  if (typeof template !== "string") return compileWords(template, sources, find);
  const found = find(template, sources);
  const quotes = quotesAt(template, new Set(found.map(({ start }) => start)), shell !== SHELL);
  // In a comment, a value with a line break would become a command.
  const placeholders = found.filter(({ start }) => quotes.has(start));
  return (row) => {
    let text = template.slice(0, placeholders[0]?.start);
    for (const [index, placeholder] of placeholders.entries()) {
      const words = placeholder.wordsOf(row).map(shellQuote);
      // The user's own quotes are closed before each value and opened again after it.
      const quote = quotes.get(placeholder.start) ?? "";
      text += words.map((word) => `${quote.slice(-1)}${word}${quote}`).join(" ");
      text += template.slice(placeholder.end, placeholders[index + 1]?.start);
    }
    return argvOf(text, shell);
  };
}

/** A placeholder that stands for several sources gives a word for each. */
export function compileWords(
  words: string[],
  sources: number,
  find = placeholdersIn,
): (row: Row) => string[] {
  const parsed = words.map((word) => ({ word, placeholders: find(word, sources) }));
  return (row) => parsed.flatMap(({ word, placeholders }) => fillWord(word, placeholders, row));
}

function fillWord(word: string, placeholders: Placeholder[], row: Row): string[] {
  const filled: string[] = [];
  let current = word.slice(0, placeholders[0]?.start);
  for (const [index, placeholder] of placeholders.entries()) {
    const [first = "", ...others] = placeholder.wordsOf(row);
    current += first;
    for (const other of others) {
      filled.push(current);
      current = other;
    }
    current += word.slice(placeholder.end, placeholders[index + 1]?.start);
  }
  return [...filled, current];
}
