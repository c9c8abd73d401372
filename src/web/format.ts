/** Figures as the pages write them. Unknown is a dash. */
import type { TotalsView } from "../api/insight.js";
import { formatBytes, formatDuration } from "../core/units.js";

export const UNKNOWN = "–";

export function numberText(value: number | null): string {
  return value?.toLocaleString("en-US", { maximumFractionDigits: 1 }) ?? UNKNOWN;
}

export function bytesText(bytes: number | null): string {
  return bytes === null ? UNKNOWN : formatBytes(bytes);
}

export function durationText(ms: number | null): string {
  return ms === null ? UNKNOWN : formatDuration(ms);
}

/** In GB-hours, or in a smaller unit of time where that would round to nothing. */
export function memoryTimeText(gibHours: number | null): string {
  if (gibHours === null) return UNKNOWN;
  if (gibHours === 0 || Math.abs(gibHours) >= 1) return `${numberText(gibHours)} GB·h`;
  if (Math.abs(gibHours) >= 1 / 60) return `${numberText(gibHours * 60)} GB·min`;
  return `${numberText(gibHours * 3600)} GB·s`;
}

export function percentText(part: number, whole: number): string {
  return whole === 0 ? UNKNOWN : `${Math.round((100 * part) / whole)}%`;
}

/** By the browser's clock. Today's times have no date. */
export function timeText(time: string): string {
  const date = new Date(time);
  const clock = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${date.toLocaleDateString("en-GB", { dateStyle: "medium" })}, ${clock}`;
}

/** A message of the server's as a sentence. */
export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

export function attemptsText({ attempts, memory_kills: kills }: TotalsView): string {
  const over = `over ${numberText(attempts)} ${attempts === 1 ? "attempt" : "attempts"}`;
  return kills === 0 ? over : `${over}, ${numberText(kills)} killed`;
}
