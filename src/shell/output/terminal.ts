import { statSync, type Stats } from "node:fs";
import { isatty } from "node:tty";
import { STDOUT } from "./print.js";

const STYLES = { bold: 1, dim: 2, inverse: 7, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Style = keyof typeof STYLES;

/** Styles text for stdout, if that is a terminal and `NO_COLOR` is not set. */
export function paint(style: Style | undefined, text: string): string {
  if (style === undefined || text === "") return text;
  const isPlain = Boolean(process.env.NO_COLOR) || process.env.TERM === "dumb" || !isatty(STDOUT);
  return isPlain ? text : `\x1b[${STYLES[style]}m${text}\x1b[0m`;
}

/** The width that stdout's lines should fit. Anything but a terminal takes any. */
export function outputColumns(): number {
  return (isatty(STDOUT) && process.stdout.columns) || Infinity;
}

/** Whether two descriptors lead to one place, as after `2>&1` or on a terminal. */
export function isSamePlace(first: Stats, second: Stats): boolean {
  return first.dev === second.dev && first.ino === second.ino;
}

export function isDevNull(stats: Stats): boolean {
  return stats.isCharacterDevice() && stats.rdev === statSync("/dev/null").rdev;
}
