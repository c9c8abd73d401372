/** Keeps users' text from acting on a terminal, or reordering a page. */

/** Control characters, line separators, and the marks that reverse the direction of text. */
// eslint-disable-next-line no-control-regex
const ACTIVE = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const NAMED: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const QUOTED_LENGTH = 60;

/** The text on one line, with whatever a terminal would obey spelled out, as in `\x1b`. */
export function safeText(text: string): string {
  return text.replace(ACTIVE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return NAMED[character] ?? (hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`);
  });
}

/** A JSON value, short enough for a one-line message. */
export function quoted(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (typeof value === "object" && value !== null) return "an object";
  if (typeof value !== "string") return String(value);
  return JSON.stringify(value.length > QUOTED_LENGTH ? `${value.slice(0, QUOTED_LENGTH)}…` : value);
}
