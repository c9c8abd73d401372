/** Cuts the commands or names of one list to a width, and keeps what tells them apart. */

/** How many columns a text takes. */
type Measure = (text: string) => number;

const ELLIPSIS = "…";
/** The share of the width that goes to a text's beginning, which says what kind of thing it is. */
const HEAD_SHARE = 1 / 3;
/** No character worth showing takes more UTF-16 units for a column. It bounds the work on long texts. */
const UNITS_PER_COLUMN = 4;

/**
 * Each text that is too wide keeps its beginning and its end, where a map's value usually is. If
 * that would hide where it parts from the text most like it, the word there replaces the end.
 */
export function shortenAll(texts: string[], width: number, measure: Measure = length): string[] {
  const isWide = (text: string): boolean =>
    text.length > width * UNITS_PER_COLUMN || measure(text) > width;
  const sorted = [...new Set(texts)].filter(isWide).sort();
  const short = new Map(
    sorted.map((text, index) => {
      const alike = [sorted[index - 1], sorted[index + 1]].map((other) => shared(text, other));
      return [text, shorten(text, Math.max(...alike), width, measure)];
    }),
  );
  return texts.map((text) => short.get(text) ?? text);
}

function shorten(text: string, partsAt: number, width: number, measure: Measure): string {
  const head = fit(text, "start", Math.floor(width * HEAD_SHARE), measure);
  const room = width - measure(head) - 1;
  const tail = fit(text, "end", room, measure);
  if (partsAt < head.length || partsAt >= text.length - tail.length) return head + ELLIPSIS + tail;
  const word = fit(text.slice(partsAt), "start", room - 1, measure).replace(/(?<=.) .*/s, "");
  const upToWord = text.slice(0, partsAt) + word;
  const start = fit(text, "start", width - 1, measure);
  if (start.length >= upToWord.length) return start + ELLIPSIS;
  return head + ELLIPSIS + fit(upToWord, "end", room - 1, measure) + ELLIPSIS;
}

/** As much of one side of the text as fits the width. */
function fit(text: string, side: "start" | "end", width: number, measure: Measure): string {
  if (width <= 0) return "";
  const reach = width * UNITS_PER_COLUMN;
  const characters = Array.from(side === "start" ? text.slice(0, reach) : text.slice(-reach));
  let kept = "";
  for (const character of side === "start" ? characters : characters.reverse()) {
    const longer = side === "start" ? kept + character : character + kept;
    if (measure(longer) > width) break;
    kept = longer;
  }
  return kept;
}

/** The length of the beginning that two texts share, in whole characters. */
function shared(text: string, other = ""): number {
  let at = 0;
  while (at < text.length && text.codePointAt(at) === other.codePointAt(at)) at += 1;
  return at;
}

function length(text: string): number {
  return Array.from(text).length;
}
