/** Fits text to the width of a terminal. Users' text must have passed through `safeText`. */
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { paint } from "../../shell/output/terminal.js";

/** It bounds the work on a long text. Styles, and marks that take no room, need some of it. */
const UNITS_PER_COLUMN = 8;

/** One line, which ends in `…` if it was cut. */
export function clip(text: string, width: number): string {
  const start = text.slice(0, (width + 1) * UNITS_PER_COLUMN);
  if (start === text && stringWidth(text) <= width) return text;
  return width < 2 ? "" : `${breakUp(start, width - 1)[0]?.replace(/…$/, "")}…`;
}

/** Breaks a line at the edge, as a terminal does. */
export function breakUp(text: string, width: number): string[] {
  return wrapAnsi(text, width, { hard: true, wordWrap: false, trim: false }).split("\n");
}

/** Breaks a sentence between its words, into at most so many lines. */
export function wrap(text: string, width: number, most: number): string[] {
  const start = text.slice(0, width * (most + 1) * UNITS_PER_COLUMN);
  const lines = wrapAnsi(start, width, { hard: true }).split("\n");
  if (lines.length <= most) return lines;
  return [...lines.slice(0, most - 1), clip(lines.slice(most - 1).join(" "), width)];
}

/** One text at each end of a line. The left one gives way. */
export function spread(left: string, right: string, width: number): string {
  if (right === "") return clip(left, width);
  if (width === Infinity) return `${left}  ${right}`;
  const room = width - stringWidth(right);
  const kept = clip(left, room - 2);
  return clip(kept + " ".repeat(Math.max(0, room - stringWidth(kept))) + right, width);
}

/** Keys with what they do. Those at the front are left out if the line is too short. */
export function hintLine(hints: [key: string, does: string][], width: number): string {
  const line = hints.map(([key, does]) => `${paint("bold", key)} ${paint("dim", does)}`).join("  ");
  return stringWidth(line) <= width ? line : hintLine(hints.slice(1), width);
}

/** Exactly so many lines. */
export function filled(lines: string[], height: number): string[] {
  return Array.from({ length: Math.max(0, height) }, (_, index) => lines[index] ?? "");
}
