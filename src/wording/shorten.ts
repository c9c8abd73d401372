/** Cuts the commands or names of one list to a width, and keeps what tells them apart. */

/** How many columns a text takes. */
type Measure = (text: string) => number;

const ELLIPSIS = "…";
/** The share of the width that goes to a text's beginning, which says what kind of thing it is. */
const HEAD_SHARE = 1 / 3;
/** No character worth showing takes more UTF-16 units for a column. It bounds the work on long texts. */
const UNITS_PER_COLUMN = 4;
/** Places this near each other, as the digits of one number are, are shown as one. */
const NEAR = 4;
/** A place that gets fewer columns than this says nothing. */
const LEAST_COLUMNS = 6;
/** Of the places at which a text parts from those on one side of it, the last so many count. */
const MOST_FORKS = 16;

/**
 * Each text that is too wide keeps its beginning and its end, where a map's value usually is. If
 * that would hide a place at which it parts from another, the words at those places replace the end.
 */
export function shortenAll(texts: string[], width: number, measure: Measure = length): string[] {
  const sorted = [...new Set(texts)].filter((text) => isWide(text, width, measure)).sort();
  const fromEarlier = forksFromEarlier(sorted);
  const fromLater = forksFromEarlier(sorted.toReversed()).reverse();
  const short = new Map(
    sorted.map((text, index) => {
      const forks = [fromEarlier, fromLater].flatMap((side) => side[index] ?? []);
      return [text, shorten(text, forks, width, measure)];
    }),
  );
  return texts.map((text) => short.get(text) ?? text);
}

/** The same for one text of a list. The others are asked for only if it is too wide. */
export function shortenAmong(text: string, others: () => string[], width: number): string {
  if (!isWide(text, width, length)) return text;
  const rivals = others().filter((other) => other !== text && isWide(other, width, length));
  const forks = rivals.map((other) => shared(text, other));
  return shorten(text, forks, width, length);
}

function isWide(text: string, width: number, measure: Measure): boolean {
  return text.length > width * UNITS_PER_COLUMN || measure(text) > width;
}

/** For each of these sorted texts, the offsets at which it parts from those before it. */
function forksFromEarlier(sorted: string[]): number[][] {
  let forks: number[] = [];
  return sorted.map((text, index) => {
    const at = shared(text, sorted[index - 1]);
    return (forks = [...forks.filter((fork) => fork < at), at].slice(-MOST_FORKS));
  });
}

function shorten(text: string, forks: number[], width: number, measure: Measure): string {
  const head = fit(text, "start", Math.floor(width * HEAD_SHARE), measure);
  const room = width - measure(head) - 1;
  const tail = fit(text, "end", room, measure);
  const later = forks.filter((at) => at >= head.length);
  if (later.every((at) => at >= text.length - tail.length)) return head + ELLIPSIS + tail;

  const places = placesOf(later).slice(-Math.max(1, Math.floor(room / LEAST_COLUMNS)));
  let [shown, end] = [head, head.length];
  for (const [index, { first, last }] of places.entries()) {
    const share = Math.floor((width - 1 - measure(shown)) / (places.length - index)) - 1;
    const onward = fit(text.slice(first), "start", share, measure);
    const rest = onward.slice(last - first).replace(/(?<=.)[ /].*/s, "");
    const upTo = Math.max(end, first + Math.min(onward.length, last - first + rest.length));
    const piece = fit(text.slice(end, upTo), "end", share, measure);
    shown += (piece.length < upTo - end ? ELLIPSIS : "") + piece;
    end = upTo;
  }
  const start = fit(text, "start", width - 1, measure);
  if (start.length >= end) return start + ELLIPSIS;
  return end < text.length ? shown + ELLIPSIS : shown;
}

function placesOf(forks: number[]): { first: number; last: number }[] {
  const places: { first: number; last: number }[] = [];
  for (const at of forks.toSorted((a, b) => a - b)) {
    const previous = places.at(-1);
    if (previous !== undefined && at - previous.last <= NEAR) previous.last = at;
    else places.push({ first: at, last: at });
  }
  return places;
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
