/** Walks from a list's roots to all that they need. It never recurses, so chains may be deep. */
import { compareText, usersOf, type Graph, type ListLine, type Step } from "./graph.js";

/** A step that must be built. */
export interface Needed {
  step: Step;
  /** Those of its needs that must be built too. */
  needs: Needed[];
}

/** Why some lines of a list cannot be planned. */
export interface Fault {
  cause: string;
  lines: number[];
}

export interface Closure {
  /** Each step after all that it needs. */
  order: Needed[];
  faults: Fault[];
}

interface Visit extends Needed {
  /** The needs not yet looked at, last first; null once the step is done. */
  pending: string[] | null;
  /** The first fault in its closure. */
  fault: string | null;
  depth: number;
}

const CYCLE_STEPS_SHOWN = 12;

export function closureOf(
  graph: Graph,
  lines: ListLine[],
  isInstalled: (id: string) => boolean,
): Closure {
  const visits = new Map<string, Visit>();
  const order: Needed[] = [];
  const path: Visit[] = [];

  const enter = (step: Step): Visit => {
    const pending = [...new Set(step.needs)].sort((a, b) => compareText(b, a));
    const visit: Visit = { step, needs: [], pending, fault: step.fault, depth: path.length };
    visits.set(step.id, visit);
    path.push(visit);
    return visit;
  };

  const follow = (from: Visit, id: string): void => {
    if (isInstalled(id)) return;
    const step = graph.get(id);
    const seen = visits.get(id);
    if (step === undefined) {
      from.fault ??= `${from.step.id} needs ${id}, which is neither in the graph nor installed`;
    } else if (seen?.pending) {
      from.fault ??= cycleText(path, seen);
    } else {
      from.needs.push(seen ?? enter(step));
      from.fault ??= seen?.fault ?? null;
    }
  };

  const leave = (visit: Visit): void => {
    visit.pending = null;
    order.push(visit);
    path.pop();
    const parent = path.at(-1);
    if (parent !== undefined) parent.fault ??= visit.fault;
  };

  const faults = new FaultList();
  for (const { root, number } of lines) {
    const step = graph.get(root);
    if (step !== undefined && !visits.has(root)) enter(step);
    for (let visit = path.at(-1); visit !== undefined; visit = path.at(-1)) {
      const next = visit.pending?.pop();
      if (next === undefined) leave(visit);
      else follow(visit, next);
    }
    const cause = step === undefined ? `${root} is not in the graph` : visits.get(root)?.fault;
    if (cause) faults.add(cause, number);
  }
  return { order, faults: faults.all() };
}

/**
 * A rebuild removes the install while it runs. So a step that needs it through installed ones,
 * which a closure does not enter, is made to need it directly.
 */
export function waitForRebuilds(
  graph: Graph,
  rebuilt: ReadonlySet<string>,
  isInstalled: (id: string) => boolean,
): void {
  if (rebuilt.size === 0) return;
  const users = usersOf(graph);
  for (const id of rebuilt) {
    const reached = new Set(users.get(id));
    for (const step of reached) {
      if (isInstalled(step.id)) for (const user of users.get(step.id) ?? []) reached.add(user);
      else step.needs.push(id);
    }
  }
}

function cycleText(path: Visit[], start: Visit): string {
  const shown = path.slice(start.depth, start.depth + CYCLE_STEPS_SHOWN).map(({ step }) => step.id);
  const hidden = path.length - start.depth - shown.length;
  const more = hidden > 0 ? [`${hidden} more`] : [];
  return `a cycle: ${[...shown, ...more, start.step.id].join(" -> ")}`;
}

/** Gathers the lines that fail for the same cause. */
export class FaultList {
  private readonly linesByCause = new Map<string, number[]>();

  add(cause: string, line: number): void {
    const lines = this.linesByCause.get(cause);
    if (lines === undefined) this.linesByCause.set(cause, [line]);
    else lines.push(line);
  }

  all(): Fault[] {
    return [...this.linesByCause].map(([cause, lines]) => ({ cause, lines }));
  }
}

/** Every fault on one line: `line 2: a cycle: a -> b -> a; lines 4, 7: …`. */
export function faultsText(faults: Fault[]): string {
  return [...faults]
    .sort((a, b) => (a.lines[0] ?? 0) - (b.lines[0] ?? 0))
    .map(({ cause, lines }) => `line${lines.length > 1 ? "s" : ""} ${lines.join(", ")}: ${cause}`)
    .join("; ");
}
