/** Says which runs were cut short and started again, since their side effects happened twice. */
import type { Outcome } from "./states.js";
import { count } from "./units.js";

/** How an attempt ends that did not run its course. */
export const CUT_SHORT: Partial<Record<Outcome, string>> = {
  out_of_memory: "killed for memory",
  timed_out: "killed at a time limit",
  cancelled: "cancelled",
  lost: "lost",
};

const LISTED_RUNS = 10;

interface Attempted {
  id: number;
  attempts: { outcome: Outcome | null }[];
}

/** One for each attempt that was cut short and had another after it. */
function rerunCauses(attempts: Attempted["attempts"]): string[] {
  return attempts.slice(0, -1).flatMap(({ outcome }) => (outcome && CUT_SHORT[outcome]) ?? []);
}

/** `killed for memory 2 times and rerun`, or briefly `killed 2 times and rerun`; or null. */
export function rerunText(run: Attempted, { isBrief = false } = {}): string | null {
  const causes = rerunCauses(run.attempts).map((cause) => (isBrief ? cause.split(" ")[0] : cause));
  if (causes.length === 0) return null;
  const times = causes.length === 1 ? "" : ` ${causes.length} times`;
  return `${[...new Set(causes)].join(" or ")}${times} and rerun`;
}

/** Gathers them over many runs. */
export class Reruns {
  private readonly causes = new Set<string>();
  private readonly ids = new Set<number>();

  get any(): boolean {
    return this.ids.size > 0;
  }

  add(run: Attempted): void {
    const causes = rerunCauses(run.attempts);
    if (causes.length > 0) this.ids.add(run.id);
    for (const cause of causes) this.causes.add(cause);
  }

  /** `; 2 runs were killed for memory and rerun (3, 4)`, or nothing. */
  clause(): string {
    if (!this.any) return "";
    const ids = [...this.ids].sort((a, b) => a - b);
    const listed = ids.slice(0, LISTED_RUNS).join(", ") + (ids.length > LISTED_RUNS ? ", ..." : "");
    const runs = `${count(ids.length, "run")} ${ids.length === 1 ? "was" : "were"}`;
    return `; ${runs} ${[...this.causes].join(" or ")} and rerun (${listed})`;
  }
}
