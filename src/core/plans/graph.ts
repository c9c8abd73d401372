import { InputError } from "../errors.js";
import { groupBy } from "../group-by.js";
import { STORAGE_LIMITS } from "./limits.js";

/** Shell text, or a program with its arguments. */
export type StepCommand = string | string[];

export interface Step {
  id: string;
  needs: string[];
  command: StepCommand | null;
  file: string | null;
  accelerator: boolean;
  /** The graph itself says that there is nothing to build, as for a system library. */
  provided: boolean;
  /** Further names for it, which other steps may share. */
  aliases: string[];
  /** The name of what it builds, where its id does not begin with that. */
  software: string | null;
  /** What a build tool is given for it, where that is neither its file nor its id. */
  argument: string | null;
  /** Why it cannot be built. That matters only if it is needed. */
  fault: string | null;
}

export type Graph = ReadonlyMap<string, Step>;

/** One line of a build list. */
export interface ListLine {
  number: number;
  text: string;
  /** The id of the step that it names. */
  root: string;
}

export function newStep(id: string, fields: Partial<Step> = {}): Step {
  return {
    id,
    needs: [],
    command: null,
    file: null,
    accelerator: false,
    provided: false,
    aliases: [],
    software: null,
    argument: null,
    fault: null,
    ...fields,
  };
}

export function graphOf(steps: Step[]): Graph {
  if (steps.length > STORAGE_LIMITS.steps) {
    throw new InputError(`has ${steps.length} steps, and the limit is ${STORAGE_LIMITS.steps}`);
  }
  const graph = new Map<string, Step>();
  let edges = 0;
  for (const step of steps) {
    checkName(step.id);
    if (step.file !== null) checkName(step.file);
    if (graph.has(step.id)) throw new InputError(`has two steps named ${step.id}; rename one`);
    graph.set(step.id, step);
    edges += step.needs.length;
  }
  if (edges > STORAGE_LIMITS.edges) {
    throw new InputError(`has ${edges} needs, and the limit is ${STORAGE_LIMITS.edges}`);
  }
  return graph;
}

/** The steps that need each id. */
export function usersOf(graph: Graph): Map<string, Step[]> {
  return groupBy(graph.values(), ({ needs }) => needs);
}

/** What a build tool is given for a step in place of its id; null if there is nothing else. */
export function argumentOf(step: Step): string | null {
  return step.argument ?? step.file;
}

/** Ids and files become lines of lists, so each must fit on one. */
function checkName(name: string): void {
  const fits = name.trim() !== "" && name.length <= STORAGE_LIMITS.idLength;
  if (fits && !/\p{Cc}/u.test(name)) return;
  throw new InputError(
    `"${name.slice(0, 60)}" cannot name a step or its file; give 1 to ` +
      `${STORAGE_LIMITS.idLength} characters on one line`,
  );
}

/** Orders texts the same way in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
