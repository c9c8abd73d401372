import { count, formatBytes } from "../../core/units.js";
import { savedShare, type Advice } from "./advise.js";

const UNKNOWN = "-";

export function sizeText(bytes: number | null): string {
  return bytes === null ? UNKNOWN : formatBytes(bytes);
}

/** To a tenth, with groups of digits: `5,097.1`. A small figure keeps one digit: `0.004`. */
export function hoursText(gibHours: number | null): string {
  if (gibHours === null) return UNKNOWN;
  const size = Math.abs(gibHours);
  if (size < 0.001) return "0.0";
  if (size < 0.1) return gibHours.toPrecision(1);
  return gibHours.toFixed(1).replace(/\B(?=(\d{3})+\.)/g, ",");
}

/** Rounding never makes a saving 100%, which would read as asking for nothing. */
export function shareText(share: number | null): string {
  if (share === null) return UNKNOWN;
  return `${Math.min(Math.round(share * 100), share < 1 ? 99 : Infinity)}%`;
}

/** `8 → 4`, or the one figure where only one is known or they are the same. */
export function cpusText(requested: number | null, advised: number | null): string {
  if (advised === null) return UNKNOWN;
  if (requested === null || requested === advised) return String(advised);
  return `${Number(requested.toFixed(1))} → ${advised}`;
}

/** `4h → 13h`, or the one limit where only the advised one is known or they are the same. */
export function timeText(requested: number | null, advised: number | null): string {
  if (advised === null) return UNKNOWN;
  if (requested === null || requested === advised) return limitText(advised);
  return `${limitText(requested)} → ${limitText(advised)}`;
}

/** `45m`, `4h` or `1h30m`. */
function limitText(seconds: number): string {
  const minutes = Math.ceil(seconds / 60);
  const hours = minutes < 60 ? "" : `${Math.floor(minutes / 60)}h`;
  return minutes % 60 === 0 ? hours : `${hours}${minutes % 60}m`;
}

/** The whole of the advice in two sentences, and a third if there were retries. */
export function headline({ jobs, total, tally }: Advice): string {
  if (tally.runs === 0) return "No measured run succeeded, so the saving is unknown.";
  const runs = `${count(tally.runs, "run")} of ${count(jobs.length, "job")}`;
  const { requestedGibHours, wastedGibHours, savedGibHours, usedGibHours } = total;
  const share = savedShare(total);
  if (share === null || savedGibHours === null) {
    return usedGibHours === null
      ? `${runs}. Without runtimes, the saving is unknown.`
      : `${runs} used ${hoursText(usedGibHours)} GiB-h. Without their requests, the saving is unknown.`;
  }
  const past = `${runs} requested ${hoursText(requestedGibHours)} GiB-h and left ${hoursText(wastedGibHours)} unused.`;
  const change = `${hoursText(Math.abs(savedGibHours))} GiB-h (${shareText(Math.abs(share))})`;
  const effect =
    share >= 0 ? `saves ${change}` : `adds ${change}, to keep runs clear of their limits`;
  const retries = total.retryGibHours
    ? ` Retries cost another ${hoursText(total.retryGibHours)} GiB-h, of which it prevents ${hoursText(total.retrySavedGibHours)}.`
    : "";
  return `${past} The advice ${effect}.${retries}`;
}
