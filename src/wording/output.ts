/** A command's output as people read it, in the dashboard and in `snug top`. */
import { safeText } from "../core/safe-text.js";

/**
 * Keeps the last thing that each line said, so that a progress bar drawn with `\r` is one line. A
 * `\r` at the very end stays, so that more output can be added to the result and folded again.
 */
export function foldReturns(text: string): string {
  const lines = text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "");
  return lines.join("\n") + (text.endsWith("\r") ? "\r" : "");
}

/** Folded, and with escape codes spelled out. Only line ends and tabs keep their effect. */
export function readableOutput(text: string): string {
  return foldReturns(text)
    .replace(/\r$/, "")
    .replace(/[^\n\t]+/g, safeText);
}
