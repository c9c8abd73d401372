/** Finds the steps' files for `--materialize`, and gives each a place in the plan's folder. */
import { existsSync, readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { blaming } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import type { Step } from "../../core/plans/graph.js";
import { recipeName } from "../../core/plans/names.js";
import { systemCause } from "../../system/system-error.js";
import { COPIES_FOLDER } from "../format/folder.js";
import { readInput, type InputFile } from "../inputs/input-file.js";

export interface Copy {
  /** Within the plan's folder. */
  path: string;
  source: InputFile;
}

/** By step. */
export type Copies = Map<string, Copy>;

/**
 * The copy of each step's file, by step. A file is looked for from the graph's folder, then by its
 * name anywhere beneath `searchFolder`, where a step `Name/version` also finds its recipe.
 */
export function gatherCopies(
  steps: Step[],
  graphFolder: string,
  searchFolder: string | null,
): Copies {
  const byName = searchFolder === null ? new Map<string, string>() : filesByName(searchFolder);
  const bySource = new Map<string, Copy>();
  const usesOfName = new Map<string, number>();
  const copyOf = (source: string): Copy => {
    const name = basename(source);
    const uses = (usesOfName.get(name) ?? 0) + 1;
    usesOfName.set(name, uses);
    // Build tools go by a file's name, so one that is taken gets a folder instead of a suffix.
    const path = join(COPIES_FOLDER, uses === 1 ? "" : `same-name-${uses}`, name);
    return { path, source: readInput(source) };
  };
  const copies = new Map<string, Copy>();
  for (const step of steps) {
    const source = sourceOf(step, graphFolder, byName);
    if (source === null) continue;
    const copy = bySource.get(source) ?? blaming(`the file of ${step.id}`, () => copyOf(source));
    bySource.set(source, copy);
    copies.set(step.id, copy);
  }
  return copies;
}

function sourceOf(step: Step, graphFolder: string, byName: Map<string, string>): string | null {
  if (step.file === null) return byName.get(recipeName(step.id) ?? "") ?? null;
  const besideGraph = resolve(graphFolder, step.file);
  return existsSync(besideGraph) ? besideGraph : (byName.get(basename(step.file)) ?? besideGraph);
}

/** Of files with one name, the first in path order is taken. */
function filesByName(folder: string): Map<string, string> {
  try {
    const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort().reverse();
    return new Map(paths.map((path) => [basename(path), resolve(folder, path)]));
  } catch (error) {
    throw new InputError(`${folder}: ${systemCause(error)}`);
  }
}
