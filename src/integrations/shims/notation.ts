/** Durations, times and sizes as Slurm's commands write and read them. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../core/units.js";
import { localClock } from "../../system/time-zone.js";

export const SIZE_UNITS = ["K", "M", "G", "T", "P"];

const STANDARD_TIME = "%Y-%m-%dT%H:%M:%S";
const UNIT_MS = {
  second: SECOND_MS,
  minute: MINUTE_MS,
  hour: HOUR_MS,
  day: DAY_MS,
  week: 7 * DAY_MS,
};
/** Days from today, and the hour. */
const NAMED_TIMES = new Map([
  ["today", [0, 0]],
  ["midnight", [0, 0]],
  ["noon", [0, 12]],
  ["tomorrow", [1, 0]],
]);
const ISO_DATE = /^(?<year>\d{4})-(?<month>\d\d?)-(?<day>\d\d?)(?:[T-]|$)/i;
const SHORT_DATE = /^(?<month>\d\d)[/.]?(?<day>\d\d)(?:[/.]?(?<year>\d\d))?(?:-|$)/;
const CLOCK = /^(?:(\d\d?):(\d\d)(?::(\d\d))? ?(am|pm)?)?$/i;

/** Like `00:04:05` or `1-02:00:00`, as in sacct and scontrol. */
export function longClock(ms: number): string {
  const days = Math.floor(ms / DAY_MS);
  return (days > 0 ? `${days}-` : "") + new Date(ms).toISOString().slice(11, 19);
}

/** Like `4:05` or `1-02:00:00`, as in squeue. */
export function shortClock(ms: number): string {
  return longClock(ms).replace(/^(00:)?0?/, "");
}

/** Like `04:05.250`, and from an hour on without the fraction. */
export function cpuClock(ms: number): string {
  return ms < 1 || ms >= HOUR_MS ? longClock(ms) : new Date(ms).toISOString().slice(14, 23);
}

/** In the largest unit that leaves a whole or a half, unless `unit` names one. */
export function sizeText(kib: number, unit?: string): string {
  if (kib === 0) return "0";
  let power = unit === undefined ? 0 : SIZE_UNITS.indexOf(unit);
  let amount = kib / 1024 ** power;
  for (; unit === undefined && amount >= 1024 && amount % 512 === 0; power += 1) amount /= 1024;
  return `${Number.isInteger(amount) ? amount : amount.toFixed(2)}${SIZE_UNITS[power]}`;
}

/** Local time, in the form that `SLURM_TIME_FORMAT` asks for. */
export function timeText(ms: number, format = process.env.SLURM_TIME_FORMAT): string {
  const local = localClock(ms);
  const [Y, m, d, H, M, S] = local.split(/\D/);
  const [F, T, s] = [local.slice(0, 10), local.slice(11, 19), String(Math.floor(ms / 1000))];
  const parts: Record<string, string | undefined> = { Y, m, d, H, M, S, F, T, s, "%": "%" };
  const pattern = !format || format === "standard" ? STANDARD_TIME : format;
  return pattern.replace(/%(.?)|^relative$/g, (_, letter = "") => {
    const part = parts[letter as string];
    if (part !== undefined) return part;
    throw new InputError(
      "SLURM_TIME_FORMAT: give standard, or use only %Y %m %d %H %M %S %F %T %s",
    );
  });
}

/** The line that `--long` begins with, like `Wed Dec 30 11:21:16 2026`. */
export function dateLine(now: number): string {
  const [weekday, month, day, year, clock] = new Date(now).toString().split(" ");
  return `${weekday} ${month} ${day} ${clock} ${year}`;
}

/** A local time as sacct takes it, such as `2026-03-01T08:00`, `03/01`, `08:00` or `now-2days`. */
export function parseTime(text: string, now: number): number {
  const time = relativeTime(text.toLowerCase(), now) ?? calendarTime(text, new Date(now));
  if (time !== null) return time;
  throw new InputError(`"${excerpt(text)}" is no time like 2026-03-01T08:00, today or now-2days`);
}

function relativeTime(text: string, now: number): number | null {
  const [days, hour] = NAMED_TIMES.get(text) ?? [];
  if (days !== undefined) return new Date(now).setHours(days * 24 + (hour ?? 0), 0, 0, 0);
  const [whole, count = "0", unit] = /^now(?:([+-]\d{1,9})([a-z]+?)?s?)?$/.exec(text) ?? [];
  const [, ms] = Object.entries(UNIT_MS).find(([name]) => name === (unit ?? "second")) ?? [];
  return whole === undefined || ms === undefined ? null : now + Number(count) * ms;
}

function calendarTime(text: string, today: Date): number | null {
  const date = ISO_DATE.exec(text) ?? SHORT_DATE.exec(text);
  const clock = CLOCK.exec(text.slice(date?.[0].length ?? 0));
  if (clock === null || text === "") return null;
  const { year, month = today.getMonth() + 1, day = today.getDate() } = date?.groups ?? {};
  const [, hours = "0", minutes = "0", seconds = "0", half] = clock;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const fullYear = Number(year?.padStart(4, "20") ?? today.getFullYear());
  const time = new Date(fullYear, Number(month) - 1, Number(day), hour, +minutes, +seconds);
  const isReal =
    time.getMonth() + 1 === Number(month) && hour < 24 && Math.max(+minutes, +seconds) < 60;
  return isReal ? time.getTime() : null;
}
