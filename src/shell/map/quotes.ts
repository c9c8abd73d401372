/** Follows the quoting of shell text. */

type Quote = "" | "'" | '"' | "$'";

/** A `$(…)`, `(…)` or pair of backticks starts afresh, even within quotes. */
interface Nesting {
  quote: Quote;
  /** What encloses the current level: the quote to go back to, and the character that does it. */
  outer: { quote: Quote; closer: string }[];
}

/**
 * The quote that is open at each of these offsets, less those in comments. `hasDollarQuotes` says
 * that the shell reads `$'…'` as bash does.
 */
export function quotesAt(
  text: string,
  offsets: ReadonlySet<number>,
  hasDollarQuotes: boolean,
): Map<number, Quote> {
  const found = new Map<number, Quote>();
  const nesting: Nesting = { quote: "", outer: [] };
  // A line of a here-document may look like a comment.
  const hasHereDocument = (before: number): boolean => /(?<!<)<<(?!<)/.test(text.slice(0, before));
  // After an escaped character this is the backslash.
  let previous = "\n";
  for (let index = 0; index < text.length; index += 1) {
    const character = text.charAt(index);
    if (offsets.has(index)) {
      found.set(index, nesting.quote);
    } else if (character === "\\" && nesting.quote !== "'") {
      if (!offsets.has(index + 1)) index += 1;
    } else if (nesting.quote === "'" || nesting.quote === "$'") {
      if (character === "'") nesting.quote = "";
    } else if (nesting.quote === '"') {
      takeInDoubleQuotes(nesting, character, previous);
    } else if (character === "#" && /[\s;&|]/.test(previous) && !hasHereDocument(index)) {
      index = `${text}\n`.indexOf("\n", index) - 1;
    } else if (hasDollarQuotes && previous + character === "$'") {
      nesting.quote = "$'";
    } else {
      takeBare(nesting, character);
    }
    previous = character;
  }
  return found;
}

function takeInDoubleQuotes(nesting: Nesting, character: string, previous: string): void {
  if (character === '"') nesting.quote = "";
  else if (character === "`" || previous + character === "$(") enter(nesting, character);
}

function takeBare(nesting: Nesting, character: string): void {
  if (character === '"' || character === "'") nesting.quote = character;
  else if (character === nesting.outer.at(-1)?.closer) leave(nesting);
  else if (character === "`" || character === "(") enter(nesting, character);
}

function enter(nesting: Nesting, opener: string): void {
  nesting.outer.push({ quote: nesting.quote, closer: opener === "(" ? ")" : "`" });
  nesting.quote = "";
}

function leave(nesting: Nesting): void {
  nesting.quote = nesting.outer.pop()?.quote ?? "";
}
