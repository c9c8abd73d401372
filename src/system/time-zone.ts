/** Between instants and a zone's clock. A clock reading is the Unix time that UTC gives that date. */
import { InputError } from "../core/errors.js";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../core/units.js";

export class TimeZone {
  /** Null for UTC, which is spared the 8 MB that the zone tables take. */
  private readonly format: Intl.DateTimeFormat | null;

  constructor(readonly name: string) {
    this.format = name === "UTC" ? null : offsetFormat(name);
  }

  clockAt(instantMs: number): number {
    return instantMs + this.offsetMs(instantMs);
  }

  /** The first instant at which the clock shows this or later, so a skipped reading has one too. */
  instantOf(clockMs: number): number {
    const offsets = [this.offsetMs(clockMs - DAY_MS), this.offsetMs(clockMs + DAY_MS)];
    const early = clockMs - Math.max(...offsets);
    const late = clockMs - Math.min(...offsets);
    if (this.clockAt(early) >= clockMs) return early;
    return firstWhere(early, late, (ms) => this.clockAt(ms) >= clockMs);
  }

  /** The first instant with a new offset, in a span of at most a day; null if there is none. */
  changeBetween(earlyMs: number, lateMs: number): number | null {
    const offsetMs = this.offsetMs(earlyMs);
    if (this.offsetMs(lateMs) === offsetMs) return null;
    return firstWhere(earlyMs, lateMs, (ms) => this.offsetMs(ms) !== offsetMs);
  }

  /** RFC 3339 by this zone's clock, such as `2026-03-08T03:00:00-04:00`. */
  text(instantMs: number): string {
    const offsetMs = this.offsetMs(instantMs);
    const clock = new Date(instantMs + offsetMs).toISOString().slice(0, 19);
    const offset = new Date(Math.abs(offsetMs)).toISOString().slice(11, 16);
    return `${clock}${offsetMs < 0 ? "-" : "+"}${offset}`;
  }

  offsetMs(instantMs: number): number {
    const match = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(this.format?.format(instantMs) ?? "");
    if (match === null) return 0;
    const [, sign, hours, minutes, seconds = 0] = match;
    const totalSeconds = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
    return (sign === "-" ? -totalSeconds : totalSeconds) * SECOND_MS;
  }
}

/** This process's clock at that instant, such as `2026-03-08T03:00:00`. */
export function localClock(instantMs: number): string {
  const offsetMs = new Date(instantMs).getTimezoneOffset() * MINUTE_MS;
  return new Date(instantMs - offsetMs).toISOString().slice(0, 19);
}

export function localZoneName(): string {
  // Node gives no name, or an unusable one, for a TZ that it does not know.
  const { timeZone = "UTC" } = new Intl.DateTimeFormat().resolvedOptions();
  return timeZone === "Etc/Unknown" ? "UTC" : timeZone;
}

/** Finds by halves where a test begins to hold. It fails at `early`, and holds at `late`. */
function firstWhere(early: number, late: number, holds: (ms: number) => boolean): number {
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (holds(middle)) late = middle;
    else early = middle;
  }
  return late;
}

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new InputError("unknown time zone; give one such as Europe/Paris or UTC");
  }
}
