/** Times and durations as text. */

const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):(\d\d)(\.\d{1,12})?(Z|[+-]\d\d:?\d\d)$/i;
const CLOCK = /^(?:(\d+)(?:-| days?, ))?(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)$/;

/**
 * An RFC 3339 time in Unix milliseconds; null for anything else, such as a time without a zone.
 * The zone may lack its colon, as with `date +%z`. Digits below a millisecond are cut.
 */
export function parseTime(text: string): number | null {
  const [, date, clock, seconds, fraction = "", zone] = RFC_3339.exec(text) ?? [];
  const minute = `${date}T${clock}`;
  // Date would carry 30 February and 24:00 over to a later day.
  if (!new Date(`${minute}Z`).toJSON()?.startsWith(minute)) return null;
  const ms = Date.parse(`${minute}:00${fraction.slice(0, 4)}${zone}`);
  // Second 60 is a leap second, which Date does not know.
  return Number.isNaN(ms) || Number(seconds) > 60 ? null : ms + Number(seconds) * 1000;
}

/** In UTC, with milliseconds only where there are any: `2026-01-01T12:00:10Z`. */
export function formatTime(timeMs: number): string {
  return new Date(timeMs).toISOString().replace(".000Z", "Z");
}

/** Seconds from `1-02:03:04`, `1 day, 2:03:04` or `03:04.5`; NaN for other text. */
export function clockSeconds(text: string): number {
  const match = CLOCK.exec(text);
  if (match === null) return NaN;
  const [, days = 0, hours = 0, minutes = 0, seconds = ""] = match;
  const wholeMinutes = (Number(days) * 24 + Number(hours)) * 60 + Number(minutes);
  return wholeMinutes * 60 + Number(seconds.replace(",", "."));
}
