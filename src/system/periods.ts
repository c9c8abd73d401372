import { Cron } from "croner";
import { InputError } from "../core/errors.js";
import { DAY_MS, SECOND_MS } from "../core/units.js";
import type { TimeZone } from "./time-zone.js";

const FORM = 'give minute, hour, day, month and weekday, such as "30 2 * * *", or @daily';

/**
 * The instants that a cron pattern names in a time zone. As in cron, one whose minute or hour
 * starts with `*` follows real time through a change of the clocks, and any other fires once per
 * reading.
 */
export class Periods {
  private readonly cron: Cron;
  private readonly followsRealTime: boolean;

  constructor(
    pattern: string,
    readonly zone: TimeZone,
  ) {
    const fields = pattern.trim().split(/\s+/);
    const isNickname = fields.length === 1 && pattern.includes("@");
    if (!isNickname && fields.length !== 5 && fields.length !== 6) throw new InputError(FORM);
    const [minute, hour, day, , weekday] = fields.slice(-5).map((field) => field.startsWith("*"));
    this.followsRealTime = isNickname ? /@hourly/i.test(pattern) : Boolean(minute || hour);
    // Either day field will do, unless one starts with `*`, be it with a step.
    this.cron = parse(fields, Boolean(day || weekday));
  }

  /** The first period later than an instant; null if there is none, as for 30 February. */
  after(instantMs: number): number | null {
    if (this.followsRealTime) return this.afterInRealTime(instantMs);
    let clockMs = this.match(this.zone.clockAt(instantMs));
    while (clockMs !== null) {
      const periodMs = this.zone.instantOf(clockMs);
      if (periodMs > instantMs) return periodMs;
      clockMs = this.match(clockMs);
    }
    return null;
  }

  /** The first `limit` periods later than `afterMs`, up to and including `throughMs`. */
  first(limit: number, afterMs: number, throughMs: number): number[] {
    const periods: number[] = [];
    while (periods.length < limit) {
      const next = this.after(periods.at(-1) ?? afterMs);
      if (next === null || next > throughMs) break;
      periods.push(next);
    }
    return periods;
  }

  /** The last `limit` of them. It halves the span, so years of missed periods are never listed. */
  last(limit: number, afterMs: number, throughMs: number): number[] {
    const tooMany = (fromMs: number): boolean =>
      this.first(limit + 1, fromMs, throughMs).length > limit;
    let early = afterMs;
    let late = tooMany(afterMs) ? throughMs : afterMs;
    while (late - early >= SECOND_MS) {
      const middle = Math.floor((early + late) / 2);
      if (tooMany(middle)) early = middle;
      else late = middle;
    }
    return this.first(limit, late, throughMs);
  }

  /** Every instant at which the clock shows a match counts: none in a skipped hour, two in a repeated one. */
  private afterInRealTime(instantMs: number): number | null {
    for (let fromMs = instantMs; ;) {
      const offsetMs = this.zone.offsetMs(fromMs + 1);
      const clockMs = this.match(fromMs + offsetMs);
      if (clockMs === null) return null;
      const periodMs = clockMs - offsetMs;
      const horizonMs = Math.min(periodMs, fromMs + DAY_MS);
      const changeMs = this.zone.changeBetween(fromMs + 1, horizonMs);
      if (changeMs === null && horizonMs === periodMs) return periodMs;
      fromMs = changeMs === null ? Math.max(horizonMs, periodMs - DAY_MS) : changeMs - 1;
    }
  }

  private match(afterMs: number): number | null {
    return this.cron.nextRun(new Date(afterMs))?.getTime() ?? null;
  }
}

function parse(fields: string[], domAndDow: boolean): Cron {
  // Croner would take text with a colon for a date.
  if (fields.some((field) => field.includes(":"))) throw new InputError(FORM);
  try {
    // With a time zone, croner fires `30 1,2 * * *` twice at 01:30, so it is given clock readings.
    return new Cron(fields.join(" "), { utcOffset: 0, domAndDow });
  } catch (error) {
    const cause = (error as Error).message.replace(/^CronPattern: |\.$/g, "");
    throw new InputError(`${cause}; ${FORM}`);
  }
}
