/** RFC 3339 times as Unix milliseconds, by arithmetic alone. */
import { DAY_MS, MINUTE_MS } from "../core/units.js";

const RFC_3339 =
  /^(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d)(?:\.(\d{1,12}))?(?:Z|([+-])(\d\d):?(\d\d))$/i;
const MONTH_DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/**
 * Null for anything else, such as a time without a zone. The zone may lack its colon, as with
 * `date +%z`. Digits below a millisecond are cut.
 */
export function parseTime(text: string): number | null {
  const match = RFC_3339.exec(text);
  if (match === null) return null;
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = match
    .slice(1, 7)
    .map(Number);
  const [fraction = "", sign = "+", zoneHour = "0", zoneMinute = "0"] = match.slice(7);
  if (day < 1 || day > daysInMonth(year, month)) return null;
  // Second 60 is a leap second.
  if (hour > 23 || minute > 59 || second > 60) return null;
  if (Number(zoneHour) > 23 || Number(zoneMinute) > 59) return null;

  let days = daysBeforeYear(year) + day - 1;
  for (let earlier = 1; earlier < month; earlier += 1) days += daysInMonth(year, earlier);
  const zoneMinutes = (sign === "-" ? -1 : 1) * (Number(zoneHour) * 60 + Number(zoneMinute));
  const minutes = hour * 60 + minute - zoneMinutes;
  const milliseconds = Number(fraction.padEnd(3, "0").slice(0, 3));
  return days * DAY_MS + minutes * MINUTE_MS + second * 1000 + milliseconds;
}

/** In UTC, with milliseconds only where there are any: `2026-01-01T12:00:10Z`. */
export function formatTime(timeMs: number): string {
  const days = Math.floor(timeMs / DAY_MS);
  const sinceMidnightMs = Math.floor(timeMs - days * DAY_MS);
  const seconds = Math.floor(sinceMidnightMs / 1000);
  const clock = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const fraction = sinceMidnightMs % 1000 === 0 ? "" : `.${padded(sinceMidnightMs % 1000, 3)}`;
  return `${dateText(days)}T${clock.map((part) => padded(part, 2)).join(":")}${fraction}Z`;
}

function dateText(daysSince1970: number): string {
  let year = 1971 + Math.floor(daysSince1970 / 365.2425);
  while (daysBeforeYear(year) > daysSince1970) year -= 1;
  let day = daysSince1970 - daysBeforeYear(year) + 1;
  let month = 1;
  while (day > daysInMonth(year, month)) {
    day -= daysInMonth(year, month);
    month += 1;
  }
  return `${padded(year, 4)}-${padded(month, 2)}-${padded(day, 2)}`;
}

/** From the start of 1970 to the start of the year. */
function daysBeforeYear(year: number): number {
  return (year - 1970) * 365 + leapYearsUpTo(year - 1) - leapYearsUpTo(1969);
}

function leapYearsUpTo(year: number): number {
  return Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
}

/** Zero for a month that does not exist. */
function daysInMonth(year: number, month: number): number {
  const leapDays = month === 2 ? leapYearsUpTo(year) - leapYearsUpTo(year - 1) : 0;
  return (MONTH_DAYS[month - 1] ?? 0) + leapDays;
}

function padded(value: number, digits: number): string {
  return String(value).padStart(digits, "0");
}
