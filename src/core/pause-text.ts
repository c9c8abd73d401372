/** Says for how long attempts were paused, and why. */
import { count, formatDuration } from "./units.js";

export const SERVER_PAUSED = "the server is paused, so nothing starts until `snug resume`";

const NAMED_RUNS = 3;
const BY_HAND = "by hand";
const FULL = "as the worker's memory was full";

/** An attempt's pauses, as the API gives them. */
interface Paused {
  count: number;
  total_ms: number;
  is_paused: boolean;
  latest: { for_run: number | null; by_hand?: boolean }[];
}

interface Attempted {
  attempts: { pauses: Paused | null }[];
}

/** `paused 2 times for 3.1s, so that run 7 had room to finish`. */
export function pausesText(pauses: Paused): string {
  const times = pauses.count === 1 ? "" : ` ${pauses.count} times`;
  const paused = `paused${times} for ${formatDuration(pauses.total_ms)}`;
  const last = pauses.latest.at(-1);
  if (pauses.is_paused && last) return `${paused} so far, now ${presentCause(last)}`;
  return `${paused}, ${pastCause(pauses.latest)}`;
}

/** Why an attempt is in this pause. */
export function presentCause({ for_run: id, by_hand }: Paused["latest"][number]): string {
  if (by_hand) return BY_HAND;
  return id === null ? "as the worker's memory is full" : `so that run ${id} has room to finish`;
}

/** `so that runs 7 and 9 had room to finish`, `as the worker's memory was full`, `by hand`, or several. */
export function pastCause(pauses: Paused["latest"]): string {
  const ids = runsServed(pauses);
  const causes = [
    pauses.some((pause) => pause.by_hand) && BY_HAND,
    ids.length > 0 && `so that ${runsText(ids)} had room to finish`,
    pauses.some((pause) => pause.for_run === null && !pause.by_hand) && FULL,
  ];
  return causes.filter(Boolean).join(", and ") || FULL;
}

/** Of a run's latest attempt, for a listing: `paused now for run 7`, `paused 3.1s by hand`; or null. */
export function briefPausesText({ attempts }: Attempted): string | null {
  const pauses = attempts.at(-1)?.pauses;
  if (!pauses) return null;
  const meant = pauses.is_paused ? pauses.latest.slice(-1) : pauses.latest;
  const ids = runsServed(meant);
  const served = ids.length > 1 ? count(ids.length, "run") : ids.length ? runsText(ids) : "memory";
  const cause = eitherCause(kindsOf(meant), `for ${served}`);
  return `paused ${pauses.is_paused ? "now" : formatDuration(pauses.total_ms)} ${cause}`;
}

type Kind = "hand" | "room";

function kindsOf(pauses: Paused["latest"]): Kind[] {
  return pauses.map((pause) => (pause.by_hand ? "hand" : "room"));
}

function eitherCause(kinds: Kind[], forRoom: string): string {
  if (!kinds.includes("hand")) return forRoom;
  return kinds.includes("room") ? `${BY_HAND} and ${forRoom}` : BY_HAND;
}

function runsServed(pauses: Paused["latest"]): number[] {
  return [...new Set(pauses.flatMap((pause) => pause.for_run ?? []))].sort((a, b) => a - b);
}

export function runsText(ids: number[]): string {
  if (ids.length === 1) return `run ${ids[0]}`;
  if (ids.length > NAMED_RUNS) return `${ids.length} other runs`;
  return `runs ${ids.slice(0, -1).join(", ")} and ${ids.at(-1)}`;
}

/** Sums the pauses of many runs. */
export class PausedRuns {
  private runs = 0;
  private totalMs = 0;
  private readonly kinds = new Set<Kind>();

  add({ attempts }: Attempted): void {
    if (attempts.some(({ pauses }) => pauses)) this.runs += 1;
    for (const { pauses } of attempts) {
      this.totalMs += pauses?.total_ms ?? 0;
      for (const kind of kindsOf(pauses?.latest ?? [])) this.kinds.add(kind);
    }
  }

  /** `; 2 runs were paused for 3.1s in all, while memory was short`, or nothing. */
  clause(): string {
    if (this.runs === 0) return "";
    const time = formatDuration(this.totalMs);
    const paused = this.runs === 1 ? `was paused for ${time}` : `were paused for ${time} in all`;
    return `; ${count(this.runs, "run")} ${paused}, ${eitherCause([...this.kinds], "while memory was short")}`;
  }
}
